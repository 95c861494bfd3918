// What the whole console shares: who I am, the system's status, my rooms and my inbox.

import { get, path } from "./lib/api.js";
import { about, keepFresh } from "./live.js";
import { listen } from "./stream.js";

export const store = { me: null, status: null, rooms: [], inbox: [] };

const changes = new EventTarget();
const changed = () => changes.dispatchEvent(new Event("change"));
const newestHeard = new Map();

/** Call `draw` now and after every change. */
export function watch(draw, signal) {
  changes.addEventListener("change", draw, { signal });
  draw();
}

export const isAdmin = () => store.me.role === "admin";
export const homePath = () => path`/rooms/${store.me.room}`;

export async function open() {
  listen("event", noteMessage);
  addEventListener("storage", changed);
  store.me = await get("/me");
  await Promise.all([
    keepFresh(loadStatus, about("system", "provider")),
    keepFresh(loadRooms, about("room", "account")),
    keepFresh(loadInbox, about("task", "approval", "project")),
  ]);
}

let statusRequests = 0;

export async function loadStatus() {
  const request = ++statusRequests;
  const status = await get("/status");
  // Answers can overtake each other.
  if (request < statusRequests && store.status) return;
  store.status = status;
  changed();
}

async function loadRooms() {
  store.rooms = (await get("/rooms")).rooms;
  changed();
}

async function loadInbox() {
  const [{ approvals }, { tasks }, { projects }] = await Promise.all([
    get("/approvals"),
    get("/tasks?state=blocked&state=review&state=failed"),
    get("/projects"),
  ]);
  const isMyPlan = ({ status, person }) => status === "planning" && person === store.me.name;
  const plans = await Promise.all(
    projects.filter(isMyPlan).map(({ id }) => get(path`/projects/${id}`)),
  );
  store.inbox = [
    ...approvals.map((approval) => ({ approval })),
    ...plans.map((plan) => ({ plan })),
    ...tasks.filter(waitsOnMe).map((task) => ({ task })),
  ];
  changed();
}

function waitsOnMe(task) {
  if (task.state === "review") return task.reviewer === store.me.name;
  if (task.person !== store.me.name) return false;
  if (["question", "budget"].includes(task.reason)) return true;
  // Other trouble in a subtask is for its coordinator to settle.
  return !task.parent && (task.state === "failed" || task.reason === "stuck");
}

function noteMessage({ type, message }) {
  if (type !== "message.posted") return;
  newestHeard.set(message.room, message.id);
  changed();
}

const readKey = (roomId) => `read/${store.me.name}/${roomId}`;

export function isUnread(room) {
  const newest = Math.max(room.lastMessage, newestHeard.get(room.id) ?? 0);
  return newest > Number(localStorage.getItem(readKey(room.id)));
}

export function markRead(roomId, messageId) {
  if (localStorage.getItem(readKey(roomId)) === String(messageId)) return;
  localStorage.setItem(readKey(roomId), messageId);
  changed();
}
