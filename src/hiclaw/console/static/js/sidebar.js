// Navigation: the places, the rooms and my account.

import { unreadIn } from "./chat/unread.js";
import { el, fill, icon, iconButton, redraw } from "./lib/dom.js";
import { byName } from "./lib/format.js";
import { t } from "./lib/i18n.js";
import { setMenuOpen } from "./lib/layout.js";
import { avatar } from "./lib/parts.js";
import { attempt } from "./lib/toast.js";
import { isCurrent, myPlaces } from "./places.js";
import { logOut } from "./settings/account.js";
import { COMMAND_KEY, openPalette } from "./shortcuts.js";
import { roomName, roomPath, store, watch } from "./store.js";

const ROOM_GROUPS = {
  direct: t("Direct messages"),
  project: t("Project rooms"),
  team: t("Team rooms"),
  worker: t("Worker rooms"),
  private: t("Private rooms"),
};
const MAX_PER_GROUP = 10;
const folded = new Set(JSON.parse(localStorage.getItem("folded")));
// Of the groups of pages under the rooms, one is open at a time: at first, that of this page.
let openGroup = null;

export function drawSidebar() {
  const name = store.me.displayName || store.me.name;
  const settings = { href: "/settings", "aria-label": t("Settings"), title: t("Settings") };
  fill(
    document.getElementById("account"),
    avatar(name),
    el("span.name", name),
    el("a.icon-button", settings, icon("settings")),
    iconButton("logout", t("Log out"), () => attempt(logOut)),
  );
  const finder = document.getElementById("finder");
  fill(
    finder,
    icon("search"),
    el("span.name", t("Search or jump to")),
    el("kbd", `${COMMAND_KEY} K`),
  );
  finder.addEventListener("click", () => openPalette());
  addEventListener("navigated", () => {
    openGroup = myPlaces().find(({ href }) => isCurrent(href))?.group;
    draw();
  });
  addEventListener("keydown", ({ key }) => key === "Escape" && setMenuOpen(false));
  // The open menu makes the view inert, so a tap beside it lands on the shell.
  const shell = document.querySelector(".shell");
  shell.addEventListener("click", ({ target }) => target === shell && setMenuOpen(false));
  watch(draw);
}

function draw() {
  const places = myPlaces().filter(({ paletteOnly }) => !paletteOnly);
  const { "": daily = [], ...groups } = Object.groupBy(places, ({ group = "" }) => group);
  const rooms = Object.groupBy(store.rooms, ({ kind }) => kind);
  const placeRows = ([group, members]) => [
    { group, heading: t(group) },
    ...(group === openGroup ? members.map(placeEntry) : []),
  ];
  const roomRows = ([kind, heading]) =>
    rooms[kind] ? section(kind, heading, roomEntries(rooms[kind])) : [];
  // A heading keeps its node, and so the focus, when it is pressed.
  const show = (id, rows) =>
    redraw(document.getElementById(id), rows, row, (item) => item.group ?? JSON.stringify(item));
  show("places", daily.map(placeEntry));
  show("rooms", Object.entries(ROOM_GROUPS).flatMap(roomRows));
  show("groups", Object.entries(groups).flatMap(placeRows));
  for (const button of document.querySelectorAll("#sidebar [data-group]"))
    button.ariaExpanded = String(isOpen(button.dataset.group));
}

const isOpen = (group) => (group in ROOM_GROUPS ? !folded.has(group) : group === openGroup);

/** A folded section still shows where I am and what calls for me. */
function section(group, heading, entries) {
  const shown = folded.has(group)
    ? entries.filter((entry) => entry.current || entry.urgent)
    : entries;
  return [{ group, heading }, ...shown];
}

function placeEntry({ href, icon: symbol, label }) {
  const count = href === "/inbox" ? store.inboxTotal : 0;
  return { href, symbol, label: t(label), count, urgent: count > 0, current: isCurrent(href) };
}

/** Of many rooms, those that matter now. The palette has the rest. */
function roomEntries(rooms) {
  const weight = ({ id }) => {
    if (id === store.me.room || isCurrent(roomPath(id))) return Number.MAX_SAFE_INTEGER;
    const { mentions, last } = unreadIn(id);
    return last + (mentions ? 2 ** 48 : 0);
  };
  const ranked = rooms.map((room) => [weight(room), room]).sort(([one], [other]) => other - one);
  const entries = ranked.slice(0, MAX_PER_GROUP).map(([, room]) => roomEntry(room));
  entries.sort((one, other) => one.rank - other.rank || byName(one.label, other.label));
  const hidden = rooms.length - entries.length;
  return hidden ? [...entries, { hidden }] : entries;
}

function roomEntry(room) {
  const { count, mentions, last } = unreadIn(room.id);
  return {
    href: roomPath(room.id),
    symbol: room.kind === "direct" ? "chat" : "room",
    label: roomName(room),
    count,
    unread: count > 0,
    urgent: mentions > 0 || (room.kind === "direct" && count > 0),
    current: isCurrent(roomPath(room.id)),
    // Rooms where nothing was ever said go last.
    rank: room.id === store.me.room ? 0 : last ? 1 : 2,
  };
}

function row({ group, heading, hidden, href, symbol, label, count, unread, urgent, current }) {
  if (group) return foldingHeading(group, heading);
  if (hidden) {
    const more = el("span.name", t("{count} more", { count: hidden }));
    return el("button.entry", { onclick: () => openPalette("#") }, icon("search"), more);
  }
  const badge = {
    role: "img",
    "aria-label": unread ? t("{count} unread", { count }) : String(count),
  };
  return el(
    unread ? "a.entry.unread" : "a.entry",
    { href, "aria-current": current && "page" },
    icon(symbol),
    el("span.name", label),
    count > 0 &&
      el(urgent ? "span.count.urgent" : "span.count", badge, count > 99 ? "99+" : String(count)),
  );
}

function foldingHeading(group, heading) {
  function onclick() {
    if (!(group in ROOM_GROUPS)) openGroup = isOpen(group) ? null : group;
    else if (!folded.delete(group)) folded.add(group);
    localStorage.setItem("folded", JSON.stringify([...folded]));
    draw();
  }
  return el("h2", el("button", { "data-group": group, onclick }, heading, icon("chevron")));
}
