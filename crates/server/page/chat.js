// The view of one conversation, and the course of a turn in it.

import { ApiError, address, call, conversationPath, explain, get, news, request } from "./api.js";
import { composer } from "./composer.js";
import { announce, askText, confirmed, toast } from "./dialogs.js";
import { h, iconButton } from "./dom.js";
import { keepDraft, noteSending, readDraft, takeSending } from "./drafts.js";
import { acceptFiles, download, release } from "./files.js";
import { closeInspector, inspect } from "./inspector.js";
import { runningTurn } from "./message.js";
import { bar, modelPicker, setTitle } from "./shell.js";
import { thread } from "./thread.js";
import { sendTurn } from "./turn.js";
import { t } from "./words.js";

/** A turn goes on while another view is open, and is found here on the way back. */
const answering = /** @type {Map<string, (main: HTMLElement) => void>} */ (new Map());

/** @param {HTMLElement} main @param {string} id Empty for a new conversation. @param {string} [messageId] */
export function chatView(main, id, messageId) {
  if (answering.has(id)) return answering.get(id)?.(main);
  /** @type {AbortController | null} */
  let stopper = null;
  const [heading, model] = [h("h1", "grow clip", id ? "" : t("newChat")), modelPicker()];
  const messages = thread(() => id, {
    askAgain: (replaces, text) => ask({ text, files: [], replaces }),
    inspect: (reply) => inspect(main, id, reply),
  });
  const writer = composer(
    () => id,
    ask,
    () => stopper?.abort(),
  );
  const tools = h("div", { className: "row", hidden: !id }, [
    iconButton("edit", t("rename"), () => rename().catch(toast)),
    iconButton("download", t("export"), () => save().catch(toast)),
    iconButton("trash", t("delete"), () => erase().catch(toast)),
  ]);
  const view = h("div", "view", bar(heading, model, tools), messages.element, writer.element);
  acceptFiles(view, writer.attach);

  /** @param {HTMLElement} place */
  function mount(place) {
    place.replaceChildren(view);
    setTitle(heading.textContent);
    messages.toEnd();
    if (!messageId && !matchMedia("(pointer: coarse)").matches) writer.focus();
  }

  /** @param {Conversation} conversation */
  function showTitle({ title, name }) {
    heading.textContent = title || name || t("untitled");
    tools.hidden = false;
    if (view.isConnected) setTitle(heading.textContent);
  }

  async function open() {
    const showing = messageId ? messages.showAround(messageId) : messages.showLatest();
    showTitle((await Promise.all([get(conversationPath(id)), showing]))[0]);
    const text = takeSending(id);
    if (text && messages.lastQuestion()?.text !== text) writer.restore({ text, files: [] });
  }

  /** What was typed for a conversation that is gone, or is another key's, moves to a new one. @param {unknown} error */
  function notOpened(error) {
    if (!(error instanceof ApiError && error.status === 404) || !view.isConnected)
      return writer.tell(explain(error));
    if (!readDraft("").text) keepDraft("", readDraft(id));
    toast(t("nothingFound"));
    location.replace("#/");
  }

  async function create() {
    const draft = readDraft("");
    id = (await call("POST", "api/conversations", {})).id;
    keepDraft(id, draft);
    keepDraft("", { text: "", files: [] });
    if (view.isConnected) history.replaceState(null, "", `#/chat/${id}`);
  }

  /** @param {Asked} asked */
  async function ask(asked) {
    if (stopper) return;
    const [turn, { signal }] = [runningTurn(asked), (stopper = new AbortController())];
    let before = messages.lastQuestion();
    writer.tell("");
    writer.setBusy(true);
    if (asked.replaces) closeInspector();
    try {
      if (!messages.isAtLatest()) await messages.showLatest();
      before = messages.lastQuestion();
      messages.showRunning(turn.elements, asked.replaces?.seq);
      if (!id) await create();
      answering.set(id, mount);
      noteSending(id, asked.text);
      const answer = await sendTurn(id, asked, model.value, turn, signal);
      announce(answer ? `${t("answer")}: ${answer.text}` : t("stopped"));
      if (answer) writer.tell(lossesIn(answer.report));
      await settle(asked, before, Boolean(answer));
    } catch (error) {
      writer.tell(explain(error));
      await settle(asked, before, false);
    }
    answering.delete(id);
    stopper = null;
    writer.setBusy(false);
  }

  /**
   * Shows what the server has. A question that it is not known to have goes back to the composer.
   * @param {Asked} asked @param {Message | undefined} before @param {boolean} isAnswered
   */
  async function settle(asked, before, isAnswered) {
    try {
      await messages.showLatest();
      showTitle(await get(conversationPath(id)));
      news.dispatchEvent(new Event("conversations"));
    } catch (error) {
      if (isAnswered) writer.tell(explain(error));
      else messages.showRunning([]);
    }
    const isStored = isAnswered || messages.lastQuestion()?.id !== before?.id;
    if (isStored) asked.files.forEach(release);
    else if (asked.text !== asked.replaces?.text) writer.restore(asked);
    noteSending(id);
  }

  async function rename() {
    const title = await askText(t("title"), heading.textContent ?? "");
    if (title === null) return;
    showTitle(await call("PATCH", conversationPath(id), { title }));
    news.dispatchEvent(new Event("conversations"));
  }

  async function save() {
    const response = await request("GET", address(`${conversationPath(id)}/export`));
    download(`${heading.textContent}.jsonl`, await response.blob());
  }

  async function erase() {
    if (!(await confirmed(t("delete"), t("deleteWarning", heading.textContent ?? "")))) return;
    stopper?.abort();
    await call("DELETE", conversationPath(id));
    keepDraft(id, { text: "", files: [] });
    news.dispatchEvent(new Event("conversations"));
    location.replace("#/");
  }

  mount(main);
  if (id) open().catch(notOpened);
}

/** A file that was refused outright says so in its message; one that is kept but unread does not. @param {TurnReport} report */
function lossesIn({ attachments, cut_short }) {
  const unread = attachments.flatMap(({ name, detected, error }) =>
    detected && error ? [t("refused", name, error)] : [],
  );
  return [...unread, ...(cut_short ? [t("cutShort")] : [])].join("\n");
}
