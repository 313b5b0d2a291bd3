// The box for an extraction's schema. What a person types is kept apart from the examples.

import { problemBox } from "./dialogs.js";
import { h, select } from "./dom.js";
import { schemaProblem } from "./schema-check.js";
import { SCHEMAS } from "./schemas.js";
import { keepValue, keptValue } from "./stash.js";
import { t } from "./words.js";

/** @typedef {keyof typeof SCHEMAS | "own"} Choice */

/** @param {Choice} choice @returns {string} */
function textOf(choice) {
  return choice === "own" ? (keptValue("own schema") ?? "") : SCHEMAS[choice];
}

/** @param {() => unknown} changed */
export function schemaEditor(changed) {
  const choices = /** @type {Choice[]} */ ([...Object.keys(SCHEMAS), "own"]);
  const chosen = keptValue("schema choice") ?? "receipt";
  const problem = problemBox();
  const input = h("textarea", {
    className: "schema mono",
    value: textOf(chosen),
    ariaLabel: t("schema"),
    spellcheck: false,
  });
  const example = select(
    t("example"),
    choices.map((name) => [name, t(name)]),
    chosen,
    (name) => {
      input.value = textOf(/** @type {Choice} */ (name));
      problem.textContent = "";
      keepValue("schema choice", name);
      changed();
    },
  );
  const check = () => !(problem.textContent = schemaProblem(input.value));
  input.oninput = () => {
    example.value = "own";
    keepValue("schema choice", "own");
    keepValue("own schema", input.value);
    // Half a schema is no fault while it is being typed.
    if (problem.textContent) check();
    changed();
  };
  input.onchange = check;
  return {
    elements: [example, input, problem],
    text: () => input.value.trim(),
    /** Whether it can be used. If not, the editor says why. */
    check,
    /** @param {boolean} isLocked */
    lock(isLocked) {
      input.readOnly = example.disabled = isLocked;
    },
  };
}
