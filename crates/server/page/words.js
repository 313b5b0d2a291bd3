// The page's own words, in the chosen language.

import koreanErrors from "./errors-ko.js";
import english from "./words-en.js";
import korean from "./words-ko.js";

/** @type {"en" | "ko"} */
export let language = "en";

/** A choice made here comes first, and then Korean if the browser or the server asks for it. */
export function chooseLanguage(/** @type {string} */ configured = "en") {
  const usual = navigator.language.startsWith("ko") ? "ko" : configured;
  language = (localStorage.getItem("language") ?? usual) === "ko" ? "ko" : "en";
  document.documentElement.lang = language;
}

/** @param {keyof typeof english} name @param {string[]} values They fill `{0}`, `{1}` and so on. */
export function t(name, ...values) {
  return (language === "ko" ? korean : english)[name].replace(/\{(\d)\}/g, (_, at) => values[at]);
}

/** The server writes English, which follows a translation for its particulars. @param {string} code @param {string} message */
export function translateError(code, message) {
  return language === "ko" ? `${koreanErrors[code] ?? koreanErrors.other} (${message})` : message;
}
