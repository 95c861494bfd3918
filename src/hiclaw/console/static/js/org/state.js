// An agent's role and state in words, and who may look into its home.

import { t } from "../lib/i18n.js";
import { badge } from "../lib/parts.js";
import { isAdmin } from "../store.js";

export const ROLES = { manager: "Manager", leader: "Leader", worker: "Worker" };

export const ACTIVITIES = {
  working: [t("Working"), "busy"],
  held: [t("Held up"), "warn"],
  idle: [t("Idle"), "plain"],
  Sleeping: [t("Sleeping"), "plain"],
  Stopped: [t("Stopped"), "plain"],
  Pending: [t("Being set up"), "warn"],
  Failed: [t("Cannot work"), "bad"],
};

export function activity({ busy, phase, task }) {
  if (busy || task?.state === "running" || task?.state === "checking") return "working";
  if (phase !== "Running") return phase;
  return ["blocked", "review"].includes(task?.state) ? "held" : "idle";
}

export const activityBadge = (agent) => badge(...ACTIVITIES[activity(agent)]);

export const changesAgents = ({ type }) =>
  /^(task|worker|manager|team|human|account|agent|turn|package|system)\.|^message\.posted/.test(
    type,
  );

export const mayReadHome = ({ home }) => isAdmin() || home !== "manager/";
