// The commands `/memory` and `/remember`, which show the profile in a dialog.

import { call } from "./api.js";
import { toast } from "./dialogs.js";
import { button, fill, h, iconButton } from "./dom.js";
import { t } from "./words.js";

const FACTS = "api/memory/facts";

/** Gives nothing if `text` is neither command. @param {string} text */
export function runMemoryCommand(text) {
  const found = /^\/(memory|remember)(?:\s+([^]*))?$/i.exec(text.trim());
  if (!found) return null;
  const [, name, words = ""] = found;
  const adding = name.toLowerCase() === "remember" ? call("POST", FACTS, { text: words }) : null;
  return Promise.resolve(adding).then(showFacts);
}

async function showFacts() {
  const list = h("ul", "plain stack");
  /** @param {{ id: string, text: string, state: string }} fact */
  const row = ({ id, text, state }) => {
    const forget = () => call("DELETE", `${FACTS}/${encodeURIComponent(id)}`).then(load, toast);
    const words = h("span", "grow", state === "replaced" ? t("replacedFact", text) : text);
    return h("li", "row", words, iconButton("close", t("forgetFact", text), forget));
  };
  async function load() {
    const { data } = await call("GET", FACTS);
    fill(list, data.length ? data.map(row) : h("li", {}, t("noFacts")));
  }
  await load();
  const dialog = h("dialog", { className: "ask", ariaLabel: t("facts") });
  const close = button(t("close"), () => dialog.close());
  dialog.append(h("div", "stack", h("h2", {}, t("facts")), list, close));
  dialog.onclose = () => dialog.remove();
  document.body.append(dialog);
  dialog.showModal();
}
