// The view of what is remembered about the person.

import { explain, get } from "./api.js";
import { confirmed, problemBox, savingForm, showDialog, toast } from "./dialogs.js";
import { field, fill, form, h, iconButton, section } from "./dom.js";
import { FACTS, addFact, forgetFact, rewordFact } from "./facts.js";
import { acceptFiles } from "./files.js";
import { date } from "./format.js";
import { importer } from "./import.js";
import { sheet } from "./shell.js";
import { chatLink } from "./sidebar.js";
import { t } from "./words.js";

/** The conversation in which the server keeps the facts that are added by hand. */
const BY_HAND = "remembered";

/** @param {Fact} fact @param {() => unknown} reload */
function row(fact, reload) {
  function edit() {
    const input = h("textarea", { value: fact.text, rows: 3, required: true });
    const save = () => rewordFact(fact, input.value.trim()).finally(reload);
    const hint = h("p", "faint", t("forgetEffect"));
    const dialog = showDialog(
      t("edit"),
      savingForm(save, () => dialog, field(t("fact"), input), hint),
    );
    input.focus();
  }
  async function forget() {
    if (!(await confirmed(t("forget"), `${t("forgetWarning", fact.text)} ${t("forgetEffect")}`)))
      return;
    await forgetFact(fact).catch(toast);
    reload();
  }
  const link = h(
    "a",
    { href: chatLink(fact.conversation, fact.message) },
    fact.title || t("untitled"),
  );
  const source = [
    fact.state !== "current" && [h("span", "warn", t(`fact_${fact.state}`)), " · "],
    fact.speaker && `${fact.speaker} · `,
    `${date(fact.created_at)} · `,
    fact.conversation === BY_HAND ? t("byHand") : link,
  ];
  return h(
    "li",
    "card row",
    h("div", "grow", h("p", "fact", fact.text), h("p", "faint", source)),
    iconButton("edit", t("editFact", fact.text), edit),
    iconButton("trash", t("forgetFact", fact.text), forget),
  );
}

/** @param {HTMLElement} main @param {AbortSignal} signal */
export function memoryView(main, signal) {
  const [list, problem] = [h("ul", "plain stack"), problemBox()];
  const input = h("input", {
    className: "grow",
    required: true,
    ariaLabel: t("newFact"),
    placeholder: t("newFact"),
  });
  const tell = (/** @type {unknown} */ error) => (problem.textContent = explain(error));

  async function load() {
    /** @type {List<Fact>} */
    const { data } = await get(FACTS);
    const isReplaced = (/** @type {Fact} */ { state }) => Number(state === "replaced");
    const facts = data.reverse().sort((one, other) => isReplaced(one) - isReplaced(other));
    fill(
      list,
      facts.length ? facts.map((fact) => row(fact, reload)) : h("li", "faint", t("noFacts")),
    );
  }
  const reload = () => load().catch(tell);

  async function add() {
    await addFact(input.value);
    input.value = problem.textContent = "";
    await load();
  }

  const { view, content } = sheet(main, t("memory"));
  const adding = form(() => add().catch(tell), "row", input, h("button", "primary", t("remember")));
  const imports = importer(signal, reload);
  fill(
    content,
    section(t("facts"), h("p", "faint", t("factsHint")), adding, problem, list),
    section(t("import"), imports.elements),
  );
  acceptFiles(view, imports.take);
  reload();
}
