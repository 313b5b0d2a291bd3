// Shows a turn that is running: its question, its progress, and as much of its answer as there is.

import { h, icon } from "./dom.js";
import { showLocal } from "./files.js";
import { clock, count } from "./format.js";
import { showMarkdown } from "./markdown.js";
import { article, attachments, reasoning } from "./message.js";
import { t } from "./words.js";

/** @typedef {import("./turn.js").Turn} Turn */

/** After a reload, only the files' names are known. @param {Turn} turn */
function filesOf({ asked: { files, replaces }, fileNames }) {
  if (replaces) return attachments({ ...replaces, turn: undefined });
  const named = (/** @type {string} */ name) =>
    h("li", "chip", icon("file"), h("span", "clip", name));
  const chips = files.length ? files.map((file) => showLocal(file)) : fileNames.map(named);
  return chips.length > 0 && h("ul", "plain row wrap", chips);
}

/** What the turn is waiting for, and how far that has got if it is known. @param {Turn} turn @returns {[string, number?] | null} */
function stageOf({ asked, isAccepted, uploaded, reading, fileNames, reasoning, html, rest }) {
  if (reasoning || html || rest) return null;
  if (!isAccepted) return asked.files.length ? [t("uploading"), uploaded] : null;
  if (!reading || reading.done >= reading.total) return fileNames.length ? [t("reading")] : null;
  const { name, unit, done, total } = reading;
  const words =
    unit === "pages"
      ? t("readingPages", name, count(done), count(total))
      : t("readingSound", name, clock(done), clock(total));
  return [words, done / total];
}

/** @param {Turn} turn */
export function showTurn(turn) {
  const [label, bar] = [h("span", "clip"), h("progress")];
  const progress = h("label", "progress faint", label, bar);
  const [thought, rendered, rest] = [new Text(), h("div", "markdown"), new Text()];
  const thinking = reasoning(thought);
  const answer = article("assistant", progress, thinking, rendered, h("div", "waiting"));
  answer.ariaBusy = "true";
  /** @type {string | null} */
  let html = null;
  return {
    elements: [
      article("user", filesOf(turn), turn.asked.text && h("p", "said", turn.asked.text)),
      answer,
    ],
    update() {
      const [words, share] = stageOf(turn) ?? [""];
      [progress.hidden, label.textContent, bar.hidden] = [!words, words, share === undefined];
      bar.value = share ?? 0;
      [thinking.hidden, thought.data, rest.data] = [!turn.reasoning, turn.reasoning, turn.rest];
      if (html === turn.html) return;
      html = turn.html;
      // Text that is not rendered yet goes on from the end of what is.
      const ends = showMarkdown(rendered, html).querySelectorAll(
        "p, li, td, h1, h2, h3, h4, pre > code",
      );
      (ends[ends.length - 1] ?? rendered).append(rest);
    },
  };
}
