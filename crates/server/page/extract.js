// The view that reads files into the values of a JSON Schema. Nothing of it is stored.

import { call, explain, session } from "./api.js";
import { cellText, cells, csv } from "./csv.js";
import { announce, problemBox } from "./dialogs.js";
import { button, fill, h, section, select, table } from "./dom.js";
import { acceptFiles, download, filePicker } from "./files.js";
import { bytes } from "./format.js";
import { SCHEMAS } from "./schemas.js";
import { modelPicker, sheet } from "./shell.js";
import { t } from "./words.js";

const AT_ONCE = 3;
const INSTRUCTION = "Extract the values that the schema asks for from the file.";

/** @typedef {{file: File, run?: object, value?: unknown, error?: string, notes?: string[]}} Row A row with no `run` is waiting. */

/** They outlast a visit to another view. @type {Row[]} */
let rows = [];
let [owner, working] = [/** @type {string | null} */ (null), 0];
let redraw = () => {};

/** @param {File} file @returns {Promise<unknown>} */
function dataUrl(file) {
  const reader = new FileReader();
  reader.readAsDataURL(file);
  return new Promise((resolve, reject) =>
    Object.assign(reader, {
      onload: () => resolve(reader.result),
      onerror: () => reject(reader.error),
    }),
  );
}

/** @param {File} file @param {object} schema @param {string} model @returns {Promise<Omit<Row, "file">>} */
async function extract(file, schema, model) {
  // Base64 is a third larger.
  const most = (session.max_body_bytes * 3) / 4;
  if (file.size > most) return { error: t("tooLarge", file.name, bytes(most), bytes(file.size)) };
  // With the file alone in its message, a refused one is an error, and no values are made up.
  const content = [{ type: "file", file: { filename: file.name, file_data: await dataUrl(file) } }];
  const answer = await call("POST", "v1/chat/completions", {
    model,
    messages: [
      { role: "system", content: INSTRUCTION },
      { role: "user", content },
    ],
    response_format: { type: "json_schema", json_schema: { name: "values", schema } },
  });
  return { value: JSON.parse(answer.choices[0].message.content), notes: answer.damda.notes };
}

/** @param {object} schema @param {string} model */
async function work(schema, model) {
  working += 1;
  for (let row; (row = rows.find(({ run }) => !run));) {
    row.run = schema;
    Object.assign(
      row,
      await extract(row.file, schema, model).catch((error) => ({ error: explain(error) })),
    );
    redraw();
  }
  if (--working === 0) announce(t("values"));
}

/** The header, and a row for each file. */
function grid() {
  const values = rows.map(({ value }) => new Map(value === undefined ? [] : cells(value)));
  const columns = [...new Set(values.flatMap((found) => [...found.keys()]))];
  const lines = rows.map(({ file, error, notes }, at) => [
    file.name,
    ...columns.map((name) => values[at].get(name)),
    error ?? notes?.join("; "),
  ]);
  return { heads: [t("file"), ...columns, t("notes")], lines };
}

/** @param {() => unknown} again */
function results(again) {
  const { heads, lines } = grid();
  const shown = lines.map((line, at) => {
    const [{ error, value }, texts] = [rows[at], line.map(cellText)];
    const note = error
      ? h("span", "bad", error)
      : value === undefined
        ? h("span", "faint", t("reading"))
        : texts.at(-1);
    return [...texts.slice(0, -1), note];
  });
  const json = () =>
    JSON.stringify(
      rows.map(({ file, value, error }) => ({ file: file.name, value, error })),
      null,
      2,
    );
  const buttons = [
    button(t("download", "CSV"), () =>
      download("values.csv", new Blob([csv([heads, ...lines])], { type: "text/csv" })),
    ),
    button(t("download", "JSON"), () =>
      download("values.json", new Blob([json()], { type: "application/json" })),
    ),
    button(t("again"), again),
    button(t("clear"), () => {
      rows = [];
      redraw();
    }),
  ];
  return section(
    t("values"),
    h("div", "results", table(heads, shown)),
    h("div", "row wrap", buttons),
  );
}

/** @param {HTMLElement} main */
export function extractView(main) {
  if (owner !== session.key) [rows, owner] = [[], session.key];
  const [model, problem, output, picker] = [modelPicker(), problemBox(), h("div"), filePicker(add)];
  const text = sessionStorage.getItem("schema") ?? SCHEMAS.receipt;
  const input = h("textarea", {
    className: "schema mono",
    value: text,
    ariaLabel: t("schema"),
    spellcheck: false,
  });
  const names = /** @type {(keyof typeof SCHEMAS)[]} */ (Object.keys(SCHEMAS));
  const nameOf = () => names.find((name) => SCHEMAS[name] === input.value) ?? "own";
  const example = select(
    t("example"),
    [...names, /** @type {const} */ ("own")].map((name) => [name, t(name)]),
    nameOf(),
    (name) => {
      input.value = SCHEMAS[/** @type {keyof typeof SCHEMAS} */ (name)] ?? "";
      sessionStorage.setItem("schema", input.value);
    },
  );
  input.oninput = () => {
    example.value = nameOf();
    sessionStorage.setItem("schema", input.value);
  };

  /** @param {File[]} files */
  function add(files) {
    rows.push(...files.map((file) => ({ file })));
    try {
      const schema = JSON.parse(input.value.trim());
      if (schema?.constructor !== Object) throw new TypeError(input.value.slice(0, 40));
      problem.textContent = "";
      for (let free = AT_ONCE - working; free > 0; free -= 1) work(schema, model.value);
    } catch (error) {
      problem.textContent = t("badSchema", explain(error));
      rows
        .filter(({ run }) => !run)
        .forEach((row) => Object.assign(row, { run: {}, error: problem.textContent }));
    }
    redraw();
  }

  const { view, content } = sheet(main, t("extract"), model);
  const drop = h(
    "div",
    "drop stack",
    h("p", "faint", t("dropHint")),
    button(t("choose"), () => picker.click(), "primary"),
    picker,
  );
  fill(
    content,
    h("div", "columns", section(t("schema"), example, input, problem), section(t("files"), drop)),
    output,
  );
  acceptFiles(view, add);
  redraw = () =>
    fill(output, rows.length > 0 && results(() => add(rows.splice(0).map(({ file }) => file))));
  redraw();
}
