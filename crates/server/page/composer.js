// Where a message is written, and its files are gathered.

import { explain, session } from "./api.js";
import { problemBox } from "./dialogs.js";
import { fill, form, h, iconButton, isSendKey } from "./dom.js";
import { attachToDraft, changeDraft, readDraft } from "./drafts.js";
import { runMemoryCommand } from "./facts.js";
import { filePicker, release, showLocal } from "./files.js";
import { subscribe } from "./news.js";
import { finishRecording, isRecording, recorder } from "./recorder.js";
import { t } from "./words.js";

/** A phone does not count taps, so a second one is told by its time. */
const DOUBLE_TAP_MILLIS = 400;

/** @param {() => string} conversation @param {AbortSignal} signal @param {{send: (draft: Draft) => unknown, stop: () => unknown}} actions */
export function composer(conversation, signal, { send, stop }) {
  /** @type {File[]} */
  let shownFiles = [];
  let lastClick = -Infinity;
  const change = (/** @type {Parameters<typeof changeDraft>[1]} */ fields) =>
    changeDraft(conversation(), fields);
  const input = h("textarea", {
    rows: 1,
    ariaLabel: t("message"),
    placeholder: t("message"),
    oninput: () => change({ text: input.value }),
  });
  const [tray, problem, picker] = [h("ul", "plain row wrap"), problemBox(), filePicker(attach)];
  const sendButton = mainButton("send", submit);
  const stopButton = Object.assign(mainButton("stop", stop), { hidden: true });
  input.onkeydown = (event) => {
    if (!isSendKey(event)) return;
    event.preventDefault();
    submit();
  };

  /** The two take turns in one place, so the second click of a pair would land on the other. @param {"send" | "stop"} name @param {() => unknown} act */
  function mainButton(name, act) {
    const element = iconButton(name, t(name), act, "primary");
    element.onclick = ({ detail, pointerType, timeStamp }) => {
      const isSoon = pointerType === "touch" && timeStamp - lastClick < DOUBLE_TAP_MILLIS;
      lastClick = timeStamp;
      if (detail <= 1 && !isSoon) act();
    };
    return element;
  }

  function draw() {
    const draft = readDraft(conversation());
    // Setting even the same text would end an input method's composition.
    if (input.value !== draft.text) input.value = draft.text;
    if (problem.textContent !== draft.problem) problem.textContent = draft.problem;
    if (draft.files !== shownFiles) fill(tray, (shownFiles = draft.files).map(chip));
    tray.hidden = !shownFiles.length;
    sendButton.disabled = !draft.text.trim() && !shownFiles.length && !isRecording(conversation());
    input.style.height = "auto";
    if (input.isConnected) input.style.height = `${input.scrollHeight}px`;
  }

  /** @param {File} file */
  function chip(file) {
    const remove = () => {
      release(file);
      change({ files: shownFiles.filter((other) => other !== file) });
      input.focus();
    };
    return showLocal(file, iconButton("close", t("remove", file.name), remove));
  }

  /** @param {File[]} files */
  function attach(files) {
    attachToDraft(conversation(), files);
    input.focus();
  }

  async function submit() {
    if (sendButton.disabled || sendButton.hidden) return;
    if (isRecording(conversation())) {
      await finishRecording();
      // It may have been too large to attach.
      if (signal.aborted || sendButton.disabled || problem.textContent) return;
    }
    const command = runMemoryCommand(input.value);
    if (command) {
      const failed = (/** @type {unknown} */ error) => change({ problem: explain(error) });
      return command.then(() => change({ text: "", problem: "" }), failed);
    }
    const draft = { text: input.value.trim(), files: shownFiles };
    change({ text: "", files: [] });
    input.focus();
    send(draft);
  }

  /** @param {string} command */
  const begin = (command) => () => {
    change({ text: command + input.value.replace(/^\/(image|voice) /, "") });
    input.focus();
  };

  const tools = [
    iconButton("attach", t("attach"), () => picker.click()),
    recorder(conversation),
    session.makes_images && iconButton("image", t("makeImage"), begin("/image ")),
    session.makes_speech && iconButton("sound", t("makeSpeech"), begin("/voice ")),
  ];
  const buttons = h("div", "row", tools, h("span", "grow"), sendButton, stopButton);
  subscribe("draft", draw, signal);
  return {
    element: form(submit, "composer", problem, h("div", "box stack", tray, input, buttons), picker),
    attach,
    /** Shows the draft, once the box is in the page and can be measured. */
    fit: draw,
    focus: () => input.focus(),
    /** @param {boolean} isBusy */
    setBusy(isBusy) {
      if (!isBusy && document.activeElement === stopButton) input.focus();
      [sendButton.hidden, stopButton.hidden] = [isBusy, !isBusy];
    },
  };
}
