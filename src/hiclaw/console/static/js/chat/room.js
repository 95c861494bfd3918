// A room: its history, and the box to write in.

import { get } from "../lib/api.js";
import { el, fill } from "../lib/dom.js";
import { header } from "../lib/parts.js";
import { markRead, store } from "../store.js";
import { Composer } from "./composer.js";
import { Timeline } from "./timeline.js";

const EXAMPLE = "hire a Python developer and have them write a CSV de-duplicator with tests";

export async function showRoom(root, signal, roomId) {
  const among = (rooms) => rooms.find(({ id }) => id === roomId);
  const room = among(store.rooms) ?? among((await get("/rooms")).rooms);
  if (!room)
    throw new Error("There is no such room, or you are not in it. Pick one from the list.");

  const isHome = roomId === store.me.room;
  const placeholder = room.host ? `Message ${room.host}` : "Mention an agent with @name";
  const composer = new Composer(roomId, placeholder, () => timeline.showNewest());
  const example = el(
    "button.example",
    { onclick: () => composer.send(EXAMPLE) },
    el("b", "Try it"),
    EXAMPLE,
  );
  const silence = el("p.hint", "Nothing has been said here yet. Write the first message below.");
  const starter = el("div.starter");

  function onChange(messages, complete) {
    if (messages.length) markRead(roomId, messages.at(-1).id);
    const untried = isHome && complete && messages.every(({ sender }) => sender !== store.me.name);
    fill(starter, untried ? example : !messages.length && silence);
  }

  const timeline = new Timeline(
    roomId,
    { onChange, onReply: (message) => composer.replyTo(message) },
    signal,
  );
  const members = el("span.hint.name", room.members.join(", "));
  fill(
    root,
    header(isHome ? "Manager" : room.title, members),
    timeline.node,
    starter,
    composer.node,
  );
  composer.focus();
  await timeline.loadPage();
}
