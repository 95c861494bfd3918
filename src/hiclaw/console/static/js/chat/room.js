// A room: its history, and the box to write in.

import { query } from "../lib/api.js";
import { button } from "../lib/buttons.js";
import { openDialog } from "../lib/dialog.js";
import { el, fill, icon } from "../lib/dom.js";
import { t, tn } from "../lib/i18n.js";
import { emptyState, header } from "../lib/layout.js";
import { avatar } from "../lib/parts.js";
import { attempt } from "../lib/toast.js";
import { isAdmin, loadRooms, roomName, store } from "../store.js";
import { Composer } from "./composer.js";
import { isEditable } from "./message.js";
import { starter } from "./starter.js";
import { Timeline } from "./timeline.js";

export async function showRoom(root, signal, roomId) {
  const current = () => store.rooms.find(({ id }) => id === roomId);
  if (!current()) await loadRooms();
  const room = current();
  if (!room)
    throw new Error(t("There is no such room, or you are not in it. Pick one from the list."));

  const members = () => (current() ?? room).members;
  const mention = t("Mention an agent with @name");
  const composer = new Composer(
    roomId,
    room.host ? t("Message {name}", { name: room.host }) : mention,
    {
      members,
      lastOfMine: () => timeline.history.messages.findLast(isEditable),
      sent: () => attempt(() => timeline.showNewest()),
    },
  );
  const silence = emptyState(
    "chat",
    t("Nothing has been said here yet"),
    t("Write the first message below."),
  );
  silence.hidden = true;
  const timeline = new Timeline(
    roomId,
    {
      reply: (message) => composer.reply(message),
      edit: (message) => composer.edit(message),
      changed: ({ messages }) => (silence.hidden = messages.length > 0),
    },
    signal,
  );
  timeline.node.append(silence);

  const count = tn(room.members.length, "{count} member", "{count} members");
  const searching = { href: `/search${query({ room: roomId })}`, title: t("Search this room") };
  const top = header(
    roomName(room),
    el("span.spacer"),
    button(count, () => showMembers(members(), room.host, composer), {
      look: "quiet",
      symbol: "people",
    }),
    el("a.icon-button", { ...searching, "aria-label": searching.title }, icon("search")),
  );
  const guides = roomId === store.me.room && isAdmin();
  fill(
    root,
    top,
    timeline.node,
    guides && starter((words) => composer.send(words), signal),
    composer.node,
  );
  composer.tray.acceptOn(root);
  composer.focus();
  const at = Number(new URLSearchParams(location.search).get("at"));
  await timeline.open(Number.isSafeInteger(at) && at > 0 ? at : null);
}

function showMembers(names, host, composer) {
  function line(name) {
    const mention = () => {
      dialog.close();
      composer.mention(name);
    };
    return el(
      "li.member",
      avatar(name),
      el("div", el("p", name), name === host && el("p.hint", t("Answers without a mention"))),
      el("span.spacer"),
      name !== store.me.name && button(t("Mention"), mention, { look: "quiet" }),
    );
  }
  const dialog = openDialog(t("Members"), el("ul.members", names.map(line)));
}
