// A task's steps (what was said and run) and its history (what the ledger recorded).

import { get, path, query } from "../lib/api.js";
import { quiet } from "../lib/buttons.js";
import { el, redraw } from "../lib/dom.js";
import { moment } from "../lib/format.js";
import { t } from "../lib/i18n.js";
import { keepFresh } from "../live.js";
import { STATES } from "./state.js";

const PAGE = 100;
const EVENTS = {
  "task.created": t("Created"),
  "task.amended": t("Edited"),
  "task.reassigned": t("Reassigned"),
  "task.told": t("Message##event"),
  "task.changes_requested": t("Changes requested"),
  "turn.ended": t("Turn ended"),
  "skill.loaded": t("Skill loaded"),
  "mcp.called": t("Tool called"),
  "approval.requested": t("Approval asked for"),
};

export const concerns =
  (id) =>
  ({ task, message }) =>
    (task ?? message?.task) === id;

export function stepsTab(id, signal) {
  const list = el("div.list", { "data-empty": t("No step has been taken yet.") });
  return logTab(id, signal, list, "steps", stepRow);
}

export const historyTab = (id, signal) =>
  logTab(id, signal, el("ol.list.events"), "events", eventRow);

async function logTab(id, signal, list, part, row) {
  const items = [];
  const earlier = quiet(t("Show earlier"), loadEarlier);
  const fetch = async (where) =>
    (await get(path`/tasks/${id}/${part}` + query({ limit: PAGE, ...where })))[part];
  const draw = () => redraw(list, items, row, (item) => item.id);

  async function loadEarlier() {
    const before = items[0]?.id;
    const page = await fetch({ before });
    if (before !== items[0]?.id) return;
    items.unshift(...page);
    earlier.hidden = page.length < PAGE;
    draw();
  }

  async function loadNewer() {
    for (let page; !page || page.length === PAGE; draw())
      items.push(...(page = await fetch({ after: items.at(-1).id })));
  }

  await keepFresh(() => (items.length ? loadNewer() : loadEarlier()), concerns(id), signal);
  return el("div", earlier, list);
}

function stepRow({ role, agent, text, calls, failed }) {
  if (role === "heard") return fold(t("{agent} read", { agent }), text);
  if (role === "summary") return fold(t("{agent} summarised", { agent }), text);
  if (role === "result") {
    return el(
      failed ? "div.outcome-of.failed" : "div.outcome-of",
      fold(failed ? t("Error") : t("Result"), text || t("No output.")),
    );
  }
  const runs = calls.map(({ name, arguments: given }) => fold(el("code", name), readable(given)));
  return el("div", text && fold(t("{agent} said", { agent }), text), runs);
}

export const output = (text) => el("pre", { tabindex: 0 }, text);

export function fold(label, text) {
  const summary = el("summary", el("b", label), el("span.hint.name", text.slice(0, 160)));
  const node = el("details.step", summary);
  node.addEventListener("toggle", () => node.append(output(text)), { once: true });
  return node;
}

// A model's arguments need not be valid JSON.
function readable(given) {
  try {
    const show = (value) => (typeof value === "string" ? value : JSON.stringify(value));
    return Object.entries(JSON.parse(given))
      .map(([name, value]) => `${name}: ${show(value)}`)
      .join("\n");
  } catch {
    return given;
  }
}

function eventRow({ type, actor, at, data }) {
  const verdict = data.passed ? t("Checks passed") : t("Checks failed");
  const what =
    type === "task.checked" ? verdict : (EVENTS[type] ?? STATES[type.replace("task.", "")] ?? type);
  const words = data.detail || data.text || data.note;
  return el(
    "li",
    el("div.row", el("b", what), el("span.hint", actor), moment(at)),
    words && el("p.hint.plain", words),
    data.output && fold(t("Output"), data.output),
  );
}
