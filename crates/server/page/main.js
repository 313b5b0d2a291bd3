// Signs in, and shows the view that the address names.

import { adminView } from "./admin.js";
import { ApiError, explain, session, signIn, signInByLink } from "./api.js";
import { chatView } from "./chat.js";
import { liveRegions, toast } from "./dialogs.js";
import { fill } from "./dom.js";
import { extractView } from "./extract.js";
import { memoryView } from "./memory.js";
import { nextView, subscribe } from "./news.js";
import { allowSharing, takeShared } from "./sharing.js";
import { applyTheme, setTitle, shell, showMenu } from "./shell.js";
import { markCurrent } from "./sidebar.js";
import { signInView } from "./sign-in.js";
import { usageView } from "./usage.js";
import { chooseLanguage, t } from "./words.js";

const LINK = "#damda-link-";

/** There is none while a key is asked for. @type {ReturnType<typeof shell> | null} */
let frame = null;

function route() {
  if (location.hash.startsWith(LINK)) return void start();
  if (!frame) return;
  // As a query, a broken escape is no error.
  const [, view, id, message] = location.hash
    .split("/")
    .map((step) => new URLSearchParams(`=${step}`).get("") ?? "");
  const signal = nextView();
  document.querySelectorAll("dialog").forEach((dialog) => dialog.close());
  if (view === "usage") usageView(frame.main);
  else if (view === "memory") memoryView(frame.main, signal);
  else if (view === "extract") extractView(frame.main, signal);
  else if (view === "admin" && !session.key) adminView(frame.main);
  else chatView(frame.main, signal, (view === "chat" && id) || "", message);
  markCurrent();
}

/** The name of the key whose views this page has held. @type {Session["key"] | undefined} */
let holder;

function enter() {
  // Views keep results and running turns, which are not the next person's.
  if (holder !== undefined && holder !== session.key) return location.replace(location.pathname);
  holder = session.key;
  chooseLanguage(session.language);
  showMenu(false);
  frame = shell(enter);
  fill(document.body, frame.elements, liveRegions);
  route();
  frame.refresh();
  takeShared();
}

/** @param {string} reason */
function askForKey(reason) {
  chooseLanguage();
  frame = null;
  nextView();
  setTitle(null);
  fill(
    document.body,
    signInView(reason, enter, () => askForKey("")),
  );
}

async function start() {
  const [code, key] = [
    location.hash.startsWith(LINK) && location.hash.slice(1),
    localStorage.getItem("key"),
  ];
  frame = null;
  if (code) history.replaceState(null, "", location.pathname);
  // A used link is no trouble for someone who is signed in already.
  const byKey = (/** @type {unknown} */ error) => (key ? signIn(key) : Promise.reject(error));
  try {
    await (code ? signInByLink(code).catch(byKey) : byKey(""));
    enter();
  } catch (error) {
    const isRefused = error instanceof ApiError && error.status === 401;
    if (isRefused) localStorage.removeItem("key");
    askForKey(isRefused && code ? t("linkUsed") : explain(error));
  }
}

subscribe("conversations", () => frame?.refresh());
subscribe("unkept", () => toast(t("unkept")));
subscribe("refused", () => frame && askForKey(t("keyRevoked")));
addEventListener("hashchange", route);
applyTheme();
chooseLanguage();
start();
allowSharing();
