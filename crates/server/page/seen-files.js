// Shows each file of a turn beside the form in which the model got it.

import { button, fill, h, scroller } from "./dom.js";
import { bytes } from "./format.js";
import { showMedia } from "./media.js";
import { t } from "./words.js";

/** @param {string[]} lines */
export function notes(lines) {
  return (
    lines.length > 0 &&
    h(
      "ul",
      "notes",
      lines.map((line) => h("li", {}, line)),
    )
  );
}

/** A transcript's timestamps play the recording from there. @param {string} text @param {HTMLMediaElement} player */
function withTimestamps(text, player) {
  return text.split(/\[(\d+:\d\d)\]/).map((piece, at) => {
    if (at % 2 === 0) return piece;
    const [minutes, secs] = piece.split(":").map(Number);
    const play = () => {
      player.currentTime = minutes * 60 + secs;
      player.play().catch(() => null);
    };
    return Object.assign(button(piece, play, "stamp"), { ariaLabel: t("playFrom", piece) });
  });
}

/** A label before a picture, such as a keyframe's time, is its caption. @param {SeenPart[]} parts @param {HTMLElement} original */
function given(parts, original) {
  const pictures = parts.map(({ url, bytes: size }, at) => {
    if (!url) return null;
    const label =
      parts[at - 1]?.type === "label"
        ? parts[at - 1].text?.replace(/^\[(frame at )?|\]$/g, "")
        : null;
    const [picture, caption] = [
      h("img", { src: url, alt: t("modelGot") }),
      h("figcaption", "faint", label),
    ];
    if (!label)
      picture.onload = () =>
        fill(caption, `${picture.naturalWidth} × ${picture.naturalHeight} · ${bytes(size ?? 0)}`);
    return h("figure", {}, picture, caption);
  });
  const others = parts.map(({ type, text, bytes: size }, at) => {
    if (type === "file") return h("p", "faint", t("wholeFile", bytes(size ?? 0)));
    if (type === "label") return !parts[at + 1]?.url && h("p", "faint", text);
    const isPlayed = type === "transcript" && original instanceof HTMLMediaElement;
    const words = isPlayed ? withTimestamps(text ?? "", original) : text;
    return type !== "image" && [scroller("words", words), h("p", "faint", t(type))];
  });
  return [pictures.some(Boolean) && scroller("strip", pictures), others];
}

/** @param {SeenFile} file */
function pair({ original, parts }) {
  const shown = showMedia(original);
  const facts = h("p", "faint", `${original.mime} · ${bytes(original.bytes)}`);
  const isWide = !parts.some(({ type }) => type === "image") && original.type !== "image";
  return h(
    "div",
    isWide ? "pair stacked" : "pair",
    h("div", "stack", h("h4", "faint", t("original")), shown, facts),
    h("div", "stack", h("h4", "faint", t("modelGot")), given(parts, shown)),
  );
}

/** @param {string} name @param {SeenFile | null} file @param {string[]} remarks @param {string | null | undefined} problem */
function card(name, file, remarks, problem) {
  return h(
    "div",
    "card stack",
    h("strong", {}, name),
    file && pair(file),
    notes(remarks),
    problem && h("p", "problem", problem),
  );
}

/** The question's own files. @param {Inspection} seen */
export function ownFiles({ report, files }) {
  const unmatched = [...files];
  return report.attachments.map(({ name, actions, error }) => {
    const at = error ? -1 : unmatched.findIndex((file) => file.original.name === name);
    const file = at < 0 ? null : unmatched.splice(at, 1)[0];
    return card(name, file, actions, error ?? file?.error);
  });
}

/** The pages or minutes that were chosen from long files. @param {Inspection} seen */
export function chosenPassages({ report, passages }) {
  return passages.map((file) => {
    const prefix = `${file.original.name}: `;
    const remarks = report.notes.flatMap((note) =>
      note.startsWith(prefix) ? [note.slice(prefix.length)] : [],
    );
    return card(file.original.name, file, remarks, file.error);
  });
}
