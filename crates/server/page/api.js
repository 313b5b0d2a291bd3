// Calls the HTTP API. Every address is relative, so the page also works under a proxy's prefix.

import { publish } from "./news.js";
import { claimStash, dropStash } from "./stash.js";
import { t, translateError } from "./words.js";

/** An ordinary key's end user, so that recall spans the page's conversations. */
const USER = "web";

/** @type {Session} */
export let session;
let key = "";

export class ApiError extends Error {
  /** @param {string} message @param {number} status 0 if no answer came. @param {Extracted} [found] */
  constructor(message, status, found) {
    super(message);
    this.status = status;
    this.found = found;
  }
}

/** @param {unknown} error */
export function explain(error) {
  return error instanceof Error ? error.message : String(error);
}

/** @param {string} path @param {Record<string, string | number | null | undefined>} [query] */
export function address(path, query = {}) {
  const fields = Object.entries({ ...query, user: session?.key ? USER : null });
  const given = fields.flatMap(([name, value]) => (value == null ? [] : [[name, String(value)]]));
  return `${path}?${new URLSearchParams(given)}`;
}

/** @param {string} id */
export function conversationPath(id) {
  return `api/conversations/${encodeURIComponent(id)}`;
}

export function authorization() {
  return `Bearer ${key}`;
}

/** The error in a response's body. A proxy's has another shape. @param {number} status @param {string} body */
export function refusal(status, body) {
  if (status === 401) publish("refused");
  try {
    const { code, message, found } = JSON.parse(body).error;
    const words = status === 401 ? t("keyRevoked") : translateError(code, message);
    return new ApiError(words, status, found);
  } catch {
    return new ApiError(status ? t("status", String(status)) : t("offline"), status);
  }
}

/** @param {string} method @param {string} url @param {unknown} [content] JSON, or a form. @param {AbortSignal} [signal] */
export async function request(method, url, content, signal) {
  const isForm = content instanceof FormData;
  const headers = {
    Authorization: authorization(),
    ...(!isForm && { "Content-Type": "application/json" }),
  };
  const body = isForm ? content : JSON.stringify(content);
  const response = await fetch(url, { method, headers, body, signal }).catch(() => null);
  if (!response?.ok) throw refusal(response?.status ?? 0, (await response?.text()) ?? "");
  return response;
}

/** @param {string} method @param {string} path @param {unknown} [body] @returns {Promise<any>} */
export async function call(method, path, body) {
  const response = await request(method, address(path), body);
  return response.status === 204 ? null : response.json();
}

/** @param {string} path @param {Parameters<typeof address>[1]} [query] @returns {Promise<any>} */
export async function get(path, query) {
  return (await request("GET", address(path, query))).json();
}

/** @param {string} given A key, or a session's token. */
export async function signIn(given) {
  // Anything else could not go in a header.
  if (!/^[!-~]+$/.test(given)) throw new ApiError(t("keyWrong"), 401);
  key = given;
  session = await get("api/session");
  await claimStash(session.key);
  localStorage.setItem("key", given);
}

/** @param {string} code From a one-time link. */
export async function signInByLink(code) {
  key = code;
  await signIn((await call("POST", "api/session")).token);
}

/** It fails, and changes nothing, if the server may still take the session's token. */
export async function signOut() {
  try {
    // The server cannot end a key, so forgetting it is all there is to do.
    if (key.startsWith("damda-session-")) await call("DELETE", "api/session");
  } catch (error) {
    const hasEnded = error instanceof ApiError && error.status === 401;
    if (!hasEnded) throw new ApiError(t("signOutFailed", explain(error)), 0);
  }
  localStorage.removeItem("key");
  await leave();
}

/** Loads the page anew, with nothing of this person's left in it. */
async function leave() {
  key = "";
  await dropStash();
  location.replace(location.pathname);
}

// Another tab has signed out, or has signed in as someone else.
addEventListener("storage", ({ key: name, newValue }) => {
  if (!session || (name !== null && name !== "key") || newValue === key) return;
  if (!newValue) return leave();
  // A session that was replaced by another would otherwise outlive the sign-out.
  if (key.startsWith("damda-session-")) {
    const headers = { Authorization: authorization() };
    fetch("api/session", { method: "DELETE", headers, keepalive: true }).catch(() => null);
  }
  location.reload();
});
