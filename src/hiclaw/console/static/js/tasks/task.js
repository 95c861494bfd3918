// One task: what was asked, what happened, and what came of it.

import { API, get, path } from "../lib/api.js";
import { el, fill, redraw } from "../lib/dom.js";
import { dollars, moment, tokens } from "../lib/format.js";
import { download, header, section, taskLink } from "../lib/parts.js";
import { keepFresh } from "../live.js";
import { store } from "../store.js";
import { actionForm, situation } from "./actions.js";
import { eventRow, stepRow } from "./log.js";
import { standing, stateBadge, TESTS_BY, VERIFIED } from "./state.js";

export async function showTask(root, signal, id) {
  const [heading, result, actions, asked] = [el("div"), el("div"), el("div"), el("div")];
  const facts = el("aside");
  const steps = el("div.list", { "data-empty": "No step has been taken yet." });
  const events = el("ol.list.events");
  const story = el(
    "div.story",
    result,
    actions,
    asked,
    section("Steps", steps),
    section("Events", events),
  );
  const layout = el("div.task", { hidden: true }, heading, story, facts);
  fill(root, header("Task", el("span.hint.name", id)), el("div.scroller", layout));

  async function load() {
    const [task, log] = await Promise.all([get(path`/tasks/${id}`), get(path`/tasks/${id}/log`)]);
    redraw(heading, [task], headline);
    redraw(actions, [task], actionForm, situation);
    redraw(result, [task], handIn);
    redraw(asked, [task], specAndChecks);
    redraw(facts, [task], factList);
    redraw(steps, log.steps, stepRow);
    redraw(events, log.events, eventRow);
    layout.hidden = false;
  }

  // What it waits for can change with other tasks and with the system's switches.
  const matters = ({ type, task, message }) =>
    (task ?? message?.task) === id || /^(task|system|project)\./.test(type);
  await keepFresh(load, matters, signal);
}

function headline(task) {
  const why = task.state === "blocked" ? task.detail : standing(task);
  return el(
    "div.stack",
    el("h2.title", task.title),
    el("div.row", stateBadge(task)),
    why && el("p.callout.plain", why),
  );
}

export function fileList(task) {
  const archive = { name: "All files (.zip)", url: API + path`/tasks/${task.id}/archive` };
  const files = task.files.map((file) => download({ ...file, name: file.path }));
  return files.length > 0 && el("div.row", files, download(archive));
}

function handIn(task) {
  if (!task.summary && !task.files.length) return el("div");
  const title = task.state === "done" ? "Result" : "Last hand-in";
  return section(title, el("p.plain", task.summary), fileList(task));
}

function specAndChecks(task) {
  const commands = (lines) => lines.map((line) => el("pre", line));
  return el(
    "div.story",
    section("Spec", el("p.plain", task.spec)),
    task.deliverables.length > 0 &&
      section(
        "Deliverables",
        el(
          "div.row",
          task.deliverables.map((name) => el("code", name)),
        ),
      ),
    task.setup && section("Setup", commands([task.setup])),
    section(
      "Checks",
      task.checks.length ? commands(task.checks) : el("p.hint", "None was asked for."),
    ),
    task.checkOutput && section("Check output", el("pre", task.checkOutput)),
  );
}

function factList(task) {
  const { usage, budget } = task;
  const links = (ids) => ids.some(Boolean) && ids.map((id) => el("div", taskLink(id)));
  const room = store.rooms.find(({ id }) => id === task.room);
  const limits = [
    budget.tokens !== null && tokens(budget.tokens),
    budget.usd !== null && dollars(budget.usd),
  ];
  const facts = {
    Assignee: task.heldBy === task.assignee ? task.assignee : `${task.assignee} (${task.heldBy})`,
    "Asked by":
      task.requester === task.person ? task.person : `${task.requester}, for ${task.person}`,
    Reviewer: task.reviewer,
    Room: room && el("a", { href: path`/rooms/${room.id}` }, room.title),
    Attempts: `${task.attempts} of ${task.maxAttempts}`,
    Verified: VERIFIED[task.verified],
    Tests: TESTS_BY[task.testsBy],
    Usage: tokens(usage.tokens),
    Cost: [dollars(usage.usd), usage.usd === null && el("p.hint", "The model's price is unknown.")],
    Budget: limits.filter(Boolean).join(", "),
    "Part of": links([task.parent]),
    "Follows up": links([task.revises]),
    "Depends on": links(task.dependsOn),
    Subtasks: links(task.subtasks),
    Created: moment(task.createdAt),
    Updated: moment(task.updatedAt),
  };
  return el(
    "dl.facts",
    Object.entries(facts).map(([name, value]) => value && [el("dt", name), el("dd", value)]),
  );
}
