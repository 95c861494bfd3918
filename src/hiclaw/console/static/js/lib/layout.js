// The frame of a view, its sections, and what stands in for missing content.

import { el, fill, icon, iconButton } from "./dom.js";
import { t } from "./i18n.js";

export function setMenuOpen(open) {
  document.body.classList.toggle("menu-open", open);
  document.getElementById("view").inert = open;
  if (open) document.querySelector("#sidebar a").focus();
}

/** The top of a view. It names the browser's tab too. */
export function header(title, ...extras) {
  document.title = `${title} · HiClaw`;
  const menu = iconButton("menu", t("Open the menu"), () => setMenuOpen(true));
  menu.classList.add("menu-button");
  return el("header.top", menu, el("h1", title), extras);
}

export const page = (...content) => el("div.scroller", el("div.page", content));

/** A view with a header, whose `parent` is `[address, label]`. Returns the place of its buttons. */
export function layOut(root, title, content, { actions, parent } = {}) {
  const buttons = el("div.top-actions", actions);
  const top = header(title, buttons);
  if (parent) {
    top.querySelector("h1").before(el("a.crumb", { href: parent[0] }, parent[1], icon("chevron")));
  }
  fill(root, top, el("div.scroller", el("div.page.wide", content)));
  return buttons;
}

export const section = (title, ...content) => el("section.stack", el("h2", title), content);

export const part = (title, advice, action, ...content) =>
  el(
    "section.stack.part",
    el("div.part-top", el("div", el("h2", title), advice && el("p.hint", advice)), action),
    content,
  );

export const emptyState = (symbol, title, advice, action) =>
  el("div.empty", icon(symbol), el("h2", title), el("p", advice), action);

/** What went wrong, and a button that calls `retry`. */
export const errorState = (failure, retry) =>
  emptyState(
    "alert",
    t("This cannot be shown"),
    failure.message,
    el("button.button", { onclick: retry }, t("Try again")),
  );

/** Fades in only if the wait is long enough to notice. */
export const loading = () => el("div.loading", { role: "status", "aria-label": t("Loading") });
