// The list of conversations, and the search among them.

import { explain, get } from "./api.js";
import { button, fill, h } from "./dom.js";
import { readSending } from "./drafts.js";
import { highlighted, showMatches } from "./matches.js";
import { runningTurns } from "./turn.js";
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

/** @param {Conversation[]} conversations @param {string} query */
function links(conversations, query) {
  const shown = conversations.filter(
    ({ id, title, name, messages }) =>
      title || name || messages || runningTurns.has(id) || readSending(id),
  );
  const link = (/** @type {Conversation} */ { id, title, name, messages }) => {
    const words = title || name || t(messages ? "untitled" : "newChat");
    return h(
      "a",
      { className: "item", href: chatLink(id) },
      h("span", "clip", query ? highlighted(words, query) : words),
    );
  };
  return (
    shown.length > 0 &&
    h(
      "ul",
      "plain",
      shown.map((one) => h("li", {}, link(one))),
    )
  );
}

/** @param {unknown} error */
function problem(error) {
  return h("p", "problem", explain(error));
}

/** @param {string} query @returns {Promise<Child>} */
async function inMessages(query) {
  /** @type {{data: Match[]}} */
  const { data } = await get("api/memory/search", { q: query, limit: 20 });
  return (
    data.length > 0 &&
    showMatches(data, query, ({ conversation, id }) => chatLink(conversation, id))
  );
}

export function conversationList() {
  /** The conversations on show, and what they were searched by. */
  let known = { data: /** @type {Conversation[]} */ ([]), query: "" };
  // Of several requests, only the latest is shown.
  let [latest, timer] = [0, 0];
  const list = h("nav", { className: "list", ariaLabel: t("conversations") });
  const search = h("input", { type: "search", ariaLabel: t("search"), placeholder: t("search") });
  search.oninput = () => {
    clearTimeout(timer);
    timer = setTimeout(refresh, SEARCH_AFTER_MILLIS);
  };

  /** @param {string | null} [after] */
  async function refresh(after = null) {
    const [mine, query] = [++latest, search.value.trim()];
    const before = query === known.query ? known.data : [];
    const limit = after ? PAGE : Math.min(Math.max(before.length, PAGE), 1000);
    try {
      /** @type {[List<Conversation>, Child]} */
      const [page, matches] = await Promise.all([
        get("api/conversations", { limit, after, q: query || null }),
        query && inMessages(query).catch(problem),
      ]);
      if (mine !== latest) return;
      known = { data: [...(after ? before : []), ...page.data], query };
      const titles = links(known.data, query);
      const more = page.next && button(t("more"), () => refresh(page.next), "quiet");
      const none =
        !titles && !matches && h("p", "faint", t(query ? "nothingFound" : "noConversations"));
      const focused = list.querySelector("a:focus")?.getAttribute("href");
      fill(list, titles, more, matches, none);
      [...list.querySelectorAll("a")]
        .find((link) => link.getAttribute("href") === focused)
        ?.focus();
      markCurrent();
    } catch (error) {
      if (mine === latest) fill(list, problem(error));
    }
  }

  return { elements: [search, list], refresh };
}
