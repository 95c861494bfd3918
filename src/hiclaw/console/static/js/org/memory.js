// What an agent remembers: lasting notes, a day's notes, and a search of all of it.

import { rendered } from "../chat/markdown.js";
import { fileEditor } from "../files/editor.js";
import { get, path, query } from "../lib/api.js";
import { el, fill } from "../lib/dom.js";
import { input } from "../lib/fields.js";
import { searchBox } from "../lib/filters.js";
import { choiceForm } from "../lib/forms.js";
import { t } from "../lib/i18n.js";
import { part } from "../lib/layout.js";
import { filePath } from "../lib/parts.js";
import { attempt } from "../lib/toast.js";
import { about, newest } from "../live.js";
import { isAdmin, store } from "../store.js";
import { mayReadHome } from "./state.js";

export async function memoryTab({ name, home }, signal) {
  const route = path`/memory/${name}`;
  const editor = (key) =>
    fileEditor(key, { writable: isAdmin(), live: [about("file", "turn"), signal] });
  const [shared, mine, days] = await Promise.all([
    mayReadHome({ home }) && editor(`${home}MEMORY.md`),
    editor(`private/${store.me.room}/${home.split("/").at(-2)}/MEMORY.md`),
    dailyNotes(route),
  ]);
  return [
    search(route),
    shared && part(t("Lasting notes"), t("It has these in every conversation."), null, shared),
    part(
      t("Private notes"),
      t("It has these only where it talks with you in private."),
      null,
      mine,
    ),
    days,
  ];
}

const passage = ({ key, place, text }) =>
  el(
    "div.card.stack.passage",
    el("div.row", el("a", { href: filePath(key) }, key), el("span.hint", place)),
    el("p.plain", text),
  );

/** A search box, and below it what `find(words)` resolves to. */
export function passageSearch(label, find) {
  const found = el("div.stack", { role: "status" });
  async function run({ words }) {
    const results = words.trim() ? await find(words) : null;
    fill(
      found,
      results?.map(passage),
      results?.length === 0 && el("p.hint", t("Nothing was found. Try other words.")),
    );
  }
  const form = choiceForm(searchBox("words", label), [{ label: t("Search"), run }]);
  form.classList.add("one-line");
  return el("div.stack", form, found);
}

const search = (route) =>
  passageSearch(
    t("Search its memory"),
    async (words) => (await get(`${route}/search${query({ query: words })}`)).results,
  );

async function dailyNotes(route) {
  const day = input("day", { type: "date", "aria-label": t("Day"), onchange: () => attempt(load) });
  const list = el("div.stack");
  const load = newest(
    () => get(`${route}/notes${query({ day: day.value })}`),
    ({ day: shown, notes, outcomes }) => {
      day.value ||= shown;
      const ended = outcomes.length > 0 && el("div.card.passage", rendered(outcomes.join("\n")));
      fill(
        list,
        notes.map(passage),
        ended,
        !notes.length && !ended && el("p.hint", t("It noted nothing on this day.")),
      );
    },
  );
  await load();
  return part(t("Daily notes"), null, el("div", day), list);
}
