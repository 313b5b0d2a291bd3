// Shows a reply that the server has rendered.

import { announce, toast } from "./dialogs.js";
import { h, iconButton, scroller } from "./dom.js";
import { t } from "./words.js";

/** The clipboard is there only under HTTPS and on localhost. @param {string} text */
export function copyButton(text) {
  const copy = () => navigator.clipboard.writeText(text).then(() => announce(t("copied")), toast);
  return navigator.clipboard && iconButton("copy", t("copy"), copy);
}

/** The one place where markup is parsed: the server has sanitized it. @param {HTMLElement} element @param {string} html */
export function showMarkdown(element, html) {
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
  for (const wide of element.querySelectorAll("table, math[display=block]")) {
    const frame = scroller("");
    wide.replaceWith(frame);
    frame.append(wide);
  }
  // The page's policy allows a formula's styles only from a script.
  for (const part of /** @type {NodeListOf<MathMLElement>} */ (
    element.querySelectorAll("math [data-style]")
  )) {
    part.style.cssText = part.dataset.style ?? "";
  }
  return element;
}
