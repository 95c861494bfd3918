// Every task, live, grouped by what it needs.

import { get, path } from "../lib/api.js";
import { el, fill, redraw } from "../lib/dom.js";
import { avatar, emptyState, header } from "../lib/parts.js";
import { about, keepFresh } from "../live.js";
import { homePath } from "../store.js";
import { standing, stateBadge } from "./state.js";

const PAGE_SIZE = 50;
const MAX_SHOWN = 10_000;
const COLUMNS = {
  "Up next": ["waiting", "queued"],
  "In progress": ["running", "checking"],
  "Needs attention": ["blocked", "review", "failed"],
  Finished: ["done", "cancelled"],
};

export async function showBoard(root, signal) {
  const columns = Object.entries(COLUMNS).map(([title, states]) => column(title, states));
  const board = el(
    "div.board",
    { hidden: true },
    columns.map(({ node }) => node),
  );
  const advice = "Tell the Manager what you need. Each task that it hands out appears here.";
  const ask = el("a.button.primary", { href: homePath() }, "Ask the Manager");
  const none = emptyState("tasks", "No tasks yet", advice, ask);
  none.hidden = true;
  fill(root, header("Tasks"), el("div.scroller", board, none));

  async function load() {
    const totals = await Promise.all(columns.map((each) => each.load()));
    none.hidden = totals.some(Boolean);
    board.hidden = !none.hidden;
  }

  await keepFresh(load, about("task", "project", "system", "worker"), signal);
}

// Each column has its own request, so that finished tasks never crowd out open ones.
function column(title, states) {
  let limit = PAGE_SIZE;
  const [count, cards] = [el("span.hint"), el("div.stack.cards")];
  const more = el("button.button.quiet", { onclick: showMore }, "Show more");

  async function load() {
    const filter = states.map((state) => `state=${state}`).join("&");
    const { tasks, total } = await get(`/tasks?limit=${limit}&${filter}`);
    count.textContent = total;
    more.hidden = tasks.length >= Math.min(total, MAX_SHOWN);
    redraw(cards, tasks, card);
    return total;
  }

  function showMore() {
    limit = Math.min(limit * 2, MAX_SHOWN);
    load().catch((failure) => alert(failure.message));
  }

  return { load, node: el("section.column", el("h2", title, count), cards, more) };
}

function card(task) {
  const why = standing(task);
  return el(
    "a.card.task-card",
    { href: path`/tasks/${task.id}` },
    el("b", task.title),
    why && el("p.hint", why),
    el("div.row", stateBadge(task), el("span.person", avatar(task.assignee), task.assignee)),
  );
}
