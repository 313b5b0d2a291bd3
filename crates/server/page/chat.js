// The view of one conversation.

import { ApiError, address, call, conversationPath, explain, get, request } from "./api.js";
import { composer } from "./composer.js";
import { askText, confirmed, toast } from "./dialogs.js";
import { h, iconButton } from "./dom.js";
import { changeDraft, moveDraft } from "./drafts.js";
import { acceptFiles, download } from "./files.js";
import { closeInspector, inspect } from "./inspector.js";
import { publish } from "./news.js";
import { showTurn } from "./running.js";
import { bar, modelPicker, setTitle } from "./shell.js";
import { chatLink } from "./sidebar.js";
import { thread } from "./thread.js";
import { Turn, runningTurns } from "./turn.js";
import { showVersions } from "./versions.js";
import { t } from "./words.js";

/** How often a turn that cannot be followed, such as another server's, is looked at. */
const POLL_MILLIS = 2000;

/** @param {HTMLElement} main @param {AbortSignal} signal @param {string} id Empty for a new conversation. @param {string} [messageId] */
export function chatView(main, signal, id, messageId) {
  /** @type {Turn | null} */
  let watched = null;
  const [heading, model] = [h("h1", "grow clip", id ? "" : t("newChat")), modelPicker()];
  const messages = thread(() => id, {
    askAgain: (replaces, text) => ask({ text, files: [], replaces }),
    inspect: (reply) => inspect(main, id, reply),
    showVersions: (question) => showVersions(id, question).catch(toast),
  });
  const writer = composer(() => id, signal, { send: ask, stop: () => watched?.stop().catch(tell) });
  const tools = h("div", { className: "row", hidden: !id }, [
    iconButton("edit", t("rename"), () => rename().catch(toast)),
    iconButton("download", t("export"), () => save().catch(toast)),
    iconButton("trash", t("delete"), () => erase().catch(toast)),
  ]);
  const view = h("div", "view", bar(heading, model, tools), messages.element, writer.element);
  acceptFiles(view, writer.attach);

  /** @param {unknown} error */
  function tell(error) {
    changeDraft(id, { problem: explain(error) });
  }

  /** @param {Conversation} conversation */
  function showTitle({ title, name }) {
    heading.textContent = title || name || t("untitled");
    tools.hidden = false;
    if (!signal.aborted) setTitle(heading.textContent);
  }

  /** @param {string} [around] A message's id. */
  async function load(around) {
    const showing = around ? messages.showAround(around) : messages.showLatest();
    showTitle((await Promise.all([get(conversationPath(id)), showing]))[0]);
  }

  /** @param {string} [around] */
  async function open(around) {
    const [turn] = await Promise.all([Turn.find(id), load(around).catch(notOpened)]);
    if (turn) await watch(turn);
    else lookAgainIfRunning();
  }

  function lookAgainIfRunning() {
    if (messages.lastQuestion()?.turn?.state !== "running") return;
    setTimeout(() => signal.aborted || watched || open().catch(() => null), POLL_MILLIS);
  }

  /** What was written for a conversation that is gone, or is another key's, moves to a new one. @param {unknown} error */
  function notOpened(error) {
    if (!(error instanceof ApiError && error.status === 404) || signal.aborted) return tell(error);
    moveDraft(id, "");
    toast(t("noConversation"));
    location.replace("#/");
  }

  /** @param {Asked} asked */
  async function ask(asked) {
    if (watched) return;
    if (asked.replaces) closeInspector();
    writer.setBusy(true);
    if (id && !messages.isAtLatest()) await messages.showLatest().catch(tell);
    await watch(Turn.send(id, asked, model.value, messages.lastQuestion()?.id ?? null));
  }

  /** @param {Turn} turn */
  async function watch(turn) {
    if (watched || signal.aborted) return;
    watched = turn;
    const shown = showTurn(turn);
    let followsSeq = NaN;
    const update = () => {
      if (!id && turn.conversation) {
        id = turn.conversation;
        history.replaceState(null, "", chatLink(id));
      }
      shown.update();
      if (followsSeq !== turn.followsSeq) messages.showRunning(shown.elements, turn.followsSeq);
      followsSeq = turn.followsSeq;
    };
    writer.setBusy(true);
    turn.changes.addEventListener("change", update, { signal });
    update();
    await turn.ended;
    if (signal.aborted) return;
    if (turn.isDiscarded) return location.replace("#/");
    if (id) await messages.showLatest().catch(tell);
    messages.endRunning();
    if (id) await get(conversationPath(id)).then(showTitle, () => null);
    watched = null;
    writer.setBusy(false);
    lookAgainIfRunning();
  }

  async function rename() {
    const title = await askText(t("title"), heading.textContent ?? "");
    if (title === null) return;
    showTitle(await call("PATCH", conversationPath(id), { title }));
    publish("conversations");
  }

  async function save() {
    const response = await request("GET", address(`${conversationPath(id)}/export`));
    download(`${heading.textContent}.jsonl`, await response.blob());
  }

  async function erase() {
    if (!(await confirmed(t("delete"), t("deleteWarning", heading.textContent ?? "")))) return;
    const turn = watched;
    await turn?.stop();
    await turn?.ended;
    if (!turn?.isDiscarded) await call("DELETE", conversationPath(id));
    changeDraft(id, { text: "", files: [] });
    publish("conversations");
    location.replace("#/");
  }

  main.replaceChildren(view);
  setTitle(heading.textContent);
  writer.fit();
  if (!messageId && !matchMedia("(pointer: coarse)").matches) writer.focus();
  const running = runningTurns.get(id);
  if (running) watch(running);
  // A failure to load is told by itself, and one to follow shows as a turn that is still running.
  if (id) open(messageId).catch(() => null);
  else Turn.find(id);
}
