// Where a message is written, and its files are gathered.

import { explain, session } from "./api.js";
import { problemBox } from "./dialogs.js";
import { fill, form, h, iconButton, isSendKey } from "./dom.js";
import { keepDraft, readDraft } from "./drafts.js";
import { runMemoryCommand } from "./facts.js";
import { filePicker, release, showLocal } from "./files.js";
import { bytes } from "./format.js";
import { recorder } from "./recorder.js";
import { t } from "./words.js";

/** @param {() => string} conversation @param {(draft: Draft) => unknown} send @param {() => unknown} stop */
export function composer(conversation, send, stop) {
  let { files } = readDraft(conversation());
  const input = h("textarea", {
    rows: 1,
    ariaLabel: t("message"),
    placeholder: t("message"),
    oninput: changed,
  });
  const [tray, problem, picker] = [h("ul", "plain row wrap"), problemBox(), filePicker(attach)];
  const sendButton = iconButton("send", t("send"), submit, "primary");
  const stopButton = Object.assign(iconButton("stop", t("stop"), stop, "primary"), {
    hidden: true,
  });
  input.value = readDraft(conversation()).text;
  input.onkeydown = (event) => {
    if (!isSendKey(event)) return;
    event.preventDefault();
    submit();
  };

  function changed() {
    keepDraft(conversation(), { text: input.value, files });
    sendButton.disabled = !input.value.trim() && !files.length;
    input.style.height = "auto";
    if (input.isConnected) input.style.height = `${input.scrollHeight}px`;
  }

  /** @param {File[]} now */
  function setFiles(now) {
    files = now;
    const remove = (/** @type {File} */ file) => () => {
      release(file);
      setFiles(files.filter((other) => other !== file));
      input.focus();
    };
    fill(
      tray,
      files.map((file) =>
        showLocal(file, iconButton("close", t("remove", file.name), remove(file))),
      ),
    );
    tray.hidden = !files.length;
    changed();
  }

  /** @param {File[]} added */
  function attach(added) {
    const [kept, most] = [[...files], session.max_body_bytes];
    const refusals = [];
    for (const file of added) {
      const total = kept.reduce((sum, { size }) => sum + size, file.size);
      if (total < most) kept.push(file);
      else refusals.push(t("tooLarge", file.name, bytes(most), bytes(total)));
    }
    tell(refusals.join("\n"));
    setFiles(kept);
    input.focus();
  }

  function submit() {
    if (sendButton.disabled || sendButton.hidden) return;
    const command = runMemoryCommand(input.value);
    if (command) return void command.then(clearText, (error) => tell(explain(error)));
    const draft = { text: input.value.trim(), files };
    input.value = "";
    setFiles([]);
    input.focus();
    send(draft);
  }

  function clearText() {
    input.value = "";
    tell("");
    changed();
  }

  /** @param {string} text */
  function tell(text) {
    problem.textContent = text;
  }

  /** @param {string} command */
  const begin = (command) => () => {
    input.value = command + input.value.replace(/^\/(image|voice) /, "");
    changed();
    input.focus();
  };

  const tools = [
    iconButton("attach", t("attach"), () => picker.click()),
    recorder((file) => attach([file]), tell),
    session.makes_images && iconButton("image", t("makeImage"), begin("/image ")),
    session.makes_speech && iconButton("sound", t("makeSpeech"), begin("/voice ")),
  ];
  const buttons = h("div", "row", tools, h("span", "grow"), sendButton, stopButton);
  setFiles(files);
  return {
    element: form(submit, "composer", problem, h("div", "box stack", tray, input, buttons), picker),
    attach,
    tell,
    focus() {
      changed();
      input.focus();
    },
    /** @param {boolean} isBusy */
    setBusy(isBusy) {
      if (document.activeElement === stopButton) input.focus();
      [sendButton.hidden, stopButton.hidden] = [isBusy, !isBusy];
    },
    /** Puts back a message that was not stored, before whatever has been typed since. @param {Draft} draft */
    restore(draft) {
      input.value = [draft.text, input.value].filter(Boolean).join("\n");
      setFiles([...draft.files, ...files]);
    },
  };
}
