// The course of a turn. It belongs to no view, so it goes on while another is open, and the server
// carries it across a reload.

import { ApiError, address, call, conversationPath, explain, get } from "./api.js";
import { announce } from "./dialogs.js";
import { changeDraft, moveDraft, noteSending, readSending, restoreDraft } from "./drafts.js";
import { listen } from "./events.js";
import { release } from "./files.js";
import { publish } from "./news.js";
import { t } from "./words.js";

const RECONNECTIONS = 5;
const RECONNECT_MILLIS = 1000;

/** By conversation. @type {Map<string, Turn>} */
export const runningTurns = new Map();
/** Why a question failed, in the page's language; the server keeps only its English. @type {Map<string, string>} */
export const causes = new Map();

export class Turn {
  /** It fires `change`. */
  changes = new EventTarget();
  /** The share of its files that has been sent. */
  uploaded = 0;
  /** @type {Reading | null} */
  reading = null;
  reasoning = "";
  /** The answer as far as it is rendered, and the text since. */
  html = "";
  rest = "";
  /** Whether the server has taken it on. */
  isAccepted = false;
  /** Whether its conversation has been deleted, for holding nothing. */
  isDiscarded = false;
  ended = Promise.resolve();
  #stopper = new AbortController();

  /** @param {string} conversation Empty until there is one. @param {Asked} asked */
  constructor(conversation, asked) {
    this.conversation = conversation;
    this.asked = asked;
    this.fileNames = asked.files.map(({ name }) => name);
    this.followsSeq = (asked.replaces?.seq ?? Infinity) - 1;
  }

  /** @param {string} conversation @param {Asked} asked @param {string} model @param {string | null} before The id of the last question so far. */
  static send(conversation, asked, model, before) {
    const turn = new Turn(conversation, asked);
    const isRetry = asked.text === asked.replaces?.text;
    const sending = { text: asked.text, files: asked.files, before, isRetry };
    runningTurns.set(conversation, turn);
    noteSending(conversation, sending);
    changeDraft(conversation, { problem: "" });
    turn.ended = turn.#finish(async () => {
      if (!conversation) await turn.#createConversation(sending);
      const query = { background: "true", html: "true" };
      return turn.#listen(address(`${turn.#path}/messages`, query), formOf(asked, model));
    });
    return turn;
  }

  /** The turn that is running in a conversation, whichever tab began it. @param {string} conversation @returns {Promise<Turn | undefined>} */
  static async find(conversation) {
    if (runningTurns.has(conversation)) return runningTurns.get(conversation);
    const turn = new Turn(conversation, { text: "", files: [] });
    // A new chat's turn can only have been cut off by a reload.
    const following = conversation ? turn.#follow() : Promise.resolve(null);
    await new Promise((resolve, reject) => {
      turn.changes.addEventListener("change", resolve, { once: true });
      following.then(resolve, reject);
    });
    if (runningTurns.has(conversation)) {
      turn.#stopper.abort();
    } else if (turn.isAccepted) {
      runningTurns.set(conversation, turn);
      turn.ended = turn.#finish(() => following);
      return turn;
    } else if (readSending(conversation)) {
      await turn.#settle("");
      if (turn.isDiscarded) return turn;
    }
    return runningTurns.get(conversation);
  }

  async stop() {
    if (!this.isAccepted) this.#stopper.abort();
    else await call("DELETE", `${this.#path}/turn`);
  }

  get #path() {
    return conversationPath(this.conversation);
  }

  #changed() {
    this.changes.dispatchEvent(new Event("change"));
  }

  /** @param {Sending} sending */
  async #createConversation(sending) {
    this.conversation = (await call("POST", "api/conversations", {})).id;
    runningTurns.delete("");
    runningTurns.set(this.conversation, this);
    noteSending("", null);
    noteSending(this.conversation, sending);
    this.#changed();
    moveDraft("", this.conversation);
  }

  #follow() {
    return this.#listen(address(`${this.#path}/turn`, { html: "true" }), null);
  }

  /** @param {string} url @param {FormData | null} form @returns {Promise<Answer | null>} */
  #listen(url, form) {
    return listen(url, form, {
      signal: this.#stopper.signal,
      heard: (name, data) => this.#hear(name, data),
      uploaded: (share) => {
        this.uploaded = share;
        this.#changed();
      },
    });
  }

  /** @param {string} name @param {any} data */
  #hear(name, data) {
    if (name === "asked") {
      // Each connection is told everything from the start.
      [this.reasoning, this.html, this.rest, this.isAccepted] = ["", "", "", true];
      [this.fileNames, this.followsSeq] = [data.files, data.follows_seq];
      this.asked = { ...this.asked, text: data.text };
      publish("conversations");
    } else if (name === "reading") this.reading = data;
    else if (name === "reasoning") this.reasoning += data.text;
    else if (data.html === undefined) this.rest += data.text;
    // Rendering drops the space at the end.
    else [this.html, this.rest] = [data.html, data.text.slice(data.text.trimEnd().length)];
    this.#changed();
  }

  /** A phone drops its connections when it sleeps. @param {Promise<Answer | null>} listening @returns {Promise<Answer | null>} */
  async #outlast(listening, triesLeft = RECONNECTIONS) {
    try {
      return await listening;
    } catch (error) {
      const isCut = error instanceof ApiError && error.status === 0;
      if (!isCut || !this.isAccepted || !triesLeft) throw error;
      await new Promise((resolve) => setTimeout(resolve, RECONNECT_MILLIS));
      return this.#outlast(this.#follow(), triesLeft - 1);
    }
  }

  /** @param {() => Promise<Answer | null>} start */
  async #finish(start) {
    try {
      const answer = await this.#outlast(start());
      // The server may have taken it on just as the upload was stopped.
      if (this.#stopper.signal.aborted) await call("DELETE", `${this.#path}/turn`);
      if (answer) this.#answered(answer);
      else await this.#settle("");
    } catch (error) {
      const isRefused = error instanceof ApiError && error.status > 0 && !this.isAccepted;
      await this.#settle(explain(error), isRefused);
    }
    runningTurns.delete(this.conversation);
    publish("conversations");
  }

  /** @param {Answer} answer */
  #answered({ text, report }) {
    announce(`${t("answer")}: ${text}`);
    if (report.cut_short) changeDraft(this.conversation, { problem: t("cutShort") });
    noteSending(this.conversation, null);
    this.asked.files.forEach(release);
  }

  /** With no answer, a question that the server is not known to have goes back to the draft. @param {string} problem */
  async #settle(problem, isRefused = false) {
    const [id, sending] = [this.conversation, readSending(this.conversation)];
    /** @type {List<Message> | null} */
    const latest = id
      ? await get(`${this.#path}/messages`, { order: "desc", limit: 8 }).catch(() => null)
      : null;
    const question = !isRefused && this.#ownQuestion(latest?.data ?? [], sending);
    noteSending(id, null);
    if (question) {
      if (problem) causes.set(question.id, problem);
      if (problem || question.interrupted) announce(problem || t("stopped"));
      return sending?.files.forEach(release);
    }
    // A retried question is still in the conversation, so it has nothing to lose.
    if (sending && !sending.isRetry) restoreDraft(id, sending);
    changeDraft(id, { problem });
    if (latest?.data.length === 0) await this.#discardConversation().catch(() => null);
  }

  /** Other tabs and programs may have asked too. @param {Message[]} newestFirst @param {Sending | null} sending */
  #ownQuestion(newestFirst, sending) {
    const beforeSeq = newestFirst.find(({ id }) => id === sending?.before)?.seq ?? 0;
    const followsSeq = Math.max(beforeSeq, this.isAccepted ? this.followsSeq : 0);
    const words = (sending ?? this.asked).text.trim();
    return newestFirst.find(
      ({ role, seq, text }) => role === "user" && seq > followsSeq && text.trim() === words,
    );
  }

  async #discardConversation() {
    /** @type {Conversation} */
    const { name, title } = await get(this.#path);
    // Another tab may have asked first, and still be reading its files.
    const other = new AbortController();
    await listen(address(`${this.#path}/turn`), null, {
      heard: () => other.abort(),
      signal: other.signal,
    });
    if (name || title || other.signal.aborted) return;
    await call("DELETE", this.#path);
    this.isDiscarded = true;
    moveDraft(this.conversation, "");
  }
}

/** @param {Asked} asked @param {string} model */
function formOf({ text, files, replaces }, model) {
  const form = new FormData();
  const make = text.startsWith("/image ") ? "image" : text.startsWith("/voice ") ? "speech" : "";
  const fields = { text, model, make, replaces: replaces?.id ?? "" };
  Object.entries(fields).forEach(([name, value]) => form.set(name, value));
  files.forEach((file) => form.append("file", file));
  return form;
}
