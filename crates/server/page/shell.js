// The frame around the views: the sidebar, a view's bar, and the choices that they share.

import { get, session, signOut } from "./api.js";
import { toast } from "./dialogs.js";
import { button, fill, h, icon, iconButton, scroller, select } from "./dom.js";
import { conversationList } from "./sidebar.js";
import { language, t } from "./words.js";

/** @type {Promise<{data: {id: string}[]}> | null} */
let models = null;

export function applyTheme() {
  document.documentElement.dataset.theme = localStorage.getItem("theme") ?? "system";
}

/** @param {string | null} title */
export function setTitle(title) {
  document.title = title ? `${title} · Damda` : "Damda";
}

/** On a narrow screen, the sidebar lies over the view. @param {boolean} isOpen */
export function showMenu(isOpen) {
  const [main, wasOpen] = [
    document.querySelector("main"),
    document.body.classList.contains("has-menu"),
  ];
  document.body.classList.toggle("has-menu", isOpen);
  if (main) main.inert = isOpen;
  /** @type {HTMLElement | null} */
  const next = document.querySelector(isOpen ? ".sidebar .narrow-only" : "main .narrow-only");
  if (isOpen !== wasOpen) next?.focus();
}

/** @param {Child[]} children */
export function bar(...children) {
  return h(
    "div",
    "bar row",
    iconButton("menu", t("menu"), () => showMenu(true), "quiet narrow-only"),
    children,
  );
}

/** A view that is a page of sections. @param {HTMLElement} main @param {string} title @param {Child} [tools] */
export function sheet(main, title, tools) {
  const content = h("div", "stack");
  const view = h(
    "div",
    "view",
    bar(h("h1", "grow clip", title), tools),
    scroller("sheet", content),
  );
  fill(main, view);
  setTitle(title);
  return { view, content };
}

/** The empty value leaves the choice to the server. */
export function modelPicker() {
  const chosen = localStorage.getItem("model") ?? "";
  const picker = select(t("model"), [[chosen, chosen || t("model")]], chosen, (id) =>
    localStorage.setItem("model", id),
  );
  picker.className = "model";
  models ??= /** @type {NonNullable<typeof models>} */ (get("v1/models"));
  models.then(
    ({ data }) =>
      fill(
        picker,
        data.map(({ id }, at) => h("option", { value: at ? id : "", selected: id === chosen }, id)),
      ),
    () => (models = null),
  );
  return picker;
}

/** @param {() => unknown} redraw */
export function languagePicker(redraw) {
  return select(
    t("language"),
    [
      ["en", "English"],
      ["ko", "한국어"],
    ],
    language,
    (chosen) => {
      localStorage.setItem("language", chosen);
      redraw();
    },
  );
}

/** @param {() => unknown} redraw */
export function shell(redraw) {
  const [main, conversations] = [h("main", { tabIndex: -1 }), conversationList()];
  /** @param {"memory" | "usage" | "extract" | "admin"} name @param {import("./dom.js").Icon} picture */
  const place = (name, picture) =>
    h("a", { className: "item", href: `#/${name}` }, icon(picture), t(name));
  const themes = /** @type {const} */ (["system", "light", "dark"]);
  const theme = select(
    t("theme"),
    themes.map((name) => [name, t(name)]),
    localStorage.getItem("theme") ?? "",
    (chosen) => {
      localStorage.setItem("theme", chosen);
      applyTheme();
    },
  );
  const close = iconButton("close", t("close"), () => showMenu(false), "quiet narrow-only");
  const newChat = h("a", { className: "button", href: "#/" }, icon("plus"), t("newChat"));
  const sidebar = h("aside", { className: "sidebar", ariaLabel: t("menu") }, [
    h(
      "div",
      "brand row",
      h("img", { src: "page/icon.svg", alt: "", width: 24, height: 24 }),
      h("span", "grow", "Damda"),
      close,
    ),
    newChat,
    conversations.elements,
    h(
      "nav",
      { className: "places", ariaLabel: t("menu") },
      place("memory", "memory"),
      place("extract", "table"),
      place("usage", "chart"),
      !session.key && place("admin", "shield"),
    ),
    h(
      "div",
      "row",
      languagePicker(redraw),
      theme,
      h("span", "grow"),
      iconButton("leave", t("signOut"), () => signOut().catch(toast)),
    ),
  ]);
  sidebar.onclick = ({ target }) => {
    if (target instanceof Element && target.closest("a")) showMenu(false);
  };
  sidebar.onkeydown = ({ key }) => {
    if (key === "Escape") showMenu(false);
  };
  const scrim = h("div", { className: "scrim", onclick: () => showMenu(false) });
  sidebar.prepend(button(t("skip"), () => main.focus(), "skip"));
  return { elements: [sidebar, scrim, main], main, refresh: conversations.refresh };
}
