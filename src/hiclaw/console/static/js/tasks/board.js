// Every task, live, grouped by what it needs.

import { get, path, query } from "../lib/api.js";
import { addButton, button } from "../lib/buttons.js";
import { el, fill, redraw } from "../lib/dom.js";
import { checkbox, select } from "../lib/fields.js";
import { filterBar, searchBox } from "../lib/filters.js";
import { number } from "../lib/format.js";
import { t } from "../lib/i18n.js";
import { emptyState, header } from "../lib/layout.js";
import { person } from "../lib/parts.js";
import { attempt } from "../lib/toast.js";
import { about, keepFresh, newest } from "../live.js";
import { go } from "../router.js";
import { homePath, store } from "../store.js";
import { newTask } from "./forms.js";
import { standing, stateBadge } from "./state.js";

const PAGE_SIZE = 50;
const MAX_SHOWN = 10_000;
const COLUMNS = [
  [t("Up next"), ["waiting", "queued"]],
  [t("In progress"), ["running", "checking"]],
  [t("Needs attention"), ["blocked", "review", "failed"]],
  [t("Finished"), ["done", "cancelled"]],
];

export async function showBoard(root, signal) {
  const columns = COLUMNS.map(([title, states]) => column(title, states, () => load()));
  const board = el(
    "div.board",
    { hidden: true, onkeydown: moveFocus },
    columns.map(({ node }) => node),
  );
  const [toolbar, none] = [el("div.toolbar"), el("div")];
  const add = addButton(t("New task"), () => newTask());
  fill(
    root,
    header(t("Tasks"), el("div.top-actions", add)),
    toolbar,
    el("div.scroller", board, none),
  );

  const filters = filterBar(await controls(), () => attempt(load));
  fill(toolbar, filters.node);
  const load = newest(
    () => Promise.all(columns.map((each) => each.fetch(wanted(filters.values())))),
    (answers) => {
      answers.forEach((answer, at) => columns[at].draw(answer));
      board.hidden = !answers.some(({ total }) => total);
      const isFiltered = Object.values(filters.values()).some(Boolean);
      toolbar.hidden = board.hidden && !isFiltered;
      redraw(none, board.hidden ? [isFiltered] : [], nothing);
    },
  );
  await keepFresh(load, about("task", "project", "system", "worker"), signal);
}

async function controls() {
  const [{ agents, teams }, { projects }] = await Promise.all([
    get("/organisation"),
    get("/projects"),
  ]);
  const holders = [
    ["", t("Any assignee")],
    ...teams.map(({ name }) => [`team:${name}`, t("Team {team}", { team: name })]),
    ...agents.filter(({ role }) => role !== "manager").map(({ name }) => name),
  ];
  const plans = [["", t("Any project")], ...projects.map(({ id, title }) => [id, title])];
  const schedule = new URLSearchParams(location.search).get("schedule");
  return [
    searchBox("q", t("Filter by title or id")),
    select("assignee", holders, { "aria-label": t("Assignee") }),
    projects.length > 0 && select("project", plans, { "aria-label": t("Project") }),
    checkbox("mine", t("Asked for by me")),
    schedule && checkbox("schedule", t("Runs of {schedule}", { schedule }), { value: schedule }),
  ];
}

function wanted({ assignee, mine, ...rest }) {
  const holder = assignee.startsWith("team:") ? { team: assignee.slice(5) } : { assignee };
  return { ...rest, ...holder, person: mine && store.me.name };
}

function nothing(isFiltered) {
  if (isFiltered) {
    const clear = button(t("Clear the filters"), () => go("/tasks"));
    return emptyState(
      "search",
      t("No task matches"),
      t("Try fewer words, or another assignee."),
      clear,
    );
  }
  const advice = t("Tell the Manager what you need. Each task that it hands out appears here.");
  const ask = el("a.button.primary", { href: homePath() }, t("Ask the Manager"));
  return emptyState("tasks", t("No tasks yet"), advice, ask);
}

// Each column has its own request, so that finished tasks never crowd out open ones.
function column(title, states, reload) {
  let limit = PAGE_SIZE;
  const [count, cards] = [el("span.hint"), el("div.stack.cards")];
  const more = button(t("Show more"), showMore, { look: "quiet" });

  function draw({ tasks, total }) {
    count.textContent = number(total);
    more.hidden = tasks.length >= Math.min(total, MAX_SHOWN);
    redraw(cards, tasks, card, (task) =>
      [task.id, task.updatedAt, task.title, task.state, task.assignee, task.waitsFor].join(),
    );
  }

  function showMore() {
    limit = Math.min(limit * 2, MAX_SHOWN);
    return reload();
  }

  const fetch = (filter) => get(`/tasks${query({ ...filter, state: states, limit })}`);
  return { fetch, draw, node: el("section.column", el("h2", title, count), cards, more) };
}

function card(task) {
  const why = standing(task);
  return el(
    "a.card.task-card",
    { href: path`/tasks/${task.id}` },
    el("b", task.title),
    why && el("p.hint", why),
    el("div.row", stateBadge(task), person(task.assignee)),
  );
}

function moveFocus(event) {
  const step = { ArrowUp: [0, -1], ArrowDown: [0, 1], ArrowLeft: [-1, 0], ArrowRight: [1, 0] }[
    event.key
  ];
  if (!step || event.altKey || !event.target.matches(".task-card")) return;
  const stacks = [...event.currentTarget.querySelectorAll(".cards:not(:empty)")];
  const here = event.target.parentNode;
  const cards = stacks[stacks.indexOf(here) + step[0]]?.children ?? [];
  cards[Math.min([...here.children].indexOf(event.target) + step[1], cards.length - 1)]?.focus();
  event.preventDefault();
}
