// Dialogs and notices.

import { explain } from "./api.js";
import { button, form, h, iconButton, scroller } from "./dom.js";
import { t } from "./words.js";

const MAX_NOTICES = 3;
const toasts = h("div", { className: "toasts", role: "alert" });
const spoken = h("div", { className: "unseen", role: "status" });

/** They must be in the page before they change, or a screen reader misses the change. */
export const liveRegions = [toasts, spoken];

/** For a screen reader alone. @param {string} text */
export function announce(text) {
  spoken.textContent = text;
}

/** It stays until it is closed, or later ones push it out. @param {string} text @param {string} className */
function notice(text, className) {
  const close = iconButton("close", t("dismiss"), () => shown.remove());
  const shown = h("div", `${className} row`, h("p", "grow", text), close);
  const others = [...toasts.children].filter((other) => other.textContent !== text);
  toasts.replaceChildren(...others.slice(1 - MAX_NOTICES), shown);
}

/** @param {unknown} error */
export function toast(error) {
  notice(explain(error), "problem");
}

/** @param {string} text */
export function inform(text) {
  notice(text, "card");
}

/** A place for a message that stays until it is replaced. */
export function problemBox() {
  return h("p", { className: "problem", role: "alert" });
}

/** @param {string} action @param {Child} content @param {string} className @returns {Promise<boolean>} */
function ask(action, content, className) {
  const dialog = h("dialog", { className: "ask", ariaLabel: action });
  const buttons = h(
    "div",
    "row",
    button(t("cancel"), () => dialog.close()),
    h("button", className, action),
  );
  dialog.append(form(() => dialog.close("yes"), "stack", content, buttons));
  document.body.append(dialog);
  dialog.showModal();
  return new Promise((resolve) => {
    dialog.onclose = () => {
      dialog.remove();
      resolve(dialog.returnValue === "yes");
    };
  });
}

/** @param {string} action @param {string} warning */
export function confirmed(action, warning) {
  return ask(action, h("p", {}, warning), "danger");
}

/** @param {string} label @param {string} value */
export async function askText(label, value) {
  const input = h("input", { value, required: true, onfocus: () => input.select() });
  return (await ask(t("save"), h("label", "field", label, input), "primary")) ? input.value : null;
}

/** A dialog with a title and a way out. @param {string} title @param {Child[]} content */
export function showDialog(title, ...content) {
  const close = iconButton("close", t("close"), () => dialog.close());
  const dialog = h(
    "dialog",
    { className: "large", ariaLabel: title },
    h("div", "bar row", h("h2", "grow clip", title), close),
    scroller("body stack", content),
  );
  dialog.addEventListener("close", () => dialog.remove());
  document.body.append(dialog);
  dialog.showModal();
  return dialog;
}

/** Closes a dialog once `save` succeeds, and else says why not. @param {() => unknown} save @param {() => HTMLDialogElement} dialog @param {Child[]} fields */
export function savingForm(save, dialog, ...fields) {
  const [problem, submit] = [problemBox(), h("button", "primary", t("save"))];
  let isSaving = false;
  async function send() {
    if (isSaving) return;
    isSaving = true;
    try {
      await save();
      dialog().close();
    } catch (error) {
      problem.textContent = explain(error);
    }
    isSaving = false;
  }
  return form(send, "stack", fields, problem, h("div", "row", h("span", "grow"), submit));
}
