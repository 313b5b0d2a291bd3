// Questions and passing messages.

import { explain } from "./api.js";
import { button, form, h } from "./dom.js";
import { t } from "./words.js";

const TOAST_MILLIS = 8000;
const toasts = h("div", { className: "toasts", role: "alert" });
const spoken = h("div", { className: "unseen", role: "status" });

/** They must be in the page before they change, or a screen reader misses the change. */
export const liveRegions = [toasts, spoken];

/** For a screen reader alone. @param {string} text */
export function announce(text) {
  spoken.textContent = text;
}

/** @param {unknown} error */
export function toast(error) {
  const shown = h("p", "problem", explain(error));
  toasts.replaceChildren(shown);
  setTimeout(() => shown.remove(), TOAST_MILLIS);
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
