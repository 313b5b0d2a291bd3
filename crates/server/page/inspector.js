// The panel that shows what the model saw in one turn.

import { conversationPath, explain, get } from "./api.js";
import { chart, legend, shares, widthOf } from "./charts.js";
import { fill, h, iconButton, scroller } from "./dom.js";
import { count, date, dollars, duration } from "./format.js";
import { showMedia } from "./media.js";
import { chosenPassages, notes, ownFiles } from "./seen-files.js";
import { chatLink } from "./sidebar.js";
import { t } from "./words.js";

const PARTS = /** @type {const} */ (["new", "recent", "recall", "summary", "system"]);
const STAGES = /** @type {const} */ (["media", "context", "model", "total"]);

export function closeInspector() {
  document.querySelector(".inspector")?.remove();
}

/** @param {HTMLElement} main @param {string} conversation @param {Message} reply */
export async function inspect(main, conversation, reply) {
  const body = scroller("body stack", h("p", "faint", t("loading")));
  const panel = h("dialog", {
    className: "inspector",
    ariaLabel: t("inspector"),
    onclose: () => panel.remove(),
  });
  panel.append(
    h(
      "div",
      "bar row",
      h("h2", "grow", t("inspector")),
      iconButton("close", t("close"), () => panel.close()),
    ),
    body,
  );
  panel.onkeydown = ({ key }) => {
    if (key === "Escape") panel.close();
  };
  closeInspector();
  main.append(panel);
  // With room beside it, the conversation stays usable.
  if (matchMedia("(min-width: 1100px)").matches) panel.show();
  else panel.showModal();
  try {
    const path = conversationPath(conversation);
    const [seen, turns] = await Promise.all([
      get(`${path}/messages/${encodeURIComponent(reply.id)}/inspection`),
      get(`${path}/chart`, { width: widthOf(body) - 32 }),
    ]);
    fill(
      body,
      attachments(seen),
      prompt(seen.report),
      remembered(seen),
      costs(seen.report, reply),
      byTurn(turns),
    );
  } catch (error) {
    fill(body, h("p", { className: "problem", role: "alert" }, explain(error)));
  }
}

/** @param {string} title @param {Child[]} children */
function part(title, ...children) {
  return h("section", "stack", h("h3", {}, title), children);
}

/** @param {Inspection} seen */
function attachments(seen) {
  const [own, passages, { resent, report }] = [ownFiles(seen), chosenPassages(seen), seen];
  return [
    own.length > 0 && part(t("attachments"), own),
    passages.length > 0 && part(t("passages"), passages),
    resent.length > 0 && part(t("sentAgain"), h("div", "files row wrap", resent.map(showMedia))),
    report.notes.length > 0 && part(t("leftOut"), notes(report.notes)),
  ];
}

/** @param {TurnReport} report */
function prompt({ tokens }) {
  const amounts = PARTS.map((name) => tokens[name]);
  return part(
    t("prompt", count(amounts.reduce((sum, amount) => sum + amount))),
    shares(amounts),
    legend(PARTS.map((name) => `${t(`tokens_${name}`)} ${count(tokens[name])}`)),
    tokens.saved > 0 && h("p", "faint", t("saved", count(tokens.saved))),
  );
}

/** @param {Inspection} seen */
function remembered({ report, summary, recalled }) {
  const excerpts = report.recalled.map(({ conversation, id }, at) => {
    const found = recalled[at];
    if (found === null) return h("li", "card faint", t("deletedSource"));
    const source = found
      ? `${date(found.created_at)} · ${found.title || t("untitled")}`
      : conversation;
    const link = h(
      "a",
      { className: "clip", href: chatLink(found?.conversation ?? conversation, id) },
      source,
    );
    return h("li", "card stack", found && h("p", {}, found.text), h("p", "faint row", link));
  });
  return [
    summary && part(t("summaryOf", count(report.summarized)), scroller("words", summary)),
    excerpts.length > 0 && part(t("tokens_recall"), h("ul", "plain stack", excerpts)),
  ];
}

/** @param {TurnReport} report @param {Message} reply */
function costs({ timings_ms, cost_usd }, { usage, model }) {
  const facts = [
    [t("model"), model],
    ...STAGES.map((stage) => [
      t(`time_${stage}`),
      stage in timings_ms && duration(timings_ms[stage]),
    ]),
    [
      t("readAndWritten"),
      usage && `${count(usage.prompt_tokens)} + ${count(usage.completion_tokens)}`,
    ],
    [t("cached"), usage?.cached_tokens ? count(usage.cached_tokens) : null],
    [t("cost"), dollars(cost_usd)],
  ];
  return part(
    t("timeAndCost"),
    h(
      "dl",
      "facts",
      facts.map(([name, value]) => value && [h("dt", {}, name), h("dd", {}, value)]),
    ),
  );
}

/** @param {{sent: number[], resent: number[], svg: string}} turns */
function byTurn({ sent, resent, svg }) {
  const [ours, theirs] = [sent, resent].map((each) =>
    count(each.reduce((sum, tokens) => sum + tokens, 0)),
  );
  const words = t("byTurnText", count(sent.length), ours, theirs);
  return (
    sent.length > 1 &&
    part(t("byTurn"), chart(svg, t("byTurn"), [t("sent"), t("resent")]), h("p", "faint", words))
  );
}
