// The view that reads files into the values of a JSON Schema.

import { button, fill, h, section } from "./dom.js";
import { acceptFiles, filePicker } from "./files.js";
import { subscribe } from "./news.js";
import { results } from "./results.js";
import { addRows, allRows, extractRows, isRunning } from "./rows.js";
import { schemaEditor } from "./schema-editor.js";
import { modelPicker, sheet } from "./shell.js";
import { t } from "./words.js";

/** @param {HTMLElement} main @param {AbortSignal} signal */
export function extractView(main, signal) {
  const [model, editor, output, picker] = [
    modelPicker(),
    schemaEditor(draw),
    h("div"),
    filePicker(add),
  ];
  const locked = h("p", "faint warn", t("locked"));
  const recipe = () => ({ schema: editor.text(), model: model.value });

  /** @param {File[]} files */
  function add(files) {
    extract(addRows(files));
    // On a phone, the table is out of sight.
    if (isRunning()) output.scrollIntoView({ block: "nearest" });
  }

  /** @param {Row[]} rows */
  function extract(rows) {
    if (editor.check()) extractRows(rows, recipe());
  }

  function draw() {
    const focused = output.querySelector(":focus")?.id;
    const scrolled = output.querySelector(".scrolls")?.scrollLeft ?? 0;
    editor.lock(isRunning());
    [model.disabled, locked.hidden] = [isRunning(), !isRunning()];
    fill(output, allRows().length > 0 && results(recipe(), extract));
    output.querySelector(".scrolls")?.scrollTo(scrolled, 0);
    if (focused) document.getElementById(focused)?.focus({ preventScroll: true });
  }

  const { view, content } = sheet(main, t("extract"), model);
  const choose = button(t("choose"), () => picker.click(), "primary");
  const drop = h("div", "drop stack", h("p", "faint", t("dropHint")), choose, picker);
  fill(
    content,
    h("div", "columns", section(t("schema"), editor.elements, locked), section(t("files"), drop)),
    output,
  );
  acceptFiles(view, add);
  model.addEventListener("change", draw);
  subscribe("rows", draw, signal);
  draw();
}
