// A task's state in words.

import { el } from "../lib/dom.js";
import { capitalised } from "../lib/format.js";

const BLOCKED_LABELS = { question: "Question", approval: "Needs approval", paused: "Paused" };

export function stateBadge({ state, reason, verified }) {
  const label = BLOCKED_LABELS[reason] ?? capitalised(state);
  return el(`span.badge.state-${state}`, verified ? `${label}, ${verified}` : label);
}

export function standing({ state, waitsFor, detail }) {
  if (state === "blocked") return capitalised(waitsFor);
  if (waitsFor) return `Waits for ${waitsFor}`;
  return state === "failed" || state === "cancelled" ? detail : "";
}

export const TESTS_BY = {
  requester: "The requester's",
  worker: "The Worker's own",
  both: "The requester's and the Worker's own",
};

export const VERIFIED = {
  checked: "Checked by the server",
  reviewed: "Approved by its reviewer",
  unchecked: "Unchecked: no check was asked for",
  override: "Accepted by a person's override",
};
