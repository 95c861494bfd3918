// One message.

import { del, get, path } from "../lib/api.js";
import { confirmDialog } from "../lib/dialog.js";
import { el, fill, icon, iconButton } from "../lib/dom.js";
import { clock } from "../lib/format.js";
import { t } from "../lib/i18n.js";
import { avatar, copy, download } from "../lib/parts.js";
import { isImage, mayBeText, previewFile } from "../lib/preview.js";
import { attempt } from "../lib/toast.js";
import { isAdmin, roomPath, store } from "../store.js";
import { markdown } from "./markdown.js";

const MAX_INLINE_IMAGE_BYTES = 10 * 2 ** 20;

export const senderName = (message) => (message.fromServer ? "HiClaw" : message.sender);
export const messagePath = ({ room, id }) => `${roomPath(room)}?at=${id}`;
export const isEditable = ({ sender, task, kind }) =>
  sender === store.me.name && !task && kind === "text";

export const face = (message) =>
  message.fromServer ? el("span.avatar.server", icon("server")) : avatar(message.sender);

/**
 * `continues` is set when the message before it is from the same sender, moments earlier.
 * `room` has `loaded(id)`, `jumpTo(id)`, `reply(message)` and `edit(message)`.
 */
export function messageRow({ message, continues }, room) {
  const { id, fromServer, attachment, kind, html, editedAt, replyTo, thread } = message;
  const byline = el(
    "div.byline",
    el("b", senderName(message)),
    fromServer && el("span.tag", t("Server")),
    clock(message.at),
  );
  const actions = el(
    "div.actions",
    iconButton("reply", t("Reply to {name}", { name: senderName(message) }), () =>
      room.reply(message),
    ),
    isEditable(message) && iconButton("edit", t("Edit the message"), () => room.edit(message)),
    iconButton("copy", t("Copy the text"), () => copy(message.body)),
    iconButton("link", t("Copy a link to it"), () => copy(location.origin + messagePath(message))),
    mayDeleteFile(message) && iconButton("trash", t("Delete the file"), () => deleteFile(message)),
  );
  const row = el(
    `article.message.kind-${kind}`,
    { "data-id": id, tabindex: -1 },
    !continues && face(message),
    el(
      "div.content",
      !continues && byline,
      (replyTo ?? thread) && quotation(message, room),
      html && markdown(message),
      editedAt && el("small", t("(edited)")),
      attachment && attached(attachment),
    ),
    actions,
  );
  row.classList.toggle("from-server", fromServer);
  row.classList.toggle("continues", continues);
  row.classList.toggle(
    "mentions-me",
    !fromServer && message.sender !== store.me.name && message.mentions.includes(store.me.name),
  );
  return row;
}

const mayDeleteFile = ({ attachment, sender }) =>
  attachment?.key && (sender === store.me.name || isAdmin());

async function deleteFile({ room, id, attachment: { name } }) {
  const question = t("Delete {name} from this room? Copies in tasks and in Matrix stay.", { name });
  if (await confirmDialog(question, { label: t("Delete the file"), look: "danger" }))
    attempt(() => del(path`/rooms/${room}/messages/${id}/file`));
}

function quotation({ room: roomId, replyTo, thread }, room) {
  const id = replyTo ?? thread;
  const node = el("button.quoted", { onclick: () => room.jumpTo(id) });
  const show = (quoted) =>
    fill(node, icon("reply"), thread && el("span.tag", t("Thread")), excerpt(quoted));
  show(room.loaded(id));
  if (!room.loaded(id)) get(path`/rooms/${roomId}/messages/${id}`).then(show, () => {});
  return node;
}

/** Without the commonest Markdown marks, for one line of plain text. */
export const unmarked = (body) => body.replace(/```\w*|`|\*\*|^[>#]+ |^[|: -]{3,}$/gm, "");

export function excerpt(message) {
  const words = message && `${senderName(message)}: ${unmarked(message.body.slice(0, 200))}`;
  return el("span.name", words ?? t("An earlier message"));
}

function attached(file) {
  const label = t("Preview {name}", { name: file.name });
  const open = () => previewFile(file);
  const inline = isImage(file.name) && file.size <= MAX_INLINE_IMAGE_BYTES;
  const onerror = () => thumbnail.remove();
  const thumbnail =
    inline &&
    el(
      "button.thumbnail",
      { onclick: open },
      el("img", { loading: "lazy", src: file.url, alt: label, onerror }),
    );
  const viewable = !inline && (isImage(file.name) || mayBeText(file.name));
  return el(
    "div.attachment",
    thumbnail,
    el("div.row", download(file), viewable && iconButton("eye", label, open)),
  );
}
