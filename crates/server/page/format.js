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

/** Neither an unknown price nor a tiny one is shown as nothing. @param {number | null} value */
export function dollars(value) {
  if (value === null) return t("unknown");
  const isTiny = value > 0 && value < 0.00005;
  const decimals = isTiny ? Math.min(1 - Math.floor(Math.log10(value)), 12) : value < 1 ? 4 : 2;
  return `$${value.toFixed(decimals)}`;
}

/** Minutes and seconds. @param {number} secs */
export function clock(secs) {
  return `${Math.floor(secs / 60)}:${String(Math.floor(secs % 60)).padStart(2, "0")}`;
}

/** @param {string} time */
export function date(time) {
  return new Date(time).toLocaleString(language, { dateStyle: "medium", timeStyle: "short" });
}
