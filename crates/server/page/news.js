// How a change reaches whichever view is open.

/**
 * @typedef {"refused" | "conversations" | "draft" | "unkept" | "rows" | "import"} Topic
 * The key has stopped working; the list, a draft, the extracted rows or an import has changed; or
 * the browser's storage has refused something.
 */

const news = new EventTarget();
let view = new AbortController();

/** @param {Topic} topic */
export function publish(topic) {
  news.dispatchEvent(new Event(topic));
}

/** Without a signal, it lasts as long as the page. @param {Topic} topic @param {() => unknown} listener @param {AbortSignal} [signal] */
export function subscribe(topic, listener, signal) {
  news.addEventListener(topic, listener, { signal });
}

/** Ends the open view's subscriptions, and gives the signal for the next one's. */
export function nextView() {
  view.abort();
  view = new AbortController();
  return view.signal;
}
