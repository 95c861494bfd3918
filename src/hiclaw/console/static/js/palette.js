// The command palette: pages, rooms, tasks and actions by name.

import { markAllRead, unreadIn } from "./chat/unread.js";
import { get, path, query } from "./lib/api.js";
import { openDialog } from "./lib/dialog.js";
import { el, icon } from "./lib/dom.js";
import { t } from "./lib/i18n.js";
import { matching, Picker } from "./lib/picker.js";
import { attempt } from "./lib/toast.js";
import { myPlaces } from "./places.js";
import { go } from "./router.js";
import { choose, LANGUAGES, logOut, setTheme, THEMES } from "./settings/account.js";
import { showShortcuts } from "./shortcuts.js";
import { roomName, roomPath, store } from "./store.js";

const MAX_SHOWN = 60;
const TYPING_MS = 150;

export function showPalette(typed) {
  if (document.querySelector("dialog.palette")) return;
  const field = el("input", {
    role: "combobox",
    "aria-expanded": "true",
    "aria-label": t("Search or jump to"),
    placeholder: t("Type a page, room, task or command"),
    autocomplete: "off",
    oninput: update,
    onkeydown: (event) => picker.handles(event),
  });
  const picker = new Picker(field, t("Results"));
  const dialog = openDialog(t("Search or jump to"), [field, picker.node], { look: "palette" });
  const [rooms, others] = [roomChoices(), [...placeChoices(), ...actionChoices()]];
  let timer = null;

  function show(choices, options) {
    const option = ({ symbol, href, run = () => go(href), ...rest }) => ({
      ...rest,
      symbol: icon(symbol),
      run: () => {
        dialog.close();
        attempt(run);
      },
    });
    picker.show(choices.map(option), options);
  }

  function update() {
    clearTimeout(timer);
    const words = field.value.trim();
    if (words.startsWith("#")) return show(matching(rooms, words.slice(1)).slice(0, MAX_SHOWN));
    if (!words) return show([...rooms.slice(0, 4), ...others]);
    const found = matching([...others, ...rooms], words).slice(0, MAX_SHOWN);
    const label = t("Search messages for “{words}”", { words });
    found.push({ symbol: "search", label, href: `/search${query({ q: words })}` });
    show(found);
    timer = setTimeout(async () => {
      const tasks = await taskChoices(words).catch(() => []);
      if (field.value.trim() === words) show([...found, ...tasks], { keep: true });
    }, TYPING_MS);
  }

  field.value = typed;
  update();
}

const placeChoices = () =>
  myPlaces()
    .filter(({ href }) => href !== "/")
    .map(({ href, icon: symbol, label, key }) => ({
      href,
      symbol,
      label: t(label),
      also: label,
      hint: key && `G ${key.toUpperCase()}`,
    }));

function roomChoices() {
  const choice = (room) => {
    const { count, last } = unreadIn(room.id);
    return {
      href: roomPath(room.id),
      symbol: room.kind === "direct" ? "chat" : "room",
      label: roomName(room),
      also: room.id,
      hint: count ? t("{count} unread", { count: count > 99 ? "99+" : count }) : t("Room"),
      last,
    };
  };
  return store.rooms.map(choice).sort((one, other) => other.last - one.last);
}

async function taskChoices(words) {
  const { tasks } = await get(`/tasks${query({ q: words, limit: 8 })}`);
  return tasks.map(({ id, title, assignee }) => ({
    href: path`/tasks/${id}`,
    symbol: "tasks",
    label: title,
    hint: assignee,
  }));
}

const actionChoices = () => [
  { symbol: "check", label: t("Mark all rooms as read"), run: markAllRead },
  ...THEMES.map(([theme, name]) => ({
    symbol: "theme",
    label: t("Theme: {name}", { name }),
    run: () => setTheme(theme),
  })),
  ...LANGUAGES.map(([language, name]) => ({
    symbol: "globe",
    label: t("Language: {name}", { name }),
    also: "language chinese 语言",
    run: () => choose({ language }),
  })),
  { symbol: "command", label: t("Keyboard shortcuts"), hint: "?", run: showShortcuts },
  { symbol: "logout", label: t("Log out"), run: logOut },
];
