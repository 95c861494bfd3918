// A room's scrolling history: older and newer pages on scroll, new messages live.

import { button } from "../lib/buttons.js";
import { el, redraw } from "../lib/dom.js";
import { t } from "../lib/i18n.js";
import { attempt } from "../lib/toast.js";
import { store, watch } from "../store.js";
import { listen } from "../stream.js";
import { draftList } from "./drafts.js";
import { History } from "./history.js";
import { rowsOf } from "./rows.js";
import { markRead, unreadIn } from "./unread.js";

const AT_END_PX = 60;
const LOAD_AHEAD_PX = 400;

export class Timeline {
  #pinned = true;
  #lastTop = 0;
  #firstUnread = null;
  #drawQueued = false;
  #opened = false;
  #list = el("div", { role: "log", "aria-label": t("Messages") });
  #older = button(t("Show older messages"), () => this.#extend("loadOlder"), { hidden: true });
  #newer = button(t("Show newer messages"), () => this.#extend("loadNewer"), { hidden: true });
  #latest = button(t("Jump to the latest"), () => this.showNewest(), {
    symbol: "down",
    hidden: true,
  });
  #content = el("div.history", this.#older, this.#list, this.#newer);
  #scroller = el(
    "div.scroller.timeline",
    { tabindex: 0, onscroll: () => this.#scrolled() },
    this.#content,
  );
  node = el("div.timeline-frame", this.#scroller, this.#latest);

  /** `room` has `reply(message)`, `edit(message)` and `changed(history)`. */
  constructor(roomId, room, signal) {
    this.history = new History(roomId);
    this.signal = signal;
    this.room = {
      ...room,
      loaded: (id) => this.history.find(id),
      jumpTo: (id) => attempt(() => this.jumpTo(id)),
    };
    this.drafts = this.#content.appendChild(draftList(roomId, signal));
    listen("event", ({ message }) => message?.room === roomId && this.#hear(message), signal);
    document.addEventListener("visibilitychange", () => this.#settle(), { signal });
    let inbox = store.inbox;
    watch(() => inbox !== (inbox = store.inbox) && this.#draw(), signal);
    const sizes = new ResizeObserver(() => this.#settle());
    sizes.observe(this.#scroller);
    sizes.observe(this.#content);
    signal.addEventListener("abort", () => sizes.disconnect());
  }

  /** At the message `id`, or else at the newest. */
  async open(id) {
    const { read, count } = unreadIn(this.history.roomId);
    await this.history.open(id);
    const { messages, hasOlder } = this.history;
    const isNew = (message) => message.id > read && message.sender !== store.me.name;
    // The line would be false if the unread ones began before this page.
    if (count && read && !(hasOlder && isNew(messages[0])))
      this.#firstUnread = messages.find(isNew)?.id;
    this.#opened = true;
    this.#pinned = !id;
    this.#draw();
    if (id) this.#reveal(id);
  }

  async jumpTo(id) {
    if (this.history.find(id)) this.#reveal(id);
    else await this.open(id);
  }

  async showNewest() {
    if (this.history.hasNewer) await this.history.open();
    this.#pinned = true;
    this.#draw();
  }

  #row(id) {
    return this.#list.querySelector(`.message[data-id="${id}"]`);
  }

  #reveal(id) {
    this.#list.querySelector(".sought")?.classList.remove("sought");
    this.#row(id)?.classList.add("sought");
    this.#row(id)?.scrollIntoView({ block: "center" });
    this.#pinned = false;
    this.#scrolled();
  }

  async #extend(direction) {
    if (this.history.loading) return;
    await this.history[direction]();
    this.#draw();
  }

  #scrolled() {
    const { scrollTop, scrollHeight, clientHeight } = this.#scroller;
    const { hasOlder, hasNewer } = this.history;
    const below = scrollHeight - scrollTop - clientHeight;
    // Only scrolling up lets go of the newest message; content that grows below does not.
    if (below < AT_END_PX && !hasNewer) this.#pinned = true;
    else if (scrollTop < this.#lastTop) this.#pinned = false;
    this.#lastTop = scrollTop;
    this.#report();
    if (hasOlder && scrollTop < LOAD_AHEAD_PX) this.#older.click();
    else if (hasNewer && below < LOAD_AHEAD_PX) this.#newer.click();
  }

  #hear(message) {
    this.history.hear(message);
    if (this.#drawQueued || this.history.loading) return;
    this.#drawQueued = true;
    queueMicrotask(() => {
      this.#drawQueued = false;
      this.history.trim(this.#pinned ? "oldest" : "newest");
      this.#draw();
    });
  }

  #draw() {
    if (this.signal.aborted || !this.#opened) return;
    const { hasOlder, hasNewer } = this.history;
    if (hasNewer) this.#pinned = false;
    const restore = this.#pinned ? null : this.#holdPosition();
    const rows = rowsOf(this.history, this.#firstUnread, this.room);
    redraw(
      this.#list,
      rows,
      ({ draw }) => draw(),
      ({ key }) => key,
    );
    this.#older.hidden = !hasOlder;
    this.#newer.hidden = !hasNewer;
    this.drafts.hidden = hasNewer;
    this.room.changed(this.history);
    restore?.();
    this.#settle();
  }

  /** Returns a function that puts the topmost visible message back where it is now. */
  #holdPosition() {
    const bottomOf = (node) => node.getBoundingClientRect().bottom;
    const { top } = this.#scroller.getBoundingClientRect();
    const anchor = [...this.#list.querySelectorAll(".message")].find((row) => bottomOf(row) > top);
    const before = anchor && bottomOf(anchor);
    return () => {
      const row = anchor && this.#row(anchor.dataset.id);
      if (row) this.#scroller.scrollTop += bottomOf(row) - before;
      this.#lastTop = this.#scroller.scrollTop;
    };
  }

  #settle() {
    if (this.#pinned) {
      this.#scroller.scrollTop = this.#scroller.scrollHeight;
      this.#lastTop = this.#scroller.scrollTop;
    }
    this.#report();
  }

  #report() {
    const { roomId, messages } = this.history;
    this.#latest.hidden = this.#pinned;
    if (this.#pinned && this.#opened && !document.hidden && messages.length)
      markRead(roomId, messages.at(-1).id);
  }
}
