// Pieces that several views share.

import { path } from "./api.js";
import { el, icon, iconButton } from "./dom.js";
import { size } from "./format.js";

const AVATAR_HUES = 6;

export function setMenuOpen(open) {
  document.body.classList.toggle("menu-open", open);
  document.getElementById("view").inert = open;
  if (open) document.querySelector("#sidebar a").focus();
}

/** The top of a view. It names the browser's tab too. */
export function header(title, ...extras) {
  document.title = `${title} · HiClaw`;
  const menu = iconButton("menu", "Open the menu", () => setMenuOpen(true));
  menu.classList.add("menu-button");
  return el("header.top", menu, el("h1", title), extras);
}

export const page = (...content) => el("div.scroller", el("div.page", content));

export const section = (title, ...content) => el("section.stack", el("h2", title), content);

export const emptyState = (symbol, title, advice, action) =>
  el("div.empty", icon(symbol), el("h2", title), el("p", advice), action);

export const taskLink = (id, label = id) => el("a", { href: path`/tasks/${id}` }, label);

export function avatar(name) {
  const letters = [...name];
  const hash = letters.reduce((sum, letter) => (sum * 41 + letter.codePointAt(0)) % 997, 0);
  const hue = hash % AVATAR_HUES;
  return el(`span.avatar.hue-${hue}`, { "aria-hidden": "true" }, letters[0].toUpperCase());
}

export function download({ name, url, size: bytes }) {
  const weight = bytes !== undefined && el("small", size(bytes));
  return el("a.file", { href: url, download: true }, icon("download"), el("bdi", name), weight);
}
