// A room's messages and drafts: the newest page first, older ones on scroll, new ones live.

import { get, path } from "../lib/api.js";
import { el, redraw } from "../lib/dom.js";
import { errorLine } from "../lib/forms.js";
import { day } from "../lib/format.js";
import { listen } from "../stream.js";
import { draftRow, messageRow } from "./message.js";

const PAGE_SIZE = 50;
const GROUP_MS = 5 * 60 * 1000;
const NEAR_EDGE_PX = 80;
// A draft ends just before its message arrives; lingering avoids a jump between the two.
const DRAFT_LINGER_MS = 300;

export class Timeline {
  #messages = new Map();
  #drafts = new Map();
  #complete = false;
  #loading = false;
  #heardWhileLoading = [];
  #pinned = true;
  #lastTop = 0;
  #list = el("div", { role: "log", "aria-label": "Messages" });
  #draftList = el("div");
  #error = errorLine();
  #older = el(
    "button.button.older",
    { hidden: true, onclick: () => this.#loadOlder() },
    "Show older messages",
  );
  #content = el("div.history", this.#older, this.#error, this.#list, this.#draftList);
  node = el(
    "div.scroller.timeline",
    { tabindex: 0, onscroll: () => this.#scrolled() },
    this.#content,
  );

  /** `onChange` gets the loaded messages, oldest first, and whether they are the whole history. */
  constructor(roomId, { onReply, onChange }, signal) {
    Object.assign(this, { roomId, onReply, onChange, signal });
    listen("event", ({ message }) => message?.room === roomId && this.#hear(message), signal);
    listen("draft", (draft) => draft.room === roomId && this.#hearDraft(draft), signal);
    // Drafts are not stored, so the end of one may fall between two connections.
    listen(
      "connected",
      () => [...this.#drafts.values()].forEach((draft) => this.#endDraft(draft)),
      signal,
    );
    const sizes = new ResizeObserver(() => this.#pinned && this.showNewest());
    sizes.observe(this.node);
    sizes.observe(this.#content);
    signal.addEventListener("abort", () => sizes.disconnect());
  }

  showNewest() {
    this.#pinned = true;
    this.node.scrollTop = this.node.scrollHeight;
    this.#lastTop = this.node.scrollTop;
  }

  async loadPage() {
    const before = this.#messages.size ? `&before=${this.#sorted()[0].id}` : "";
    this.#loading = true;
    try {
      const route = path`/rooms/${this.roomId}/messages?html=true&limit=${PAGE_SIZE}`;
      const { messages } = await get(route + before);
      this.#complete = messages.length < PAGE_SIZE;
      for (const message of messages) this.#messages.set(message.id, message);
      const fromBottom = this.node.scrollHeight - this.node.scrollTop;
      this.#draw();
      this.node.scrollTop = this.node.scrollHeight - fromBottom;
    } finally {
      this.#loading = false;
      this.#heardWhileLoading.splice(0).forEach((message) => this.#hear(message));
    }
  }

  #loadOlder() {
    if (this.#loading || this.#complete) return;
    this.#error.textContent = "";
    this.loadPage().catch((failure) => (this.#error.textContent = failure.message));
  }

  #scrolled() {
    const { scrollTop, scrollHeight, clientHeight } = this.node;
    // Only scrolling up lets go of the newest message; content that grows below does not.
    if (scrollHeight - scrollTop - clientHeight < NEAR_EDGE_PX) this.#pinned = true;
    else if (scrollTop < this.#lastTop) this.#pinned = false;
    this.#lastTop = scrollTop;
    if (scrollTop < NEAR_EDGE_PX) this.#loadOlder();
  }

  #hear(message) {
    if (this.#loading) {
      this.#heardWhileLoading.push(message);
      return;
    }
    // An edit from before the loaded pages would leave a hole in the history.
    if (!this.#complete && message.id < this.#sorted()[0]?.id) return;
    this.#messages.set(message.id, message);
    if (message.kind === "text") this.#endDraft(this.#drafts.get(message.sender));
    this.#draw();
  }

  #hearDraft(draft) {
    const last = this.#drafts.get(draft.sender);
    if (draft.body) this.#drafts.set(draft.sender, draft);
    else setTimeout(() => this.#endDraft(last), DRAFT_LINGER_MS);
    this.#drawDrafts();
  }

  #endDraft(draft) {
    if (!draft || this.#drafts.get(draft.sender) !== draft) return;
    this.#drafts.delete(draft.sender);
    this.#drawDrafts();
  }

  #drawDrafts() {
    redraw(this.#draftList, [...this.#drafts.values()], draftRow);
  }

  #sorted() {
    return [...this.#messages.values()].sort((one, other) => one.id - other.id);
  }

  #draw() {
    if (this.signal.aborted) return;
    const messages = this.#sorted();
    const rows = messages.flatMap((message, index) => {
      const previous = messages[index - 1];
      const date = day(message.at);
      const startsDay = !previous || day(previous.at) !== date;
      const continues = !startsDay && continuesFrom(previous, message);
      const row = { message, continues, repliedTo: this.#messages.get(message.replyTo) };
      return startsDay ? [{ date }, row] : [row];
    });
    redraw(this.#list, rows, (row) =>
      row.date ? el("p.day", row.date) : messageRow(row, this.onReply),
    );
    this.#older.hidden = this.#complete;
    this.onChange(messages, this.#complete);
  }
}

function continuesFrom(previous, message) {
  return (
    previous.sender === message.sender && new Date(message.at) - new Date(previous.at) < GROUP_MS
  );
}
