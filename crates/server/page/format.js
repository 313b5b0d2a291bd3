// Figures and times, as the chosen language writes them.

import { language, t } from "./words.js";

/** @param {number} value */
export function count(value) {
  return value.toLocaleString(language);
}

/** @param {number} value */
export function bytes(value) {
  const [size, unit] = value >= 1e6 ? [1e6, "MB"] : value >= 1e3 ? [1e3, "kB"] : [1, "B"];
  return `${(value / size).toLocaleString(language, { maximumFractionDigits: 1 })} ${unit}`;
}

/** @param {number} millis */
export function duration(millis) {
  return millis < 1000 ? `${millis} ms` : `${(millis / 1000).toFixed(1)} s`;
}

/** An unknown price is never shown as nothing. @param {number | null} value */
export function dollars(value) {
  return value === null ? t("unknown") : `$${value.toFixed(value < 1 ? 4 : 2)}`;
}

/** @param {string} time */
export function date(time) {
  return new Date(time).toLocaleString(language, { dateStyle: "medium", timeStyle: "short" });
}
