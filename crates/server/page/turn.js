// Sends one turn and follows its events. Only XMLHttpRequest reports an upload's progress.

import { ApiError, address, authorization, conversationPath, refusal } from "./api.js";
import { t } from "./words.js";

/**
 * @typedef {object} Follower
 * @property {(share: number) => void} uploaded
 * @property {(delta: {text: string, html?: string}) => void} wrote
 */

/**
 * Gives `null` if it was stopped.
 * @param {string} conversation @param {Asked} asked @param {string} model @param {Follower} follower @param {AbortSignal} signal
 * @returns {Promise<{text: string, report: TurnReport} | null>}
 */
export function sendTurn(conversation, { text, files, replaces }, model, follower, signal) {
  const [body, request] = [new FormData(), new XMLHttpRequest()];
  const make = text.startsWith("/image ") ? "image" : text.startsWith("/voice ") ? "speech" : "";
  Object.entries({ text, model, make, replaces: replaces?.id ?? "" }).forEach(([name, value]) =>
    body.set(name, value),
  );
  files.forEach((file) => body.append("file", file));
  return new Promise((resolve, reject) => {
    let read = 0;
    const follow = () => {
      if (request.status !== 200) return;
      const end = request.responseText.lastIndexOf("\n\n") + 1;
      for (const [, name, json] of request.responseText
        .slice(read, end)
        .matchAll(/event: (\w+)\ndata: ([^\n]*)\n/g)) {
        const data = JSON.parse(json);
        if (name === "delta") follower.wrote(data);
        else if (name === "done") resolve(data);
        else reject(new ApiError(data.error.message, 500));
      }
      read = end;
    };
    request.onprogress = follow;
    request.upload.onprogress = ({ loaded, total }) => follower.uploaded(loaded / total);
    request.onabort = () => resolve(null);
    request.onloadend = () => {
      follow();
      const isRefused = request.status >= 400;
      reject(
        isRefused ? refusal(request.status, request.responseText) : new ApiError(t("offline"), 0),
      );
    };
    if (signal.aborted) return resolve(null);
    signal.onabort = () => request.abort();
    request.open(
      "POST",
      address(`${conversationPath(conversation)}/messages`, { stream: "true", html: "true" }),
    );
    request.setRequestHeader("Authorization", authorization());
    request.send(body);
  });
}
