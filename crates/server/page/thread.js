// A conversation's messages. Only a page of them is loaded at a time, however long it is.

import { conversationPath, get } from "./api.js";
import { toast } from "./dialogs.js";
import { button, h } from "./dom.js";
import { question, reply } from "./message.js";
import { t } from "./words.js";

const PAGE = 40;
/** Within this many pixels of the end, the view follows new text. */
const NEAR_END = 80;

/** @param {() => string} conversation @param {import("./message.js").Actions} actions */
export function thread(conversation, actions) {
  /** @type {Message[]} */
  let messages = [];
  /** Each element with what it was made for, so that one that stays the same keeps playing or being edited. */
  let shown = /** @type {Map<string, HTMLElement>} */ (new Map());
  /** @type {HTMLElement[]} */
  let running = [];
  /** Later messages are the running turn's own, or are being replaced by it. */
  let lastSeq = Infinity;
  let hasLoaded = !conversation();
  let [isFollowing, lastTop] = [true, 0];
  const list = h("div", "messages");
  const earlier = button(t("earlier"), () => showEarlier().catch(toast), "more");
  const later = button(t("later"), () => showLater().catch(toast), "more");
  const welcome = h(
    "div",
    "welcome stack",
    h("h2", {}, t("welcome")),
    h("p", "faint", t("welcomeHint")),
  );
  const element = h(
    "section",
    { className: "thread", tabIndex: 0, ariaLabel: t("messages") },
    welcome,
    earlier,
    list,
    later,
  );
  earlier.hidden = later.hidden = true;
  welcome.hidden = Boolean(conversation());

  /** @param {Record<string, string>} query @returns {Promise<List<Message>>} */
  function load(query) {
    const usual = { limit: PAGE, html: "true", turns: "true", status: "active,summarized,failed" };
    return get(`${conversationPath(conversation())}/messages`, { ...usual, ...query });
  }

  function draw() {
    const said = messages.filter(
      ({ role, seq }) => (role === "user" || role === "assistant") && seq <= lastSeq,
    );
    const entries = said.map((message, at) => {
      const isLast = at === said.length - 1 && later.hidden && !running.length;
      const isLatest =
        later.hidden === true && !said.slice(at + 1).some(({ role }) => role === "user");
      const isUnanswered = message.interrupted && said[at + 1]?.role !== "assistant";
      const isStopped = isLast || isUnanswered || message.status === "failed";
      const name = `${message.id} ${message.status === "failed"} ${message.turn?.state} ${isStopped} ${isLast} ${isStopped && isLatest}`;
      const asked = isLast ? said.findLast(({ role }) => role === "user") : undefined;
      const make = () =>
        message.role === "user"
          ? question(message, { isStopped, isLatest }, actions)
          : reply(message, asked, actions);
      return /** @type {const} */ ([name, shown.get(name) ?? make()]);
    });
    shown = new Map(entries);
    const wanted = new Set([...shown.values(), ...running]);
    [...list.children].forEach(
      (child) => wanted.has(/** @type {HTMLElement} */ (child)) || child.remove(),
    );
    [...wanted].forEach(
      (child, at) => list.children[at] === child || list.insertBefore(child, list.children[at]),
    );
    welcome.hidden = wanted.size > 0;
  }

  function toEnd() {
    isFollowing = true;
    element.scrollTop = element.scrollHeight;
  }

  // New text, a picture that loads and a narrower view all keep the end in sight, until the reader
  // scrolls up.
  const sizes = new ResizeObserver(() => isFollowing && toEnd());
  [element, list].forEach((box) => sizes.observe(box));
  element.onscroll = () => {
    const isNearEnd = element.scrollHeight - element.scrollTop - element.clientHeight < NEAR_END;
    isFollowing = isNearEnd ? later.hidden === true : isFollowing && element.scrollTop >= lastTop;
    lastTop = element.scrollTop;
  };

  async function showEarlier() {
    const [first, page] = [messages[0], await load({ order: "desc", after: messages[0].id })];
    if (first !== messages[0]) return;
    isFollowing = false;
    const fromEnd = element.scrollHeight - element.scrollTop;
    [messages, earlier.hidden] = [[...page.data.reverse(), ...messages], !page.next];
    draw();
    element.scrollTop = element.scrollHeight - fromEnd;
  }

  async function showLater() {
    const [last, page] = [messages.at(-1), await load({ after: messages.at(-1)?.id ?? "" })];
    if (last !== messages.at(-1)) return;
    [messages, later.hidden] = [[...messages, ...page.data], !page.next];
    draw();
  }

  return {
    element,
    lastQuestion: () => messages.findLast(({ role }) => role === "user"),
    /** Shows the newest page, after any older messages that lead up to it. */
    async showLatest() {
      const page = await load({ order: "desc" });
      const fresh = page.data.reverse();
      const joinAt = messages.findIndex(({ id }) => id === fresh[0]?.id);
      if (joinAt < 0) earlier.hidden = !page.next;
      [messages, later.hidden] = [[...messages.slice(0, Math.max(joinAt, 0)), ...fresh], true];
      hasLoaded = true;
      draw();
      if (isFollowing) toEnd();
    },
    /** @param {string} id */
    async showAround(id) {
      const [before, after] = await Promise.all([
        load({ order: "desc", from: id }),
        load({ after: id }),
      ]);
      [messages, earlier.hidden, later.hidden] = [
        [...before.data.reverse(), ...after.data],
        !before.next,
        !after.next,
      ];
      draw();
      isFollowing = false;
      const found = [...shown].find(([name]) => name.startsWith(`${id} `))?.[1];
      if (!found) return;
      found.classList.add("is-found");
      found.tabIndex = -1;
      found.scrollIntoView({ block: "center" });
      found.focus();
    },
    /** @param {HTMLElement[]} elements @param {number} followsSeq */
    showRunning(elements, followsSeq) {
      [running, lastSeq] = [elements, followsSeq];
      draw();
      toEnd();
    },
    endRunning() {
      [running, lastSeq] = [[], Infinity];
      draw();
    },
    isAtLatest: () => hasLoaded && later.hidden,
  };
}
