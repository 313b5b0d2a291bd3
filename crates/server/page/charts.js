// Shows the charts that the server draws, and a bar of shares.

import { h } from "./dom.js";

/** @param {string[]} names */
export function legend(names) {
  return h(
    "ul",
    "legend plain row wrap",
    names.map((name, at) => h("li", `series-${at}`, name)),
  );
}

/** @param {string} svg @param {string} description For whoever cannot see it. @param {string[]} series */
export function chart(svg, description, series) {
  const drawing = new DOMParser().parseFromString(svg, "image/svg+xml").documentElement;
  return [
    h("div", { className: "chart", role: "img", ariaLabel: description }, drawing),
    legend(series),
  ];
}

/** Its legend has the figures. @param {number[]} amounts */
export function shares(amounts) {
  const stretches = amounts.map((amount, at) => {
    const stretch = h("span", `series-${at}`);
    stretch.style.flexGrow = String(amount);
    return amount > 0 && stretch;
  });
  return h("div", { className: "shares", ariaHidden: "true" }, stretches);
}

/** A chart is drawn for its place, so that its labels keep their size. @param {HTMLElement} place */
export function widthOf(place) {
  return Math.min(Math.max(place.clientWidth, 200), 2000);
}
