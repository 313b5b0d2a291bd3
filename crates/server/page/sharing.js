// Puts what another app has shared into a new chat's draft, for the person to send.

import { transact } from "./database.js";
import { attachToDraft, restoreDraft } from "./drafts.js";
import { withComposedNames } from "./files.js";

/** Browsers allow it only under HTTPS and on localhost. */
export function allowSharing() {
  navigator.serviceWorker?.register("page/share-worker.js", { type: "module" }).catch(() => null);
}

export async function takeShared() {
  /** @type {Draft[]} */
  const shared = await transact("shared", (records) => {
    const reading = records.getAll();
    records.clear();
    return reading;
  }).catch(() => []);
  for (const { text, files } of shared) {
    restoreDraft("", { text, files: [] });
    attachToDraft("", withComposedNames(files));
  }
}
