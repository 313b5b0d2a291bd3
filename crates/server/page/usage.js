// The view of tokens and cost by day and model.

import { explain, get, session } from "./api.js";
import { chart, widthOf } from "./charts.js";
import { fill, h, section, select, table } from "./dom.js";
import { count, dollars } from "./format.js";
import { sheet } from "./shell.js";
import { t } from "./words.js";

const MAX_SERIES = 6;

/** @param {HTMLElement} main */
export function usageView(main) {
  const period = select(
    t("period"),
    ["7", "30", "90", "365"].map((days) => [days, t("days", days)]),
    "30",
    show,
  );
  const { content } = sheet(main, t("usage"), period);

  /** @param {string} days */
  async function show(days) {
    try {
      const usage = await get("api/usage/chart", { days, width: widthOf(content) });
      if (days === period.value)
        fill(content, usage.data.length ? report(usage) : h("p", "faint", t("noUsage")));
    } catch (error) {
      fill(content, h("p", "problem", explain(error)));
    }
  }

  show(period.value);
}

/** @param {UsageCharts} usage */
function report({ data, models, tokens_svg, cost_svg }) {
  const sum = (/** @type {"calls" | "total_tokens" | "cost_usd"} */ field) =>
    data.reduce((all, row) => all + (row[field] ?? 0), 0);
  const isPartial = data.some((row) => row.cost_usd === null);
  const cost = cost_svg
    ? dollars(sum("cost_usd")) + (isPartial ? ` + ${t("unknown")}` : "")
    : t("unknown");
  const totals = [
    [t("tokens"), count(sum("total_tokens"))],
    [t("calls"), count(sum("calls"))],
    [t("cost"), cost],
  ];
  const series =
    models.length > MAX_SERIES ? [...models.slice(0, MAX_SERIES - 1), t("otherModels")] : models;
  // Only the administrator sees several people.
  const named = (/** @type {string} */ person) => (session.key ? [] : [person]);
  const heads = [t("day"), ...named(t("person")), t("model"), t("calls"), t("tokens"), t("cost")];
  const rows = data
    .toReversed()
    .map((row) => [
      h("span", "clip", row.day),
      ...named(row.person),
      row.model,
      count(row.calls),
      count(row.total_tokens),
      dollars(row.cost_usd),
    ]);
  return [
    h(
      "dl",
      "totals",
      totals.map(([name, value]) => h("div", "card", h("dt", "faint", name), h("dd", {}, value))),
    ),
    section(t("tokensByDay"), chart(tokens_svg, t("tokensByDay"), series)),
    section(
      t("costByDay"),
      cost_svg ? chart(cost_svg, t("costByDay"), series) : h("p", "faint", t("noPrices")),
    ),
    section(t("figures"), table(heads, rows, heads.length - 3)),
  ];
}
