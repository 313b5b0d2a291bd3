// Asks for a key.

import { ApiError, explain, signIn } from "./api.js";
import { problemBox } from "./dialogs.js";
import { form, h } from "./dom.js";
import { languagePicker } from "./shell.js";
import { t } from "./words.js";

/** @param {string} reason @param {() => unknown} enter @param {() => unknown} redraw */
export function signInView(reason, enter, redraw) {
  const input = h("input", {
    type: "password",
    required: true,
    autofocus: true,
    autocomplete: "current-password",
  });
  const problem = Object.assign(problemBox(), { textContent: reason });
  const refused = (/** @type {unknown} */ error) => {
    problem.textContent =
      error instanceof ApiError && error.status === 401 ? t("keyWrong") : explain(error);
  };
  const content = [
    h("h1", "row", h("img", { src: "page/icon.svg", alt: "", width: 36, height: 36 }), "Damda"),
    h("p", "faint", t("keyHint")),
    h("label", "field", t("key"), input),
    problem,
    h("div", "row", h("button", "primary grow", t("signIn")), languagePicker(redraw)),
  ];
  return h(
    "main",
    {},
    form(() => signIn(input.value.trim()).then(enter, refused), "sign-in stack", content),
  );
}
