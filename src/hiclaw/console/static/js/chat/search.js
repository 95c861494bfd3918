// Searching the messages of all my rooms, or of one.

import { get, query } from "../lib/api.js";
import { button } from "../lib/buttons.js";
import { el, fill } from "../lib/dom.js";
import { moment } from "../lib/format.js";
import { t } from "../lib/i18n.js";
import { emptyState, errorState, header, loading, page } from "../lib/layout.js";
import { roomName, store } from "../store.js";
import { decorate } from "./markdown.js";
import { face, messagePath, senderName, unmarked } from "./message.js";

const TYPING_MS = 200;
const [LEAD_CHARS, SNIPPET_CHARS] = [70, 280];

export function showSearch(root, signal) {
  const asked = new URLSearchParams(location.search);
  let [room, timer, searches] = [asked.get("room"), null, 0];
  const field = el("input", {
    type: "search",
    value: asked.get("q"),
    maxlength: 500,
    "aria-label": t("Search messages"),
    placeholder: t("Search messages"),
    oninput: () => {
      clearTimeout(timer);
      timer = setTimeout(search, TYPING_MS);
    },
    onkeydown: ({ key }) => key === "ArrowDown" && results.querySelector("a")?.focus(),
  });
  const results = el("div.hits");
  const widen = () => {
    room = null;
    scope.remove();
    search();
  };
  const scope =
    room &&
    el(
      "p.row.hint",
      t("Only in {room}", { room: nameOf(room) }),
      button(t("Search all rooms"), widen, { look: "quiet" }),
    );

  async function search() {
    if (signal.aborted) return;
    const [q, mine] = [field.value.trim(), ++searches];
    history.replaceState(null, "", `/search${query({ q, room })}`);
    if (!/[\p{L}\p{N}]/u.test(q)) {
      const advice = t(
        "Finds messages and names of files that have all of your words, newest first.",
      );
      return fill(results, emptyState("search", t("Search messages"), advice));
    }
    if (!results.querySelector("a")) fill(results, loading());
    const shown = await hits({ q, room }).catch((failure) => errorState(failure, search));
    const none = () =>
      emptyState("search", t("No message matches"), t("Try fewer or other words."));
    if (mine === searches) fill(results, shown.length === 0 ? none() : shown);
  }

  fill(root, header(t("Search")), el("div.search-bar", field, scope), page(results));
  field.focus();
  search();
}

function nameOf(roomId) {
  const room = store.rooms.find(({ id }) => id === roomId);
  return room ? roomName(room) : roomId;
}

async function hits(asked) {
  const { messages, next, indexing } = await get(`/messages${query(asked)}`);
  const words = asked.q.match(/[\p{L}\p{N}]+/gu).sort((one, other) => other.length - one.length);
  const pattern = new RegExp(`(${words.join("|")})`, "iu");
  const more = button(t("Show more"), async () =>
    more.replaceWith(...(await hits({ ...asked, before: next }))),
  );
  const partial = el("p.hint", t("Messages are still being indexed. Search again in a moment."));
  const found = messages.map((message) => hit(message, pattern));
  return [indexing && partial, ...found, next && more].filter(Boolean);
}

function hit(message, pattern) {
  const { body, attachment } = message;
  const whole =
    attachment && attachment.name !== body ? `${attachment.name}: ${body}` : unmarked(body);
  const start = Math.max(0, whole.search(pattern) - LEAD_CHARS);
  const cut = whole.length > start + SNIPPET_CHARS;
  const snippet = `${start ? "…" : ""}${whole.slice(start, start + SNIPPET_CHARS)}${cut ? "…" : ""}`;
  return el(
    "a.hit",
    { href: messagePath(message) },
    face(message),
    el(
      "div",
      el(
        "div.row",
        el("b", senderName(message)),
        el("span.hint", nameOf(message.room)),
        moment(message.at),
      ),
      decorate(el("p", snippet), pattern, (word) => el("mark", word)),
    ),
  );
}
