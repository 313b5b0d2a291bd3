// Presents what a search of the messages has found.

import { h } from "./dom.js";
import { date } from "./format.js";
import { t } from "./words.js";

/** How much of the text comes before the first word that matches. */
const LEAD = 24;

/** @param {string} query */
function wordsOf(query) {
  return query
    .normalize()
    .split(/\s+/)
    .map((word) => word.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&"));
}

/** @param {string} text @param {string} query */
export function highlighted(text, query) {
  const pieces = text.split(new RegExp(`(${wordsOf(query).join("|")})`, "iu"));
  return pieces.map((piece, at) => (at % 2 ? h("mark", {}, piece) : piece));
}

/** The text from shortly before its first match, without the signs of Markdown. @param {string} text @param {string} query */
function excerpt(text, query) {
  const plain = text.replace(/\*\*|`+|^#+ /gm, "").replace(/\s+/g, " ");
  const at = plain.search(new RegExp(wordsOf(query).join("|"), "iu"));
  const start = at > LEAD ? plain.lastIndexOf(" ", at - LEAD) + 1 : 0;
  return highlighted((start ? "…" : "") + plain.slice(start), query);
}

/** Those that lack one of the query's words are set apart. @param {Match[]} matches @param {string} query @param {(match: Match) => string} linkTo */
export function showMatches(matches, query, linkTo) {
  const patterns = wordsOf(query).map((word) => new RegExp(word, "iu"));
  const isExact = (/** @type {Match} */ { text }) => patterns.every((word) => word.test(text));
  const item = (/** @type {Match} */ match) =>
    h(
      "li",
      {},
      h(
        "a",
        { className: "item match", href: linkTo(match) },
        h("span", "excerpt", excerpt(match.text, query)),
        h(
          "span",
          "faint clip",
          h("time", { dateTime: match.created_at }, date(match.created_at)),
          ` · ${match.title || t("untitled")}`,
        ),
      ),
    );
  const [exact, related] = [matches.filter(isExact), matches.filter((match) => !isExact(match))];
  return [
    exact.length > 0 && [h("h2", {}, t("inMessages")), h("ul", "plain", exact.map(item))],
    related.length > 0 &&
      h(
        "details",
        { open: !exact.length },
        h("summary", "faint", t("related")),
        h("ul", "plain", related.map(item)),
      ),
  ];
}
