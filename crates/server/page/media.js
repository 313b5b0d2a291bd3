// Shows stored files. Their links expire, so one is renewed when it is needed.

import { get } from "./api.js";
import { showDialog, toast } from "./dialogs.js";
import { button, h } from "./dom.js";
import { chipContent } from "./files.js";
import { t } from "./words.js";

/** A failure this soon after a renewal is not the link's. */
const FRESH_MILLIS = 3000;

/** A link may name the server's public address, which need not be this page's. @param {MediaLink} media */
function addressOf({ url }) {
  return url.slice(url.lastIndexOf("api/media/"));
}

/** @param {MediaLink} media */
async function renewed(media) {
  return addressOf(await get(`${addressOf(media).split("?")[0]}/link`));
}

/** @param {MediaLink} media */
async function save(media) {
  h("a", { href: await renewed(media), download: media.name }).click();
}

/** @param {MediaLink} media */
async function enlarge(media) {
  const picture = h("img", { className: "whole", src: await renewed(media), alt: media.name });
  const saving = button(t("saveFile"), () => save(media).catch(toast));
  showDialog(media.name, picture, h("div", "row", saving));
}

/** In place, if the browser can show it. @param {MediaLink} media */
export function showMedia(media) {
  const chip = button(chipContent(media.name, media.bytes), () => save(media).catch(toast), "chip");
  if (media.type === "document" || media.mime === "image/svg+xml") return chip;
  const src = addressOf(media);
  const element =
    media.type === "image"
      ? h("img", { src, alt: media.name, loading: "lazy" })
      : h(media.type === "audio" ? "audio" : "video", {
          src,
          controls: true,
          preload: "metadata",
          ariaLabel: media.name,
        });
  const isPlayer = element instanceof HTMLMediaElement;
  const shown = isPlayer ? element : button(element, () => enlarge(media).catch(toast), "picture");
  let [renewedAt, isWanted] = [-Infinity, false];
  element.onplay = () => (isWanted = true);
  element.onpause = () => (isWanted &&= isPlayer && element.error !== null);
  element.onerror = async () => {
    const isFresh = performance.now() - renewedAt < FRESH_MILLIS;
    const address = isFresh ? null : await renewed(media).catch(() => null);
    if (!address) return shown.replaceWith(chip);
    renewedAt = performance.now();
    const time = isPlayer ? element.currentTime : 0;
    element.src = address;
    if (isPlayer) element.currentTime = time;
    if (isPlayer && isWanted) element.play().catch(() => null);
  };
  return shown;
}
