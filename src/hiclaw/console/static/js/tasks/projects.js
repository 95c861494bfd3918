// The list of projects, and one project with its graph and plan.

import { fileEditor } from "../files/editor.js";
import { get, path, post } from "../lib/api.js";
import { button, guarded } from "../lib/buttons.js";
import { el, redraw } from "../lib/dom.js";
import { dollars, moment } from "../lib/format.js";
import { t } from "../lib/i18n.js";
import { emptyState, layOut } from "../lib/layout.js";
import { badge, filePath, meter, person } from "../lib/parts.js";
import { tabs } from "../lib/tabs.js";
import { tablePage } from "../live-table.js";
import { about, keepFresh } from "../live.js";
import { homePath, roomPath } from "../store.js";
import { isMine } from "./actions.js";
import { changesTab } from "./changes.js";
import { graph } from "./graph.js";
import { isOpenProject } from "./state.js";
import { taskTable } from "./table.js";

const STATUSES = {
  planning: [t("Awaits confirmation"), "warn"],
  active: [t("Active"), "busy"],
  paused: [t("Paused"), "warn"],
  completed: [t("Completed"), "good"],
  cancelled: [t("Cancelled"), "plain"],
};

const progress = ({ doneTasks: done, totalTasks: total }) =>
  el(
    "span.progress",
    meter(done / total || 0, "good"),
    t("{done} of {total} done", { done, total }),
  );

export async function showProjects(root, signal) {
  const ask = el("a.button.primary", { href: homePath() }, t("Ask the Manager"));
  const advice = t(
    "Ask the Manager to plan a larger piece of work. You confirm its plan before anything starts.",
  );
  const columns = [
    {
      label: t("Project"),
      cell: ({ id, title }) => el("a", { href: path`/projects/${id}` }, title),
      sort: ({ title }) => title,
    },
    {
      label: t("Status"),
      cell: ({ status }) => badge(...STATUSES[status]),
      sort: ({ status }) => status,
    },
    { label: t("Progress"), cell: progress, secondary: true },
    { label: t("Asked by"), cell: (project) => person(project.person), secondary: true },
    {
      label: t("Created"),
      cell: ({ createdAt }) => moment(createdAt),
      sort: ({ createdAt }) => createdAt,
      secondary: true,
    },
  ];
  await tablePage(root, {
    label: t("Projects"),
    columns,
    empty: emptyState("project", t("No projects yet"), advice, ask),
    load: async () => (await get("/projects")).projects,
    matters: ({ type }) => /^(project\.|task\.(done|cancelled|created))/.test(type),
    signal,
  });
}

export async function showProject(root, signal, id) {
  let project;
  const [heading, drawing, changes] = [
    el("div"),
    graph(),
    el("ol.list.events", { "data-empty": t("Nothing has changed yet.") }),
  ];
  const list = taskTable(t("Tasks"));
  const body = el("div.stack.roomy", heading);
  const buttons = layOut(root, id, body, { parent: ["/projects", t("Projects")] });

  async function load() {
    project = await get(path`/projects/${id}`);
    const { tasks, changeLog, ...summary } = project;
    const planned = tasks.filter(({ parent }) => !parent);
    const costs = planned.map(({ usage }) => usage.usd);
    const cost = costs.includes(null) ? null : costs.reduce((sum, each) => sum + each, 0);
    redraw(heading, [{ ...summary, cost }], headline);
    redraw(buttons, isMine(project) && isOpenProject(project) ? [project.status] : [], () =>
      steering(summary),
    );
    drawing.show(planned);
    list.show(tasks);
    redraw(changes, changeLog, (line) => el("li", line.replace(/^- /, "")));
  }

  // A large plan is slow to fetch, so steps of tasks outside it pass by.
  const elsewhere = ({ type, task }) =>
    project && task && type !== "task.created" && !project.tasks.some((own) => own.id === task);
  const matters = (event) => about("task", "project")(event) && !elsewhere(event);
  await keepFresh(load, matters, signal);
  const plan = (shown) =>
    fileEditor(project.plan, {
      writable: isMine(project) && isOpenProject(project),
      hint: t(
        "A new line adds a task, and a deleted one cancels it. Titles, assignees and dependencies can change too.",
      ),
      live: [matters, shown],
    });
  const entries = [
    { id: "graph", label: t("Graph"), draw: () => drawing.node },
    { id: "tasks", label: t("Tasks"), draw: () => list.node },
    { id: "plan", label: t("Plan"), draw: plan },
    project.tasks.some(({ repo }) => repo) && {
      id: "changes",
      label: t("Changes"),
      draw: (shown) => changesTab("projects", id, isMine(project), shown),
    },
    { id: "history", label: t("History"), draw: () => changes },
  ];
  body.append(tabs(entries.filter(Boolean), signal));
}

const headline = (project) =>
  el(
    "div.stack",
    el("h2.title", project.title),
    el(
      "div.row.summary",
      badge(...STATUSES[project.status]),
      progress(project),
      person(project.person),
      el("span.hint", dollars(project.cost)),
      el("a", { href: roomPath(project.room) }, t("Open its room")),
      el("a", { href: filePath(`shared/projects/${project.id}/`) }, t("Open its folder")),
    ),
  );

function steering({ id, title, status }) {
  const act = (action) => () => post(path`/projects/${id}/${action}`);
  const closing = t("Close “{title}” with what is done? Its unfinished tasks are cancelled.", {
    title,
  });
  return el(
    "div.top-actions",
    status === "planning" && button(t("Confirm plan"), act("confirm"), { look: "primary" }),
    status === "active" && button(t("Pause"), act("pause")),
    status === "paused" && button(t("Resume"), act("resume"), { look: "primary" }),
    status !== "planning" && guarded(t("Complete"), closing, act("complete"), "plain"),
    guarded(
      t("Cancel project"),
      t("Cancel “{title}”? This cannot be undone.", { title }),
      act("cancel"),
      "danger",
    ),
  );
}
