// The server's events. Each new connection carries on from the last id, so none is missed.

import { API, get } from "./lib/api.js";

const RETRY_MS = 1000;
const listeners = new EventTarget();
let source = null;
let lastId = null;
let retry = null;
let failures = 0;

/** Topics: "event", "draft", "connected" and "disconnected". `signal` ends the subscription. */
export function listen(topic, listener, signal) {
  listeners.addEventListener(topic, (event) => listener(event.detail), { signal });
}

const announce = (topic, detail) => listeners.dispatchEvent(new CustomEvent(topic, { detail }));

/** Resolves once the stream has a position: whatever is fetched later is at least that new. */
export function start() {
  connect();
  document.addEventListener("visibilitychange", followVisibility);
  // A connection can die without a word when the network changes.
  addEventListener("online", connect);
  return new Promise((resolve) => listen("connected", resolve));
}

// Browsers allow six connections to a server, so tabs in the background give theirs up.
function followVisibility() {
  if (!document.hidden) connect();
  else if (lastId !== null) disconnect();
}

function disconnect() {
  clearTimeout(retry);
  source?.close();
}

function connect() {
  disconnect();
  source = new EventSource(`${API}/events?html=true${lastId === null ? "" : `&after=${lastId}`}`);
  source.addEventListener("ready", (frame) => {
    lastId = frame.lastEventId;
    failures = 0;
    announce("connected");
    if (document.hidden) disconnect();
  });
  source.addEventListener("message", (frame) => {
    lastId = frame.lastEventId;
    announce("event", JSON.parse(frame.data));
  });
  source.addEventListener("draft", (frame) => announce("draft", JSON.parse(frame.data)));
  source.addEventListener("error", () => {
    disconnect();
    retry = setTimeout(connect, RETRY_MS);
    // One break is routine: a change of password, for one, swaps the session.
    if (++failures < 2) return;
    announce("disconnected");
    // EventSource hides the status. If the session has ended, this leads to the login page.
    get("/me").catch(() => {});
  });
}
