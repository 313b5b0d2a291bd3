// The administrator's view: channels, pairing codes, keys and the doctor's checks.

import { call, explain, get } from "./api.js";
import { toast } from "./dialogs.js";
import { button, fill, h, section, table } from "./dom.js";
import { keys } from "./keys.js";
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
  return element;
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
  fill(
    sheet(main, t("admin")).content,
    section(t("channels"), listing("channels", channels)),
    section(t("pairings"), listing("pairings", pairings)),
    section(t("keys"), keys()),
    section(t("checks"), checks()),
  );
}
