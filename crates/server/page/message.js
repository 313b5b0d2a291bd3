// One message on the page, stored or still on its way.

import { announce, confirmed, toast } from "./dialogs.js";
import { button, fill, form, h, icon, iconButton, isSendKey, scroller } from "./dom.js";
import { showLocal, showMedia } from "./files.js";
import { count } from "./format.js";
import { t } from "./words.js";

/**
 * @typedef {object} Actions
 * @property {(question: Message, text: string) => unknown} askAgain
 * @property {(reply: Message) => unknown} inspect
 */

/** The clipboard is there only under HTTPS and on localhost. @param {string} text */
export function copyButton(text) {
  const copy = () => navigator.clipboard.writeText(text).then(() => announce(t("copied")), toast);
  return navigator.clipboard && iconButton("copy", t("copy"), copy);
}

/** The one place where markup is parsed: the server has sanitized it. @param {HTMLElement} element @param {string} html */
function showMarkdown(element, html) {
  element.innerHTML = html;
  for (const code of element.querySelectorAll("pre > code")) {
    const [block, name] = [
      /** @type {HTMLElement} */ (code.parentElement),
      code.className.replace("language-", ""),
    ];
    const frame = h(
      "div",
      "code",
      h("div", "row", h("span", "faint grow clip", name), copyButton(code.textContent ?? "")),
    );
    code.removeAttribute("class");
    block.tabIndex = 0;
    block.replaceWith(frame);
    frame.append(block);
  }
  for (const table of element.querySelectorAll("table")) {
    const frame = scroller("");
    table.replaceWith(frame);
    frame.append(table);
  }
  return element;
}

/** @param {"user" | "assistant"} role @param {Child[]} children */
function article(role, ...children) {
  return h(
    "article",
    { className: `message ${role}`, ariaLabel: t(role === "user" ? "you" : "answer") },
    children,
  );
}

/** @param {Message} message */
function attachments(message) {
  const refused = message.parts.filter((part) => part.type === "refused");
  return [
    message.media.length > 0 && h("div", "files row wrap", message.media.map(showMedia)),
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
    const state = t(message.status === "failed" ? "notAnswered" : "stopped");
    fill(
      element,
      message.name && h("span", "faint", message.name),
      attachments(message),
      message.text && h("p", "said", message.text),
      h("div", "tools row", isStopped && [h("span", "faint warn", state), retry], editButton),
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
  const words = showMarkdown(h("div", "markdown"), message.html ?? "");
  return article(
    "assistant",
    message.text && words,
    attachments(message),
    h("div", "tools row", tools),
  );
}

/** A turn that is running: its question, and as much of its answer as there is. @param {Asked} asked */
export function runningTurn({ text, files, replaces }) {
  const progress = h("progress", { value: 0, ariaLabel: t("uploading"), hidden: !files.length });
  const [rendered, rest] = [h("div", "markdown"), new Text()];
  const answer = Object.assign(article("assistant", rendered, h("div", "waiting")), {
    ariaBusy: "true",
  });
  const local =
    files.length > 0 &&
    h(
      "ul",
      "plain row wrap",
      files.map((file) => showLocal(file)),
    );
  return {
    elements: [
      article(
        "user",
        replaces && attachments(replaces),
        local,
        text && h("p", "said", text),
        progress,
      ),
      answer,
    ],
    /** @param {number} share */
    uploaded(share) {
      progress.value = share;
      progress.hidden ||= share >= 1;
    },
    /** Text that is not rendered yet goes on from the end of what is. @param {{text: string, html?: string}} delta */
    wrote({ text, html }) {
      if (html === undefined) return rest.appendData(text);
      const ends = showMarkdown(rendered, html).querySelectorAll(
        "p, li, td, h1, h2, h3, h4, pre > code",
      );
      // Rendering drops the space at the end.
      rest.data = text.slice(text.trimEnd().length);
      (ends[ends.length - 1] ?? rendered).append(rest);
    },
  };
}
