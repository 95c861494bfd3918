// Browser notifications. Of all open tabs, one stays connected in the background to show them.

import { messagePath, senderName, unmarked } from "./chat/message.js";
import { t } from "./lib/i18n.js";
import { go } from "./router.js";
import { roomName, store } from "./store.js";
import { listen, stayInBackground } from "./stream.js";

let duty = null;
let onDuty = false;
let attention = null;

/** They need HTTPS or localhost, and on Android a service worker. */
export const canNotify =
  isSecureContext && "Notification" in window && !navigator.userAgent.includes("Android");

const choiceKey = () => `notify/${store.me.name}`;

export const notificationsAreOn = () =>
  canNotify && Notification.permission === "granted" && localStorage.getItem(choiceKey()) === "on";

export async function setNotifications(on) {
  if (on && (await Notification.requestPermission()) !== "granted") {
    throw new Error(
      t("The browser blocks notifications from this site. Allow them in its site settings."),
    );
  }
  localStorage.setItem(choiceKey(), on ? "on" : "off");
  followChoice();
}

export function startNotifications() {
  if (!canNotify) return;
  listen("event", ({ type, message }) => onDuty && type === "message.posted" && consider(message));
  addEventListener("storage", ({ key }) => key === choiceKey() && followChoice());
  addEventListener("focus", followFocus);
  addEventListener("blur", followFocus);
  followChoice();
  followFocus();
}

/** Holds a lock that all tabs share, until the controller that it returns is aborted. */
function hold(name, mode, onHeld) {
  const controller = new AbortController();
  const { signal } = controller;
  const released = new Promise((resolve) => signal.addEventListener("abort", resolve));
  const held = () => {
    if (!signal.aborted) onHeld?.();
    return released;
  };
  navigator.locks.request(name, { mode, signal }, held).catch(() => {});
  return controller;
}

function followChoice() {
  duty?.abort();
  stayInBackground((onDuty = false));
  if (notificationsAreOn())
    duty = hold("notifier", "exclusive", () => stayInBackground((onDuty = true)));
}

function followFocus() {
  attention?.abort();
  if (document.hasFocus()) attention = hold("attention", "shared");
}

// The server mentions whoever an approval, a question, a result or a failure is for.
async function consider(message) {
  const { room: roomId, sender, body, kind, mentions } = message;
  const room = store.rooms.find((each) => each.id === roomId);
  const toMe = mentions.includes(store.me.name) || (room?.kind === "direct" && kind === "text");
  if (!toMe || sender === store.me.name) return;
  if ((await navigator.locks.query()).held.some(({ name }) => name === "attention")) return;
  const title = `${senderName(message)} · ${room ? roomName(room) : roomId}`;
  const words = unmarked(body).replace(`@${store.me.name} `, "").slice(0, 200);
  const shown = new Notification(title, { body: words, tag: roomId, renotify: true });
  shown.onclick = () => {
    focus();
    go(messagePath(message));
    shown.close();
  };
}
