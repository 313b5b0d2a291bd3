// Changes the standing facts, from the view of memory or by a command in a chat.

import { call } from "./api.js";
import { inform } from "./dialogs.js";
import { publish } from "./news.js";
import { t } from "./words.js";

export const FACTS = "api/memory/facts";

/** @param {string} text */
export async function addFact(text) {
  await call("POST", FACTS, { text });
  publish("conversations");
}

/** @param {Fact} fact */
export async function forgetFact({ id }) {
  await call("DELETE", `${FACTS}/${encodeURIComponent(id)}`);
  publish("conversations");
}

/** The new words are stored first, so that a refusal of them loses nothing. @param {Fact} fact @param {string} text */
export async function rewordFact(fact, text) {
  if (text === fact.text) return;
  // Forgetting takes every fact with the same words in any case, which would include the new one.
  const isSameWords = text.toLowerCase() === fact.text.toLowerCase();
  if (!isSameWords) await addFact(text);
  await forgetFact(fact);
  if (isSameWords) await addFact(text);
}

/** Gives nothing unless `text` is `/memory` or `/remember`. @param {string} text */
export function runMemoryCommand(text) {
  const [, name, words = ""] = /^\/(memory|remember)(?:\s+([^]*))?$/i.exec(text.trim()) ?? [];
  if (!name) return null;
  if (name.toLowerCase() === "remember")
    return addFact(words).then(() => inform(t("remembered", words)));
  location.hash = "#/memory";
  return Promise.resolve();
}
