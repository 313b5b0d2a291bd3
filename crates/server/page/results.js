// The table of extracted values, and its downloads.

import { cellsOf, correctedValue } from "./cells.js";
import { cellText, csv } from "./csv.js";
import { confirmed } from "./dialogs.js";
import { button, h, iconButton, section, table } from "./dom.js";
import { showEvidence } from "./evidence.js";
import { download } from "./files.js";
import { count } from "./format.js";
import { allRows, isCurrent, isRunning, removeRows, stopRun } from "./rows.js";
import { t } from "./words.js";

/** @param {Row[]} rows */
function grid(rows) {
  const found = rows.map((row) => new Map(cellsOf(row).map((cell) => [cell.column, cell])));
  const columns = [...new Set(found.flatMap((cells) => [...cells.keys()]))];
  const lines = found.map((cells) => columns.map((column) => cells.get(column)));
  return { heads: [t("file"), ...columns, t("notes")], lines };
}

/** @param {Row} row @param {Recipe} recipe */
function remarks(row, recipe) {
  const corrected = cellsOf(row).filter(({ state }) => state === "corrected");
  const isOutdated = row.recipe && !isCurrent({ ...row, error: undefined }, recipe);
  return [
    ...(row.notes ?? []),
    corrected.length > 0 && t("correctedNote", corrected.map(({ column }) => column).join(", ")),
    isOutdated && t("outdated"),
  ]
    .filter(Boolean)
    .join("; ");
}

/** @param {Row} row */
function hasEnded({ state, value, error }) {
  return state === "idle" && (value !== undefined || error !== undefined);
}

/** Rows that are not finished are left out, and the file's name says so. @param {Recipe} recipe */
function downloads(recipe) {
  const [rows, all] = [allRows().filter(hasEnded), allRows().length];
  const isPartial = rows.length < all;
  const asCsv = () => {
    const { heads, lines } = grid(rows);
    const line = (/** @type {Row} */ row, /** @type {number} */ at) => [
      row.name,
      ...lines[at].map((cell) => cell?.value),
      [row.error, remarks(row, recipe)].filter(Boolean).join("; "),
    ];
    return csv([heads, ...rows.map(line)]);
  };
  const entry = (/** @type {Row} */ row) => ({
    file: row.name,
    value: correctedValue(row),
    evidence: row.evidence,
    corrected: cellsOf(row).flatMap(({ state, pointer }) =>
      state === "corrected" ? [pointer] : [],
    ),
    notes: remarks(row, recipe),
    error: row.error,
  });
  const forms = /** @type {const} */ ([
    ["csv", "text/csv", asCsv],
    ["json", "application/json", () => JSON.stringify(rows.map(entry), null, 2)],
  ]);
  return forms.map(([extension, type, write]) => {
    const name = `values${isPartial ? `-partial-${rows.length}-of-${all}` : ""}.${extension}`;
    const label = t(
      isPartial ? "downloadPart" : "download",
      extension.toUpperCase(),
      count(rows.length),
      count(all),
    );
    const saving = button(label, () => download(name, new Blob([write()], { type })));
    return Object.assign(saving, { id: `download-${extension}`, disabled: !rows.length });
  });
}

/** Its id lets the focus return to it after the table is drawn again. @param {Row} row @param {Cell} cell @param {number} column */
function valueButton(row, cell, column) {
  const id = `cell-${row.id}-${column}`;
  const open = () =>
    showEvidence(row, cell).addEventListener("close", () => document.getElementById(id)?.focus());
  const isMarked = cell.state === "unfounded" || cell.state === "corrected";
  const content = [
    h("span", typeof cell.value === "number" ? "figure" : "", cellText(cell.value) || "—"),
    isMarked && h("small", {}, t(cell.state === "corrected" ? "corrected" : "unfounded")),
  ];
  return Object.assign(button(content, open, `value ${cell.state}`), { id });
}

/** @param {Recipe} recipe @param {(rows: Row[]) => unknown} extract */
export function results(recipe, extract) {
  const rows = allRows();
  const { heads, lines } = grid(rows);
  const shown = rows.map((row, at) => {
    const isIdle = row.state === "idle";
    const state = !isIdle
      ? t(row.state === "reading" ? "reading" : "waiting")
      : !hasEnded(row) && t("notReadYet");
    const retry = iconButton("retry", t("retryRow", row.name), () => extract([row]));
    const remove = iconButton("close", t("remove", row.name), () => removeRows([row]));
    const note = remarks(row, recipe);
    return [
      row.name,
      ...lines[at].map((cell, column) => cell && valueButton(row, cell, column)),
      [
        state && h("p", "faint", state),
        isIdle && row.error && h("p", "bad", row.error),
        note && h("p", "faint", note),
      ],
      h(
        "div",
        "row",
        Object.assign(retry, { id: `retry-${row.id}` }),
        Object.assign(remove, { disabled: !isIdle }),
      ),
    ];
  });
  const due = rows.filter((row) => !isCurrent(row, recipe));
  const again = Object.assign(
    button(t("again"), () => extract(due)),
    { disabled: !due.length },
  );
  const clear = async () =>
    (await confirmed(t("clear"), t("clearWarning"))) && removeRows(allRows());
  const buttons = isRunning()
    ? Object.assign(button(t("stop"), stopRun), { id: "stop-run" })
    : [again, button(t("clear"), clear)];
  return section(
    t("values"),
    h("p", "faint", t("valuesHint")),
    h("div", "results", table([...heads, t("action")], shown)),
    h("div", "row wrap", downloads(recipe), buttons),
  );
}
