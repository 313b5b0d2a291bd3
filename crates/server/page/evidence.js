// Shows where an extracted value is printed, and takes a correction of it.

import { address, explain, request } from "./api.js";
import { cellText } from "./csv.js";
import { savingForm, showDialog } from "./dialogs.js";
import { field, fill, h } from "./dom.js";
import { count } from "./format.js";
import { correct, fileOf } from "./rows.js";
import { t } from "./words.js";

/** A list's entries may lie on many pages, and each is a request. */
const MAX_PAGES = 4;

/** @param {NonNullable<Evidence["box"]>} box */
function outline([left, top, right, bottom]) {
  const element = h("span", "place");
  element.style.inset = [top, 1 - right, 1 - bottom, left]
    .map((share) => `${share * 100}%`)
    .join(" ");
  return element;
}

/** @param {File} file @param {number} page @param {Evidence[]} evidence @param {string[]} addresses To be released. */
function pagePicture(file, page, evidence, addresses) {
  const [figure, form] = [h("figure", {}, h("p", "faint", t("loading"))), new FormData()];
  form.set("file", file);
  form.set("page", String(page));
  const places = evidence.flatMap((entry) =>
    entry.box && (entry.page ?? 1) === page ? [outline(entry.box)] : [],
  );
  async function draw() {
    const src = URL.createObjectURL(
      await (await request("POST", address("api/page-pictures"), form)).blob(),
    );
    addresses.push(src);
    const picture = h("img", { src, alt: t("pageOf", file.name, count(page)) });
    picture.onload = () => places[0]?.scrollIntoView({ block: "nearest" });
    fill(figure, h("div", "page-picture", picture, places), h("figcaption", "faint", picture.alt));
  }
  draw().catch((error) => fill(figure, h("p", "problem", explain(error))));
  return figure;
}

/** The types that the schema, or else the value that was read, allows. @param {Row} row @param {Cell} cell @returns {string[]} */
function typesOf({ recipe }, { path, read }) {
  const schema = path.reduce(
    (outer, name) => outer?.properties?.[name],
    JSON.parse(recipe?.schema ?? "{}"),
  );
  const own = read === null ? [] : Array.isArray(read) ? "array" : typeof read;
  return [schema?.type ?? own].flat().filter((type) => type !== "null");
}

/** @param {string} text @param {string[]} types */
function parsed(text, types) {
  if (!text) return null;
  if (types.includes("string")) return text;
  let value;
  try {
    value = JSON.parse(text);
  } catch {
    value = text;
  }
  const type = Array.isArray(value) ? "array" : typeof value;
  const isWhole = Number.isInteger(value) && types.includes("integer");
  if (!types.length || types.includes(type) || isWhole) return value;
  throw new Error(t("wrongType", types.join(", ")));
}

/** @param {Row} row @param {Cell} cell */
export function showEvidence(row, cell) {
  const [file, found] = [fileOf(row), cell.evidence.filter((entry) => entry.found)];
  const input = h("input", { value: cellText(cell.value) });
  const save = () => correct(row, cell, parsed(input.value.trim(), typesOf(row, cell)));
  const pages = new Set(found.filter(({ box }) => box).map(({ page }) => page ?? 1));
  // A value that was not found is checked against the page by eye.
  if (!pages.size && /^image\/|pdf$/.test(file?.type ?? "")) pages.add(1);
  const lines = [...new Set(found.map(({ text }) => text))];
  /** @type {string[]} */
  const addresses = [];
  const dialog = showDialog(
    `${row.name} · ${cell.column}`,
    savingForm(save, () => dialog, field(t("value"), input)),
    cell.state === "unfounded" && h("p", "warn", t("unfoundedHint")),
    cell.state === "corrected" && h("p", "faint", t("wasRead", cellText(cell.read) || "null")),
    lines.map((line) => line && h("blockquote", "words", line)),
    file && [...pages].slice(0, MAX_PAGES).map((page) => pagePicture(file, page, found, addresses)),
  );
  dialog.addEventListener("close", () => addresses.forEach((src) => URL.revokeObjectURL(src)));
  return dialog;
}
