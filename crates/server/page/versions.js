// Shows what an edited or retried question, and its answer, were before.

import { conversationPath, get } from "./api.js";
import { showDialog, toast } from "./dialogs.js";
import { button, h } from "./dom.js";
import { date } from "./format.js";
import { copyButton } from "./markdown.js";
import { article, attachments, replyContent } from "./message.js";
import { t } from "./words.js";

const AT_ONCE = 10;
/** A question, and room for the tool calls that may precede its answer. */
const MESSAGES_OF_A_TURN = 8;

/** @param {Message} question @param {Message[]} replies */
function version(question, replies) {
  const reply = (/** @type {Message} */ message) =>
    article(
      "assistant",
      replyContent(message),
      h(
        "div",
        "tools row",
        message.text && copyButton(message.text),
        h("span", "faint", message.model),
      ),
    );
  return h(
    "section",
    "card stack",
    h("h3", "faint", date(question.created_at)),
    article("user", attachments(question), question.text && h("p", "said", question.text)),
    replies.length ? replies.map(reply) : h("p", "faint", t("failed")),
  );
}

/** The newest comes first. @param {string} conversation @param {Message} question */
export async function showVersions(conversation, question) {
  let next = question.turn?.replaces;
  const list = h("div", "stack");
  const more = button(t("more"), () => load().catch(toast));

  async function load() {
    more.disabled = true;
    try {
      for (let left = AT_ONCE; next && left > 0; left -= 1) {
        const query = {
          from: next,
          limit: MESSAGES_OF_A_TURN,
          status: "superseded",
          html: "true",
          turns: "true",
        };
        /** @type {List<Message>} */
        const { data } = await get(`${conversationPath(conversation)}/messages`, query);
        const [asked, ...later] = data;
        const end = later.findIndex(({ role }) => role === "user");
        const own = end < 0 ? later : later.slice(0, end);
        list.append(
          version(
            asked,
            own.filter(({ role }) => role === "assistant"),
          ),
        );
        next = asked.turn?.replaces;
      }
    } finally {
      [more.disabled, more.hidden] = [false, !next];
    }
  }

  await load();
  showDialog(t("versions"), list, more);
}
