// Builds elements. A string is always text, never markup.

const SVG = "http://www.w3.org/2000/svg";
const ICONS = {
  attach:
    "M19 11l-7.5 7.5a4.2 4.2 0 0 1-6-6L13.5 4.5a2.8 2.8 0 0 1 4 4L9.7 16.3a1.4 1.4 0 0 1-2-2L14.5 7.5",
  chart: "M5 20v-7M12 20V4M19 20V9",
  close: "M6 6l12 12M18 6L6 18",
  copy: "M9 9h11v11H9zM15 5V4H4v11h1",
  download: "M12 4v11M7 11l5 5 5-5M5 20h14",
  edit: "M4 20l1-5L16 4l4 4L9 19zM14 6l4 4",
  eye: "M2 12c5-9 15-9 20 0-5 9-15 9-20 0zM12 9.5a2.5 2.5 0 1 0 .01 0z",
  file: "M6 3h8l4 4v14H6zM14 3v4h4",
  history: "M5 12a7 7 0 1 0 2.5-5.4L5 9M5 4v5h5M12 8.5V12l2.5 1.5",
  image: "M4 5h16v14H4zM4 16l5-5 5 5 2-2 4 4M15.5 9h.01",
  leave: "M10 4H5v16h5M10 12h10M16 8l4 4-4 4",
  memory: "M7 4h10v16l-5-4-5 4z",
  menu: "M4 7h16M4 12h16M4 17h16",
  microphone: "M9 6a3 3 0 0 1 6 0v5a3 3 0 0 1-6 0zM5.5 11a6.5 6.5 0 0 0 13 0M12 17.5V21",
  plus: "M12 5v14M5 12h14",
  retry: "M19 13a7 7 0 1 1-2.5-6.4L19 9M19 4v5h-5",
  send: "M12 19V5M6 11l6-6 6 6",
  shield: "M12 3l7 3v6c0 4-3 7-7 9-4-2-7-5-7-9V6z",
  sound: "M4 10v4h4l5 4V6l-5 4zM16.5 9a4.5 4.5 0 0 1 0 6",
  stop: "M7 7h10v10H7z",
  table: "M4 5h16v14H4zM4 10h16M10 10v9",
  trash: "M4 7h16M9 7V4h6v3M6.5 7l1 13h9l1-13",
};

/** @typedef {keyof typeof ICONS} Icon */

/** @param {Child[]} children @returns {(Node | string)[]} */
function flat(children) {
  return children.flatMap((child) => (Array.isArray(child) ? flat(child) : child ? [child] : []));
}

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {Partial<HTMLElementTagNameMap[Tag]> | string} properties Or its classes alone.
 * @param {Child[]} children
 */
export function h(tag, properties = {}, ...children) {
  const element = document.createElement(tag);
  Object.assign(element, typeof properties === "string" ? { className: properties } : properties);
  element.append(...flat(children));
  return element;
}

/** @param {Element} element @param {Child[]} children */
export function fill(element, ...children) {
  element.replaceChildren(...flat(children));
}

/** @param {Icon} name */
export function icon(name) {
  const [svg, path] = [document.createElementNS(SVG, "svg"), document.createElementNS(SVG, "path")];
  svg.setAttribute("viewBox", "0 0 24 24");
  svg.setAttribute("class", "icon");
  svg.ariaHidden = "true";
  path.setAttribute("d", ICONS[name]);
  svg.append(path);
  return svg;
}

/** @param {Child} label @param {() => unknown} onclick @param {string} [className] */
export function button(label, onclick, className = "") {
  return h("button", { type: "button", className, onclick: () => void onclick() }, label);
}

/** @param {Icon} name @param {string} label @param {() => unknown} onclick @param {string} [className] */
export function iconButton(name, label, onclick, className = "quiet") {
  return Object.assign(button(icon(name), onclick, className), { ariaLabel: label, title: label });
}

/** @param {() => unknown} submit @param {string} className @param {Child[]} children */
export function form(submit, className, ...children) {
  const element = h("form", className, children);
  element.onsubmit = (event) => {
    event.preventDefault();
    submit();
  };
  return element;
}

/**
 * @param {string} label
 * @param {[value: string, text: string][]} options
 * @param {string} value
 * @param {(value: string) => unknown} change
 */
export function select(label, options, value, change) {
  const choices = options.map(([id, text]) =>
    h("option", { value: id, selected: id === value }, text),
  );
  const element = h(
    "select",
    { ariaLabel: label, onchange: () => void change(element.value) },
    choices,
  );
  return element;
}

/** @param {string} label @param {HTMLElement} control */
export function field(label, control) {
  return h("label", "field", label, control);
}

/** A box that the keyboard can scroll. @param {string} className @param {Child[]} children */
export function scroller(className, ...children) {
  return h("div", { className: `scrolls ${className}`, tabIndex: 0 }, children);
}

/** @param {string} title @param {Child[]} children */
export function section(title, ...children) {
  return h("section", "stack", h("h2", {}, title), children);
}

/** @param {string[]} heads @param {Child[][]} rows @param {number} [firstNumber] Columns from here on hold figures. */
export function table(heads, rows, firstNumber = Infinity) {
  /** @param {"th" | "td"} tag @param {Child[]} cells */
  const row = (tag, cells) =>
    h(
      "tr",
      {},
      cells.map((cell, at) => {
        const element = h(tag, at >= firstNumber ? "number" : "", cell && h("div", {}, cell));
        // On a narrow screen, each row is a list, and each cell needs its heading beside it.
        element.dataset.head = heads[at];
        return element;
      }),
    );
  const body = h(
    "tbody",
    {},
    rows.map((cells) => row("td", cells)),
  );
  return scroller("", h("table", "data", h("thead", {}, row("th", heads)), body));
}

/** Whether a key press sends. Safari ends a composition before its Enter, and marks that with 229. */
export function isSendKey(/** @type {KeyboardEvent} */ event) {
  const hasKeyboard = !matchMedia("(pointer: coarse)").matches;
  const isComposing = event.isComposing || event.keyCode === 229;
  return (
    event.key === "Enter" &&
    !isComposing &&
    !event.shiftKey &&
    (hasKeyboard || event.ctrlKey || event.metaKey)
  );
}
