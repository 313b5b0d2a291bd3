// The button that records a voice note.

import { h, icon, iconButton } from "./dom.js";
import { t } from "./words.js";

/** @param {(file: File) => void} take @param {(problem: string) => void} fail */
export function recorder(take, fail) {
  /** @type {MediaRecorder | null} */
  let recording = null;
  const element = iconButton("microphone", t("record"), () =>
    recording ? recording.stop() : start(),
  );
  const clock = h("span", { ariaHidden: "true" });

  /** @param {MediaRecorder | null} now */
  function show(now) {
    recording = now;
    element.classList.toggle("recording", Boolean(now));
    element.title = element.ariaLabel = t(now ? "stopRecording" : "record");
    element.replaceChildren(icon(now ? "stop" : "microphone"), ...(now ? [clock] : []));
  }

  async function start() {
    element.disabled = true;
    const stream = await navigator.mediaDevices?.getUserMedia({ audio: true }).catch(() => null);
    element.disabled = false;
    if (!stream) return fail(t("noMicrophone"));
    const [started, began] = [new MediaRecorder(stream), Date.now()];
    const tick = () => {
      clock.textContent = new Date(Date.now() - began).toISOString().slice(14, 19);
      // The microphone never stays on behind another view.
      if (!element.isConnected) started.stop();
    };
    const ticking = setInterval(tick, 250);
    started.ondataavailable = ({ data }) => {
      const type = data.type.split(";")[0];
      if (data.size) take(new File([data], `voice.${type.split("/")[1]}`, { type }));
    };
    started.onstop = () => {
      clearInterval(ticking);
      stream.getTracks().forEach((track) => track.stop());
      show(null);
    };
    started.start();
    show(started);
    element.focus();
    tick();
  }

  return element;
}
