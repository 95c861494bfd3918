// One message, or one reply that is still being written.

import { el, icon, iconButton } from "../lib/dom.js";
import { clock } from "../lib/format.js";
import { avatar, download } from "../lib/parts.js";
import { markdown } from "./markdown.js";

export const senderName = (message) => (message.fromServer ? "HiClaw" : message.sender);

/** `continues` is set when the message before it is from the same sender, moments earlier. */
export function messageRow({ message, continues, repliedTo }, onReply) {
  const { fromServer, attachment, kind } = message;
  const face = fromServer ? el("span.avatar.server", icon("server")) : avatar(message.sender);
  const byline = el(
    "div.byline",
    el("b", senderName(message)),
    fromServer && el("span.tag", "Server"),
    clock(message.at),
  );
  const row = el(
    `article.message.kind-${kind}`,
    !continues && face,
    el(
      "div.content",
      !continues && byline,
      message.replyTo && el("p.quoted", icon("reply"), excerpt(repliedTo)),
      attachment ? download(attachment) : markdown(message),
    ),
    iconButton("reply", `Reply to ${senderName(message)}`, () => onReply(message)),
  );
  row.classList.toggle("from-server", fromServer);
  row.classList.toggle("continues", continues);
  return row;
}

export function excerpt(message) {
  const words = message
    ? `${senderName(message)}: ${message.body.slice(0, 200)}`
    : "An earlier message";
  return el("span.name", words);
}

export function draftRow({ sender, body }) {
  const byline = el("div.byline", el("b", sender), el("span.hint", "is writing"));
  return el(
    "article.message.draft",
    avatar(sender),
    el("div.content", byline, el("p.plain", body)),
  );
}
