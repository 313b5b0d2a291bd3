// Makes a request whose answer is a stream of events. Only XMLHttpRequest reports an upload's progress.

import { authorization, refusal } from "./api.js";

/**
 * @typedef {object} Listening
 * @property {(name: string, data: any) => void} heard
 * @property {(share: number) => void} [uploaded]
 * @property {AbortSignal} [signal]
 */

/**
 * Gives the data of the `done` event, or null if there was nothing to follow or it was stopped.
 * @param {string} url @param {FormData | null} form @param {Listening} listening @returns {Promise<any>}
 */
export function listen(url, form, { heard, uploaded, signal }) {
  const request = new XMLHttpRequest();
  return new Promise((resolve, reject) => {
    let read = 0;
    const follow = () => {
      if (request.status !== 200) return;
      const end = request.responseText.lastIndexOf("\n\n") + 1;
      const fresh = request.responseText.slice(read, end);
      read = end;
      for (const [, name, json] of fresh.matchAll(/event: (\w+)\ndata: ([^\n]*)\n/g)) {
        if (name === "done") resolve(JSON.parse(json));
        else if (name === "stopped") resolve(null);
        else if (name === "error") reject(refusal(500, json));
        else heard(name, JSON.parse(json));
      }
    };
    request.onprogress = follow;
    if (uploaded) request.upload.onprogress = ({ loaded, total }) => uploaded(loaded / total);
    request.onloadend = () => {
      follow();
      if (request.status === 204 || signal?.aborted) resolve(null);
      else reject(refusal(request.status >= 400 ? request.status : 0, request.responseText));
    };
    if (signal?.aborted) return resolve(null);
    signal?.addEventListener("abort", () => request.abort());
    request.open(form ? "POST" : "GET", url);
    request.setRequestHeader("Authorization", authorization());
    request.send(form);
  });
}
