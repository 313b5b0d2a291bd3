// Imports other products' exports. An import goes on while another view is open.

import { address, explain, session } from "./api.js";
import { button, field, fill, h, select } from "./dom.js";
import { listen } from "./events.js";
import { filePicker } from "./files.js";
import { bytes, count } from "./format.js";
import { publish, subscribe } from "./news.js";
import { t } from "./words.js";

/**
 * @typedef {object} Import
 * @property {File} file
 * @property {number} [uploaded] The share of it that has been sent.
 * @property {{done: number, total: number}} [stored]
 * @property {{product: string, messages: number, added: number, own: number, files_left_out: number}} [summary]
 * @property {string} [error]
 */

/** @type {Import[]} */
const imports = [];
const options = { me: "", date_order: "" };
/** They run one after another. */
let queue = Promise.resolve();

/** @param {Import} entry @param {Partial<Import>} change */
function update(entry, change) {
  Object.assign(entry, change);
  publish("import");
}

/** @param {Import} entry */
async function run(entry) {
  const { file } = entry;
  const most = session.max_body_bytes;
  if (file.size >= most)
    return update(entry, { error: t("tooLarge", file.name, bytes(most), bytes(file.size)) });
  const form = new FormData();
  Object.entries({ ...options, file }).forEach(([name, value]) => form.set(name, value));
  try {
    const summary = await listen(address("api/imports"), form, {
      uploaded: (uploaded) => update(entry, { uploaded }),
      heard: (_, stored) => update(entry, { stored }),
    });
    update(entry, { summary });
  } catch (error) {
    update(entry, { error: explain(error) });
  }
  publish("conversations");
}

/** @param {Import} entry */
function enqueue(entry) {
  update(entry, { uploaded: 0, stored: undefined, error: undefined });
  queue = queue.then(() => run(entry));
}

/** @param {Import} entry @returns {Child} */
function outcome(entry) {
  const { uploaded = 0, stored, summary, error } = entry;
  if (error)
    return [
      h("p", "problem", error),
      h(
        "div",
        "row",
        button(t("retry"), () => enqueue(entry)),
      ),
    ];
  if (summary) {
    const { product, messages, added, own, files_left_out } = summary;
    return [
      h("p", {}, t("imported", product, count(added), count(messages - added))),
      files_left_out > 0 && h("p", "faint", t("importedNoFiles", count(files_left_out))),
      messages > 0 && own === 0 && h("p", "faint warn", t("importedNoneOwn")),
    ];
  }
  const bar = h(
    "progress",
    stored ? { value: stored.done / (stored.total || 1) } : uploaded < 1 ? { value: uploaded } : {},
  );
  const words = stored
    ? t("importing", count(stored.done), count(stored.total))
    : t(uploaded < 1 ? "uploading" : "reading");
  return h("label", "progress faint", words, bar);
}

/** @param {AbortSignal} signal @param {() => unknown} changed Called when an import has ended. */
export function importer(signal, changed) {
  /** @param {File[]} files */
  function take(files) {
    const added = files.map((file) => ({ file }));
    imports.unshift(...added);
    added.forEach(enqueue);
  }
  const [picker, list] = [filePicker(take), h("div", { className: "stack", role: "status" })];
  const name = h("input", { value: options.me, oninput: () => (options.me = name.value) });
  const order = select(
    t("dateOrder"),
    [
      ["", t("dateOrder_auto")],
      ["day", t("dateOrder_day")],
      ["month", t("dateOrder_month")],
    ],
    options.date_order,
    (chosen) => (options.date_order = chosen),
  );
  const countEnded = () => imports.filter(({ summary, error }) => summary || error).length;
  let ended = countEnded();
  function draw() {
    fill(
      list,
      imports.map((entry) =>
        h("div", "card stack", h("strong", {}, entry.file.name), outcome(entry)),
      ),
    );
    if (countEnded() > ended) changed();
    ended = countEnded();
  }
  subscribe("import", draw, signal);
  draw();
  const choose = button(t("choose"), () => picker.click(), "primary");
  const drop = h("div", "drop stack", h("p", "faint", t("importHint")), choose, picker);
  return {
    elements: [
      h("div", "columns", field(t("ownName"), name), field(t("dateOrder"), order)),
      drop,
      list,
    ],
    take,
  };
}
