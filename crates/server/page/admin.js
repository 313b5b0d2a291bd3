// The administrator's view: channels, pairing codes, keys and the doctor's checks.

import { call, explain, get } from "./api.js";
import { confirmed, toast } from "./dialogs.js";
import { button, fill, form, h, section, table } from "./dom.js";
import { date } from "./format.js";
import { copyButton } from "./message.js";
import { sheet } from "./shell.js";
import { t } from "./words.js";

/** @param {ChannelRow["state"] | "ok" | "unavailable" | "failed"} name */
function state(name) {
  return h("span", `state ${name}`, t(`state_${name}`));
}

/** A list that loads itself. @template Row @param {string} name @param {(rows: Row[], reload: () => unknown) => Child} show */
function listing(name, show) {
  const element = h("div", "stack");
  /** @returns {Promise<void>} */
  const reload = () =>
    get(`api/admin/${name}`).then(
      ({ data }) => fill(element, show(data, reload)),
      (error) => fill(element, h("p", "problem", explain(error))),
    );
  reload();
  return { element, reload };
}

/** @param {ChannelRow[]} rows */
function channels(rows) {
  if (!rows.length) return h("p", "faint", t("noChannels"));
  const failed = rows.flatMap(({ name, failed }) =>
    failed.map(({ chat, cause }) => [name, chat, cause]),
  );
  return [
    table(
      [t("name"), t("state"), t("detail")],
      rows.map((row) => [row.name, state(row.state), row.detail]),
    ),
    failed.length > 0 && [
      h("h3", {}, t("failedReplies")),
      table([t("name"), t("chat"), t("detail")], failed),
    ],
  ];
}

/** @param {{account: string, name: string, code: string}[]} rows @param {() => unknown} reload */
function pairings(rows, reload) {
  if (!rows.length) return h("p", "faint", t("noPairings"));
  const approve = (/** @type {string} */ code) =>
    call("POST", `api/admin/pairings/${code}`).catch(toast).then(reload);
  const lines = rows.map(({ account, name, code }) => [
    [name, h("p", "faint", account)],
    h("code", {}, code),
    button(t("approve"), () => approve(code)),
  ]);
  return table([t("account"), t("code"), t("action")], lines);
}

/** @param {{name: string, created_at: string, revoked_at: string | null}[]} rows @param {() => unknown} reload */
function keys(rows, reload) {
  /** @param {string} name */
  async function revoke(name) {
    if (!(await confirmed(t("revoke"), t("revokeWarning", name)))) return;
    await call("DELETE", `api/admin/keys/${encodeURIComponent(name)}`).catch(toast);
    reload();
  }
  const lines = rows.map(({ name, created_at, revoked_at }) => [
    name,
    date(created_at),
    revoked_at ? h("span", "faint", t("revoked")) : button(t("revoke"), () => revoke(name)),
  ]);
  return rows.length > 0 && table([t("name"), t("created"), t("action")], lines);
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

function checks() {
  const [output, start] = [h("div", { role: "status" }), button(t("runChecks"), run)];
  async function run() {
    start.disabled = true;
    fill(output, h("p", "faint", t("loading")));
    try {
      /** @type {List<{check: string, state: "ok" | "unavailable" | "failed", detail: string}>} */
      const { data } = await call("POST", "api/admin/checks");
      fill(
        output,
        table(
          [t("name"), t("state"), t("detail")],
          data.map((row) => [row.check, state(row.state), row.detail]),
        ),
      );
    } catch (error) {
      fill(output, h("p", "problem", explain(error)));
    }
    start.disabled = false;
  }
  return [h("div", "row wrap", start, h("span", "faint", t("checksHint"))), output];
}

/** @param {HTMLElement} main */
export function adminView(main) {
  const keyList = listing("keys", keys);
  fill(
    sheet(main, t("admin")).content,
    section(t("channels"), listing("channels", channels).element),
    section(t("pairings"), listing("pairings", pairings).element),
    section(t("keys"), keyList.element, keyMaker(keyList.reload)),
    section(t("checks"), checks()),
  );
}
