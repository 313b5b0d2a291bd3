// The list of conversations, and the search among them.

import { explain, get } from "./api.js";
import { button, fill, h } from "./dom.js";
import { t } from "./words.js";

const PAGE = 50;
const SEARCH_AFTER_MILLIS = 250;

/** @param {string} conversation @param {string} [message] */
export function chatLink(conversation, message) {
  return [
    "#/chat",
    ...[conversation, message].flatMap((id) => (id ? [encodeURIComponent(id)] : [])),
  ].join("/");
}

/** Marks the links to the view that is open. */
export function markCurrent() {
  const here = location.hash.split("/").slice(0, 3).join("/");
  for (const link of /** @type {NodeListOf<HTMLAnchorElement>} */ (
    document.querySelectorAll("a.item")
  )) {
    link.ariaCurrent = link.hash === here ? "page" : null;
  }
}

export function conversationList() {
  /** @type {List<Conversation>} */
  let known = { data: [], next: null };
  // Of several requests, only the latest is shown.
  let [latest, timer] = [0, 0];
  const list = h("nav", { className: "list", ariaLabel: t("conversations") });
  const search = h("input", { type: "search", ariaLabel: t("search"), placeholder: t("search") });
  search.oninput = () => {
    clearTimeout(timer);
    timer = setTimeout(refresh, SEARCH_AFTER_MILLIS);
  };

  /** @param {Conversation[]} conversations */
  function links(conversations) {
    const link = (/** @type {Conversation} */ { id, title, name }) =>
      h(
        "a",
        { className: "item", href: chatLink(id) },
        h("span", "clip", title || name || t("untitled")),
      );
    return (
      conversations.length > 0 &&
      h(
        "ul",
        "plain",
        conversations.map((one) => h("li", {}, link(one))),
      )
    );
  }

  /** @param {string} query @returns {Promise<Child>} */
  async function found(query) {
    const { data } = /** @type {{data: Match[]}} */ (
      await get("api/memory/search", { q: query, limit: 20 })
    );
    const titled = links(
      known.data.filter(({ title }) => title.toLowerCase().includes(query.toLowerCase())),
    );
    const matches = data.map(({ conversation, id, text }) =>
      h(
        "li",
        {},
        h("a", { className: "item", href: chatLink(conversation, id) }, h("span", "excerpt", text)),
      ),
    );
    if (!matches.length) return titled || h("p", "faint", t("nothingFound"));
    return [titled, h("h2", {}, t("inMessages")), h("ul", "plain", matches)];
  }

  /** @param {string | null} after @returns {Promise<Child>} */
  async function listed(after) {
    const limit = after ? PAGE : Math.min(Math.max(known.data.length, PAGE), 1000);
    const page = /** @type {List<Conversation>} */ (
      await get("api/conversations", { limit, after })
    );
    known = { data: [...(after ? known.data : []), ...page.data], next: page.next };
    const more = page.next && button(t("more"), () => refresh(page.next), "quiet");
    return [links(known.data) || h("p", "faint", t("noConversations")), more];
  }

  /** @param {string | null} [after] */
  async function refresh(after = null) {
    const [mine, query] = [++latest, search.value.trim()];
    const content = await (query ? found(query) : listed(after)).catch((error) =>
      h("p", "problem", explain(error)),
    );
    if (mine !== latest) return;
    fill(list, content);
    markCurrent();
  }

  return { elements: [search, list], refresh };
}
