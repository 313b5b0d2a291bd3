// What is written or attached but not yet stored by the server. The empty name is a new chat's.

import { session } from "./api.js";
import { bytes } from "./format.js";
import { publish } from "./news.js";
import { keepFiles, keepValue, keptFiles, keptValue } from "./stash.js";
import { t } from "./words.js";

/** What is said above each draft. @type {Map<string, string>} */
const problems = new Map();
/** Conversations that are gone, whose drafts have become a new chat's. @type {Set<string>} */
const abandoned = new Set();

/** @param {string} conversation @returns {Draft & {problem: string}} */
export function readDraft(conversation) {
  const name = `draft ${conversation}`;
  const problem = problems.get(conversation) ?? "";
  return { text: keptValue(name) ?? "", files: keptFiles(name), problem };
}

/** @param {string} conversation @param {Partial<Draft & {problem: string}>} change */
export function changeDraft(conversation, { text, files, problem }) {
  if (text !== undefined) keepValue(`draft ${conversation}`, text);
  if (files) keepFiles(`draft ${conversation}`, files);
  if (problem !== undefined) problems.set(conversation, problem);
  publish("draft");
}

/** Adds as many as one request can hold. @param {string} conversation @param {File[]} added */
export function attachToDraft(conversation, added) {
  const place = abandoned.has(conversation) ? "" : conversation;
  const [files, most] = [[...readDraft(place).files], session.max_body_bytes];
  const refusals = [];
  for (const file of added) {
    const total = files.reduce((sum, { size }) => sum + size, file.size);
    if (total < most) files.push(file);
    else refusals.push(t("tooLarge", file.name, bytes(most), bytes(total)));
  }
  changeDraft(place, { files, problem: refusals.join("\n") });
}

/** Puts a message before whatever has been written since. @param {string} conversation @param {Draft} draft */
export function restoreDraft(conversation, draft) {
  const { text, files } = readDraft(conversation);
  changeDraft(conversation, {
    text: [draft.text, text].filter(Boolean).join("\n"),
    files: [...draft.files, ...files],
  });
}

/** @param {string} from @param {string} to */
export function moveDraft(from, to) {
  const draft = readDraft(from);
  if (from) abandoned.add(from);
  restoreDraft(to, draft);
  changeDraft(to, { problem: draft.problem });
  changeDraft(from, { text: "", files: [], problem: "" });
}

/** Keeps a message until the server is known to have it. @param {string} conversation @param {Sending | null} sending */
export function noteSending(conversation, sending) {
  keepValue(`sending ${conversation}`, sending && { ...sending, files: [] });
  keepFiles(`sending ${conversation}`, sending?.files ?? []);
}

/** @param {string} conversation @returns {Sending | null} */
export function readSending(conversation) {
  const sending = keptValue(`sending ${conversation}`);
  return sending && { ...sending, files: keptFiles(`sending ${conversation}`) };
}
