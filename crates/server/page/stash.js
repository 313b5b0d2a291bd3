// What one tab keeps for one person across a reload. Words are written at once to the session's
// storage, and files to the database.

import { transact } from "./database.js";
import { publish } from "./news.js";

/** A closed tab cannot clean up after itself, so another does. */
const FILES_LAST_MILLIS = 7 * 24 * 60 * 60 * 1000;

/** @type {Map<string, File[]>} */
const files = new Map();
/** What the storage has no room for still lasts until a reload. @type {Map<string, unknown>} */
const values = new Map();
let [tab, author] = ["", ""];

/** Loads this person's, and drops anyone else's. @param {string | null} keyName Null for the administrator. */
export async function claimStash(keyName) {
  const claimant = JSON.stringify(keyName);
  if (claimant === author) return;
  if (sessionStorage.getItem("author") !== claimant) forget();
  author = claimant;
  tab = sessionStorage.getItem("tab") ?? crypto.getRandomValues(new Uint32Array(4)).join("-");
  sessionStorage.setItem("author", author);
  sessionStorage.setItem("tab", tab);
  await transact("kept", (records) => {
    const reading = records.getAll();
    reading.onsuccess = () => {
      for (const record of reading.result) {
        const isOld = record.tab !== tab && Date.now() - record.time > FILES_LAST_MILLIS;
        if (isOld || record.author !== author) records.delete([record.tab, record.name]);
        else if (record.tab === tab) files.set(record.name, record.files);
      }
    };
    return reading;
  }).catch(() => null);
}

function forget() {
  [tab, author] = ["", ""];
  files.clear();
  values.clear();
  sessionStorage.clear();
}

/** Drops this tab's words, and every tab's files. */
export async function dropStash() {
  forget();
  const stores = /** @type {const} */ (["kept", "shared"]);
  await Promise.allSettled(stores.map((store) => transact(store, (records) => records.clear())));
}

/** @param {string} name @returns {any} */
export function keptValue(name) {
  return values.has(name)
    ? values.get(name)
    : JSON.parse(sessionStorage.getItem(`kept ${name}`) ?? "null");
}

/** @param {string} name @param {unknown} value Nothing is kept for an empty one. */
export function keepValue(name, value) {
  if (!author) return;
  values.set(name, value);
  sessionStorage.removeItem(`kept ${name}`);
  try {
    if (value) sessionStorage.setItem(`kept ${name}`, JSON.stringify(value));
  } catch {
    publish("unkept");
  }
}

/** @param {string} name */
export function keptFiles(name) {
  return files.get(name) ?? [];
}

/** @param {string} name @param {File[]} kept */
export function keepFiles(name, kept) {
  if (!author || (!kept.length && !keptFiles(name).length)) return;
  files.set(name, kept);
  const record = { tab, name, author, time: Date.now(), files: kept };
  transact("kept", (records) =>
    kept.length ? records.put(record) : records.delete([record.tab, name]),
  ).catch(() => kept.length && publish("unkept"));
}
