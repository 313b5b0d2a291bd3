// One key's end users, for the administrator to export or erase.

import { address, explain, get, request } from "./api.js";
import { confirmed, problemBox, showDialog } from "./dialogs.js";
import { button, fill, h, table } from "./dom.js";
import { download } from "./files.js";
import { bytes, count, date } from "./format.js";
import { t } from "./words.js";

/** @param {string} key @param {Spent[]} today The key's. @param {(rows: Spent[]) => Child} describeUse */
export function showEndUsers(key, today, describeUse) {
  /** @type {List<EndUser>} */
  let users = { data: [], next: null };
  const [list, problem] = [h("div", "stack", h("p", "faint", t("loading"))), problemBox()];
  const tell = (/** @type {unknown} */ error) => (problem.textContent = explain(error));
  const path = (/** @type {string} */ user) => `api/users/${encodeURIComponent(user)}`;

  /** @param {string} user */
  async function save(user) {
    const response = await request("GET", address(`${path(user)}/export`, { key }));
    download(`${user}.jsonl`, await response.blob());
  }

  /** @param {string} user */
  async function erase(user) {
    if (!(await confirmed(t("erase"), t("eraseWarning", user)))) return;
    await request("DELETE", address(path(user), { key }));
    users.data = users.data.filter((other) => other.user !== user);
    draw();
  }

  function draw() {
    const lines = users.data.map(({ user, updated_at, conversations, bytes: size }) => [
      [user, updated_at && h("p", "faint", date(updated_at))],
      `${count(conversations)} · ${bytes(size)}`,
      describeUse(today.filter(({ person }) => person === `${key}/${user}`)),
      h(
        "div",
        "row wrap",
        button(t("export"), () => save(user).catch(tell)),
        button(t("erase"), () => erase(user).catch(tell)),
      ),
    ]);
    const heads = [t("name"), t("conversations"), t("today"), t("action")];
    const more = users.next && button(t("more"), () => load().catch(tell));
    fill(list, lines.length ? table(heads, lines) : h("p", "faint", t("noEndUsers")), more);
  }

  async function load() {
    /** @type {List<EndUser>} */
    const page = await get("api/users", { key, after: users.next });
    users = { data: [...users.data, ...page.data], next: page.next };
    draw();
  }

  showDialog(`${key} · ${t("endUsers")}`, problem, list);
  load().catch(tell);
}
