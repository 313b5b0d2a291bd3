// What is typed but not yet stored by the server. Text outlasts a reload, and files a new sign-in
// by the same person.

/** @type {Map<string, File[]>} */
const files = new Map();

/** Drops the drafts of anyone else. @param {string | null} keyName Null for the administrator. */
export function claimDrafts(keyName) {
  const author = JSON.stringify(keyName);
  if (sessionStorage.getItem("author") !== author) dropDrafts();
  sessionStorage.setItem("author", author);
}

export function dropDrafts() {
  files.clear();
  sessionStorage.clear();
}

/** @param {string} conversation Empty for a new one. @returns {Draft} */
export function readDraft(conversation) {
  return {
    text: sessionStorage.getItem(`draft ${conversation}`) ?? "",
    files: files.get(conversation) ?? [],
  };
}

/** @param {string} conversation @param {Draft} draft */
export function keepDraft(conversation, draft) {
  files.set(conversation, draft.files);
  keep(`draft ${conversation}`, draft.text);
}

/** Notes a message on its way, or with no text that it has arrived. @param {string} conversation */
export function noteSending(conversation, text = "") {
  keep(`sending ${conversation}`, text);
}

/** The text that was on its way when the page was left. @param {string} conversation */
export function takeSending(conversation) {
  const text = sessionStorage.getItem(`sending ${conversation}`);
  noteSending(conversation);
  return text;
}

/** @param {string} name @param {string} text */
function keep(name, text) {
  sessionStorage.removeItem(name);
  try {
    if (text) sessionStorage.setItem(name, text);
  } catch {
    // A text too long for the browser's storage can still be sent.
  }
}
