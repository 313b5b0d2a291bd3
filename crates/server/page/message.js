// One stored message on the page.

import { confirmed } from "./dialogs.js";
import { button, fill, form, h, icon, iconButton, isSendKey } from "./dom.js";
import { count } from "./format.js";
import { copyButton, showMarkdown } from "./markdown.js";
import { showMedia } from "./media.js";
import { causes } from "./turn.js";
import { t } from "./words.js";

/**
 * @typedef {object} Actions
 * @property {(question: Message, text: string) => unknown} askAgain
 * @property {(reply: Message) => unknown} inspect
 * @property {(question: Message) => unknown} showVersions
 */

/** @param {"user" | "assistant"} role @param {Child[]} children */
export function article(role, ...children) {
  return h(
    "article",
    { className: `message ${role}`, ariaLabel: t(role === "user" ? "you" : "answer") },
    children,
  );
}

/** @param {Child} summary @param {Child} content @param {string} className */
function folded(summary, content, className) {
  return h("details", className, h("summary", {}, summary), content);
}

/** @param {string | Text} text */
export function reasoning(text) {
  return folded(t("reasoning"), h("p", {}, text), "reasoning");
}

/** A file, with a mark if the model did not get all of it. @param {MediaLink} media @param {Message} message */
function attachment(media, { turn, parts }) {
  // A refused file of the same name has a line of its own.
  const isRefusal = (/** @type {Shortfall} */ { name, reason }) =>
    parts.some((part) => part.type === "refused" && part.name === name && part.reason === reason);
  const own = turn?.shortfalls.filter((loss) => loss.name === media.name && !isRefusal(loss)) ?? [];
  if (!own.length) return showMedia(media);
  const reasons = own.map(({ reason }) => h("p", {}, reason));
  const mark = t(own.some(({ whole }) => whole) ? "notRead" : "partlyRead");
  return h("div", "marked", showMedia(media), folded(mark, reasons, "shortfall"));
}

/** @param {Message} message */
export function attachments(message) {
  const refused = message.parts.filter((part) => part.type === "refused");
  return [
    message.media.length > 0 &&
      h(
        "div",
        "files row wrap",
        message.media.map((media) => attachment(media, message)),
      ),
    refused.map((part) => h("p", "problem", t("refused", part.name ?? "", part.reason ?? ""))),
  ];
}

/** @param {Message} message @param {{isStopped: boolean, isLatest: boolean}} place @param {Actions} actions */
export function question(message, { isStopped, isLatest }, actions) {
  const element = article("user");
  const editButton = iconButton("edit", t("edit"), edit);

  function show() {
    const retry = button([icon("retry"), t("retry")], async () => {
      if (isLatest || (await confirmed(t("retry"), t("retryWarning"))))
        actions.askAgain(message, message.text);
    });
    const { turn } = message;
    const isRunning = turn?.state === "running";
    const cause =
      turn?.state === "failed" && (causes.get(message.id) ?? turn.error ?? t("processStopped"));
    const state = t(message.status === "failed" ? "notAnswered" : cause ? "failed" : "stopped");
    const tools = [
      isStopped && !isRunning && [h("span", "faint warn", state), retry],
      turn?.replaces && iconButton("history", t("versions"), () => actions.showVersions(message)),
      editButton,
    ];
    fill(
      element,
      message.name && h("span", "faint", message.name),
      attachments(message),
      message.text && h("p", "said", message.text),
      cause && h("p", "problem", t("cause", cause)),
      h("div", "tools row wrap", tools),
      isRunning && h("p", "faint answering", t("answering")),
    );
  }

  function edit() {
    const input = h("textarea", {
      value: message.text,
      rows: 3,
      required: true,
      ariaLabel: t("edit"),
    });
    const cancel = () => {
      show();
      editButton.focus();
    };
    const buttons = [
      h("span", "faint grow", t("editHint")),
      button(t("cancel"), cancel),
      h("button", "primary", t("send")),
    ];
    const editor = form(
      () => actions.askAgain(message, input.value),
      "stack",
      input,
      h("div", "row", buttons),
    );
    input.onkeydown = (event) => {
      if (event.key === "Escape" && !event.isComposing) cancel();
      if (!isSendKey(event)) return;
      event.preventDefault();
      editor.requestSubmit();
    };
    fill(element, attachments(message), editor);
    input.focus();
  }

  show();
  return element;
}

/** @param {Message} message @param {Message | undefined} retried Its question, if it can be asked again. @param {Actions} actions */
export function reply(message, retried, actions) {
  const facts = [
    message.model,
    message.usage && `${count(message.usage.total_tokens)} ${t("tokens").toLowerCase()}`,
  ];
  const tools = [
    message.interrupted && h("span", "faint warn", t("interrupted")),
    message.text && copyButton(message.text),
    retried && iconButton("retry", t("retry"), () => actions.askAgain(retried, retried.text)),
    message.model && button([icon("eye"), t("inspect")], () => actions.inspect(message), "quiet"),
    h("span", "faint clip", facts.filter(Boolean).join(" · ")),
  ];
  return article("assistant", replyContent(message), h("div", "tools row", tools));
}

/** @param {Message} message */
export function replyContent(message) {
  const thoughts = message.parts.flatMap(({ type, text }) =>
    type === "reasoning" && text ? [text] : [],
  );
  return [
    thoughts.length > 0 && reasoning(thoughts.join("\n\n")),
    message.text && showMarkdown(h("div", "markdown"), message.html ?? ""),
    attachments(message),
  ];
}
