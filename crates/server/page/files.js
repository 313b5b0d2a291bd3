// Files on their way in and out of the browser.

import { h, icon } from "./dom.js";
import { bytes } from "./format.js";

/** @typedef {(files: File[]) => unknown} Take */

/** A Mac writes a Korean name as separate jamo. @param {Iterable<File>} files */
export function withComposedNames(files) {
  return [...files].map((file) => {
    const name = file.name.normalize();
    return name === file.name ? file : new File([file], name, { type: file.type });
  });
}

/** @param {Take} take */
export function filePicker(take) {
  const input = h("input", { type: "file", multiple: true, hidden: true });
  input.onchange = () => {
    take(withComposedNames(input.files ?? []));
    input.value = "";
  };
  return input;
}

/** Takes the files that are dropped on an element, or pasted in it. @param {HTMLElement} element @param {Take} take */
export function acceptFiles(element, take) {
  element.ondragover = (event) => {
    if (!event.dataTransfer?.types.includes("Files")) return;
    event.preventDefault();
    element.classList.add("is-dropping");
  };
  element.ondragleave = () => element.classList.remove("is-dropping");
  /** @param {Event} event @param {DataTransfer | null} transfer */
  const receive = (event, transfer) => {
    element.classList.remove("is-dropping");
    if (!transfer?.files.length) return;
    event.preventDefault();
    take(withComposedNames(transfer.files));
  };
  element.ondrop = (event) => receive(event, event.dataTransfer);
  // Cells copied from a spreadsheet come with a picture of themselves.
  element.onpaste = (event) => {
    if (!event.clipboardData?.types.includes("text/rtf")) receive(event, event.clipboardData);
  };
}

/** @param {string} name @param {Blob} content */
export function download(name, content) {
  const href = URL.createObjectURL(content);
  h("a", { href, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}

/** @param {string} name @param {number} size @param {Child} [picture] */
export function chipContent(name, size, picture = icon("file")) {
  return [picture, h("span", "clip", name.normalize()), h("span", "faint", bytes(size))];
}

/** @type {WeakMap<File, string>} */
const previews = new WeakMap();

/** A file that is not sent yet. @param {File} file @param {Child} [after] */
export function showLocal(file, after) {
  const kind = file.type.split("/")[0];
  if (kind !== "image" && kind !== "audio")
    return h("li", "chip", chipContent(file.name, file.size), after);
  const src = previews.get(file) ?? URL.createObjectURL(file);
  previews.set(file, src);
  if (kind === "audio")
    return h("li", "chip", h("audio", { src, controls: true, ariaLabel: file.name }), after);
  const picture = h("img", { src, alt: "", onerror: () => picture.replaceWith(icon("file")) });
  return h("li", "chip", chipContent(file.name, file.size, picture), after);
}

/** Lets go of a file's preview. @param {File} file */
export function release(file) {
  URL.revokeObjectURL(previews.get(file) ?? "");
  previews.delete(file);
}
