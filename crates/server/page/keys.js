// The administrator's keys, with their limits and what they have used today.

import { call, explain, get } from "./api.js";
import { confirmed, savingForm, showDialog, toast } from "./dialogs.js";
import { button, field, fill, form, h, table } from "./dom.js";
import { showEndUsers } from "./end-users.js";
import { count, date, dollars } from "./format.js";
import { copyButton } from "./markdown.js";
import { t } from "./words.js";

const LIMITS = /** @type {const} */ (["requests_per_minute", "daily_tokens", "daily_cost_usd"]);

/** @param {string} name */
function keyPath(name) {
  return `api/admin/keys/${encodeURIComponent(name)}`;
}

/** @param {Limits} limits */
function describe(limits) {
  const each = LIMITS.flatMap((name) => {
    const limit = limits[name];
    return limit === null
      ? []
      : [t(`of_${name}`, name === "daily_cost_usd" ? dollars(limit) : count(limit))];
  });
  return each.join(", ");
}

/** @param {string} title @param {Limits} limits */
function limitFields(title, limits) {
  const inputs = LIMITS.map((name) => {
    const [min, step] = name === "daily_cost_usd" ? ["0", "any"] : ["1", "1"];
    return h("input", { type: "number", min, step, value: String(limits[name] ?? "") });
  });
  return {
    element: h(
      "fieldset",
      "stack",
      h("legend", {}, title),
      LIMITS.map((name, at) => field(t(name), inputs[at])),
    ),
    read: () =>
      Object.fromEntries(
        LIMITS.map((name, at) => [name, inputs[at].value ? inputs[at].valueAsNumber : null]),
      ),
  };
}

/** @param {Key} key @param {() => unknown} reload */
function editLimits(key, reload) {
  const [whole, each] = [
    limitFields(t("wholeKey"), key.limits),
    limitFields(t("eachUser"), key.user_limits),
  ];
  const save = () =>
    call("PATCH", keyPath(key.name), { limits: whole.read(), user_limits: each.read() }).then(
      reload,
    );
  const fields = [
    h("div", "columns", whole.element, each.element),
    h("p", "faint", t("limitsHint")),
  ];
  const dialog = showDialog(
    `${key.name} · ${t("limits")}`,
    savingForm(save, () => dialog, fields),
  );
}

/** @param {Key} key @param {() => unknown} reload */
async function revoke({ name }, reload) {
  if (!(await confirmed(t("revoke"), t("revokeWarning", name)))) return;
  await call("DELETE", keyPath(name)).catch(toast);
  reload();
}

/** @param {Spent[]} rows */
function used(rows) {
  const tokens = rows.reduce((sum, row) => sum + row.total_tokens, 0);
  const priced = rows.filter((row) => row.cost_usd !== null);
  const cost = dollars(priced.reduce((sum, row) => sum + (row.cost_usd ?? 0), 0));
  const unknown = priced.length < rows.length ? ` + ${t("unknown")}` : "";
  return [
    h("p", {}, t("tokenCount", count(tokens))),
    priced.length > 0 && h("p", "faint", cost + unknown),
  ];
}

/** @param {Key[]} keys @param {Spent[]} today @param {() => unknown} reload */
function keyTable(keys, today, reload) {
  const lines = keys.map((key) => {
    const [whole, each] = [describe(key.limits), describe(key.user_limits)];
    const own = today.filter(
      ({ person }) => person === key.name || person.startsWith(`${key.name}/`),
    );
    const actions = [
      button(t("endUsers"), () => showEndUsers(key.name, own, used)),
      key.revoked_at
        ? h("span", "faint", t("revoked"))
        : [
            button(t("limits"), () => editLimits(key, reload)),
            button(t("revoke"), () => revoke(key, reload)),
          ],
    ];
    return [
      [key.name, h("p", "faint", date(key.created_at))],
      [
        h("p", whole ? "" : "faint", whole || t("usualLimits")),
        each && h("p", "faint", `${t("eachUser")}: ${each}`),
      ],
      used(own),
      h("div", "row wrap", actions),
    ];
  });
  return keys.length > 0 && table([t("name"), t("limits"), t("today"), t("action")], lines);
}

/** @param {() => unknown} reload */
function keyMaker(reload) {
  const name = h("input", {
    className: "grow",
    required: true,
    ariaLabel: t("newKeyName"),
    placeholder: t("newKeyName"),
  });
  const made = h("div", { role: "status" });
  async function create() {
    const { key } = await call("POST", "api/admin/keys", { name: name.value });
    name.value = "";
    fill(
      made,
      h(
        "div",
        "card stack",
        h("p", "faint", t("keepKey")),
        h("div", "row", h("code", "grow", key), copyButton(key)),
      ),
    );
    reload();
  }
  return [
    form(() => create().catch(toast), "row", name, h("button", "primary", t("createKey"))),
    made,
  ];
}

export function keys() {
  const element = h("div", "stack");
  /** @returns {Promise<void>} */
  const reload = () =>
    Promise.all([get("api/admin/keys"), get("api/usage", { days: 1 })]).then(
      ([listed, today]) => fill(element, keyTable(listed.data, today.data, reload)),
      (error) => fill(element, h("p", "problem", explain(error))),
    );
  reload();
  return [element, keyMaker(reload)];
}
