// Records a voice note into a draft. A recording outlasts the redrawing of its conversation's view.

import { h, icon, iconButton } from "./dom.js";
import { attachToDraft, changeDraft } from "./drafts.js";
import { clock } from "./format.js";
import { t } from "./words.js";

/** @type {{media: MediaRecorder, conversation: string, began: number, ended: Promise<unknown>} | null} */
let recording = null;
/** Brings the newest button up to date. */
let refresh = () => {};

/** @param {string} conversation */
export function isRecording(conversation) {
  return recording?.conversation === conversation && recording.media.state !== "inactive";
}

/** It has been attached when this is done. */
export async function finishRecording() {
  if (recording?.media.state === "recording") recording.media.stop();
  await recording?.ended;
}

/** @param {() => string} conversation */
async function start(conversation) {
  const stream = await navigator.mediaDevices?.getUserMedia({ audio: true }).catch(() => null);
  const place = conversation();
  if (!stream) return changeDraft(place, { problem: t("noMicrophone") });
  const media = new MediaRecorder(stream);
  const ticking = setInterval(() => refresh(), 250);
  media.ondataavailable = ({ data }) => {
    const type = data.type.split(";")[0];
    if (data.size)
      attachToDraft(place, [new File([data], `voice.${type.split("/")[1]}`, { type })]);
  };
  const ended = new Promise((resolve) => (media.onstop = resolve)).then(() => {
    clearInterval(ticking);
    stream.getTracks().forEach((track) => track.stop());
    recording = null;
    changeDraft(place, {});
    refresh();
  });
  media.start();
  recording = { media, conversation: place, began: Date.now(), ended };
  changeDraft(place, { problem: "" });
}

/** @param {() => string} conversation */
export function recorder(conversation) {
  const element = iconButton("microphone", t("record"), async () => {
    if (recording) return finishRecording();
    element.disabled = true;
    await start(conversation);
    element.disabled = false;
    element.focus();
    refresh();
  });
  const time = h("span", { ariaHidden: "true" });

  function draw() {
    const isOn = isRecording(conversation());
    if (recording) time.textContent = clock((Date.now() - recording.began) / 1000);
    if (isOn === element.classList.contains("recording")) return;
    element.classList.toggle("recording", isOn);
    element.title = element.ariaLabel = t(isOn ? "stopRecording" : "record");
    element.replaceChildren(icon(isOn ? "stop" : "microphone"), ...(isOn ? [time] : []));
  }

  refresh = () => {
    // The microphone never stays on behind another view.
    if (!element.isConnected || !isRecording(conversation())) finishRecording();
    draw();
  };
  draw();
  return element;
}
