// The files of an extraction and their values. The server stores none of it, and this tab keeps it
// across a reload.

import { ApiError, address, explain, request, session } from "./api.js";
import { announce } from "./dialogs.js";
import { bytes } from "./format.js";
import { publish } from "./news.js";
import { keepFiles, keepValue, keptFiles, keptValue } from "./stash.js";
import { t } from "./words.js";

/** @typedef {{recipe: Recipe, stopper: AbortController, workers: number}} Run */

const AT_ONCE = 3;
const INSTRUCTION = "Extract the values that the schema asks for from the file.";

/** @type {Row[] | null} */
let rows = null;
/** @type {Run | null} */
let run = null;

/** A reload ends a run, and only the person takes it up again, since it costs money. @returns {Row[]} */
export function allRows() {
  return (rows ??= (keptValue("rows") ?? []).map((/** @type {Row} */ row) => ({
    ...row,
    state: "idle",
  })));
}

export function isRunning() {
  return run !== null;
}

/** @param {Row} row @returns {File | undefined} */
export function fileOf({ id }) {
  return keptFiles(`row ${id}`)[0];
}

/** Whether it has a value that was read in this way. @param {Row} row @param {Recipe} recipe */
export function isCurrent(row, { schema, model }) {
  return !row.error && row.recipe?.schema === schema && row.recipe.model === model;
}

function changed() {
  keepValue("rows", allRows());
  publish("rows");
}

/** @param {File[]} files */
export function addRows(files) {
  const added = files.map((file) => {
    const id = (allRows().at(-1)?.id ?? 0) + 1;
    /** @type {Row} */
    const row = { id, name: file.name, state: "idle", corrections: {} };
    keepFiles(`row ${id}`, [file]);
    allRows().push(row);
    return row;
  });
  changed();
  return added;
}

/** @param {Row[]} removed */
export function removeRows(removed) {
  removed.forEach(({ id }) => keepFiles(`row ${id}`, []));
  rows = allRows().filter((row) => !removed.includes(row));
  changed();
}

/** @param {Row} row @param {Cell} cell @param {unknown} value */
export function correct(row, { pointer, read }, value) {
  if (JSON.stringify(value) === JSON.stringify(read)) delete row.corrections[pointer];
  else row.corrections[pointer] = value;
  changed();
}

/** Each keeps its value until it has another. @param {Row[]} chosen @param {Recipe} recipe */
export function extractRows(chosen, recipe) {
  chosen.filter(({ state }) => state === "idle").forEach((row) => (row.state = "waiting"));
  run ??= { recipe, stopper: new AbortController(), workers: 0 };
  for (let free = AT_ONCE - run.workers, mine = run; free > 0; free -= 1) work(mine);
  changed();
}

export function stopRun() {
  run?.stopper.abort();
}

/** @param {Run} mine */
async function work(mine) {
  const {
    recipe,
    stopper: { signal },
  } = mine;
  mine.workers += 1;
  // Every worker is counted before the first one ends.
  await Promise.resolve();
  for (let row; !signal.aborted && (row = allRows().find(({ state }) => state === "waiting"));) {
    row.state = "reading";
    publish("rows");
    try {
      Object.assign(row, await extract(row, recipe, signal), { recipe, error: undefined });
    } catch (error) {
      const found = error instanceof ApiError && row.value === undefined && error.found;
      if (found)
        Object.assign(row, { value: found.value ?? undefined, evidence: found.evidence, recipe });
      if (!signal.aborted) row.error = explain(error);
    }
    row.state = "idle";
    changed();
  }
  if ((mine.workers -= 1) > 0) return;
  run = null;
  allRows().forEach((row) => (row.state = "idle"));
  announce(t("extracted"));
  changed();
}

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

/** @param {Row} row @param {Recipe} recipe @param {AbortSignal} signal @returns {Promise<Extracted>} */
async function extract(row, { schema, model }, signal) {
  const file = fileOf(row);
  if (!file) throw new Error(t("fileGone"));
  // Base64 is a third larger.
  const most = (session.max_body_bytes * 3) / 4;
  if (file.size > most) throw new Error(t("tooLarge", file.name, bytes(most), bytes(file.size)));
  // With the file alone in its message, a refused one is an error, and no values are made up.
  const content = [{ type: "file", file: { filename: file.name, file_data: await dataUrl(file) } }];
  const body = {
    model,
    messages: [
      { role: "system", content: INSTRUCTION },
      { role: "user", content },
    ],
    response_format: {
      type: "json_schema",
      json_schema: { name: "values", schema: JSON.parse(schema) },
    },
  };
  const { choices, damda } = await (
    await request("POST", address("v1/chat/completions"), body, signal)
  ).json();
  return {
    value: JSON.parse(choices[0].message.content),
    evidence: damda.evidence,
    notes: damda.notes,
  };
}
