// A task's state in words.

import { el } from "../lib/dom.js";
import { t } from "../lib/i18n.js";

export const STATES = {
  waiting: t("Waiting"),
  queued: t("Queued"),
  running: t("Running"),
  checking: t("Checking"),
  review: t("Review##state"),
  blocked: t("Blocked"),
  failed: t("Failed"),
  done: t("Done"),
  cancelled: t("Cancelled"),
};
const REASONS = {
  question: t("Question"),
  approval: t("Needs approval"),
  paused: t("Paused"),
  budget: t("Out of budget"),
  stuck: t("Stuck"),
};
const DONE = {
  checked: t("Done, checked"),
  reviewed: t("Done, reviewed"),
  unchecked: t("Done, unchecked"),
  override: t("Done, override"),
};

export const stateLabel = ({ state, reason, verified }) =>
  REASONS[reason] ?? DONE[verified] ?? STATES[state];

export const stateBadge = (task) => el(`span.badge.state-${task.state}`, stateLabel(task));

export const hasEnded = ({ state }) => state === "done" || state === "cancelled";

// The server says in English what a task waits for.
const WAITS = [
  [/^review by (.+)$/, (name) => t("Waits for review by {name}", { name })],
  [/^the plan's confirmation$/, () => t("Waits for the plan's confirmation")],
  [/^its project$/, () => t("Waits for its project")],
  [/^its subtasks$/, () => t("Waits for its subtasks")],
  [/^(\S+) to hand it in$/, (name) => t("Waits for {name} to hand it in", { name })],
  [/^everything to be resumed$/, () => t("Waits for everything to be resumed")],
  [/^(\S+): it is stopped$/, (name) => t("Waits for {name}, which is stopped", { name })],
  [
    /^(\S+) to finish another task$/,
    (name) => t("Waits for {name} to finish another task", { name }),
  ],
  [/^a free slot$/, () => t("Waits for a free slot")],
  [/^a copy of a host folder$/, () => t("Waits for a copy of a host folder")],
  [/^task-/, () => t("Waits for other tasks")],
  [/^([^]*)$/, (what) => t("Waits for {what}", { what })],
];

export function standing({ state, waitsFor, detail }) {
  if (["blocked", "failed", "cancelled"].includes(state)) return detail;
  if (!waitsFor) return "";
  const [pattern, words] = WAITS.find(([each]) => each.test(waitsFor));
  return words(pattern.exec(waitsFor)[1]);
}

export const TESTS_BY = {
  requester: t("The requester's"),
  worker: t("The Worker's own"),
  both: t("The requester's and the Worker's own"),
};

export const VERIFIED = {
  checked: t("Checked by the server"),
  reviewed: t("Approved by its reviewer"),
  unchecked: t("Unchecked: no check was asked for"),
  override: t("Accepted by a person's override"),
};

export const OPEN_STATES = ["waiting", "queued", "running", "checking", "review", "blocked"];

export const isOpenProject = ({ status }) => !["completed", "cancelled"].includes(status);
