// A plan as a graph. Each task stands to the right of all that it depends on.

import { path } from "../lib/api.js";
import { el, redraw, styled, svg } from "../lib/dom.js";
import { t } from "../lib/i18n.js";
import { person } from "../lib/parts.js";
import { stateBadge } from "./state.js";

const [WIDTH, HEIGHT, ACROSS, DOWN, MARGIN] = [200, 84, 48, 20, 20];

/** Each task with its `x` and `y`, column by column. */
function placed(tasks) {
  const nodes = new Map(tasks.map((task) => [task.id, { task }]));
  const depth = (node) => (node.depth ??= 1 + Math.max(-1, ...node.needs.map(depth)));
  for (const node of nodes.values())
    node.needs = node.task.dependsOn.flatMap((id) => nodes.get(id) ?? []);
  const columns = [];
  for (const node of nodes.values()) (columns[depth(node)] ??= []).push(node);
  // Standing level with what it needs keeps edges short, and few of them crossed.
  const level = ({ needs }) => needs.reduce((sum, { row }) => sum + row, 0) / (needs.length || 1);
  for (const column of columns) {
    let free = 0;
    for (const node of column.sort((one, other) => level(one) - level(other))) {
      node.row = Math.max(free, Math.floor(level(node)));
      free = node.row + 1;
      node.x = MARGIN + node.depth * (WIDTH + ACROSS);
      node.y = MARGIN + node.row * (HEIGHT + DOWN);
    }
  }
  return columns.flat();
}

/** An edge that skips a column runs between the rows, so it never passes behind a task. */
function edge(from, to) {
  const [x1, y1, x2, y2] = [from.x + WIDTH, from.y + HEIGHT / 2, to.x, to.y + HEIGHT / 2];
  const bend = (x, y, toY) =>
    `C${x + ACROSS / 2} ${y} ${x + ACROSS / 2} ${toY} ${x + ACROSS} ${toY}`;
  const lane = to.y + (from.y < to.y ? -DOWN / 2 : HEIGHT + DOWN / 2);
  const route =
    to.depth - from.depth > 1
      ? `${bend(x1, y1, lane)}H${x2 - ACROSS}${bend(x2 - ACROSS, lane, y2)}`
      : bend(x1, y1, y2);
  const d = `M${x1} ${y1}${route}m-6 -4l6 4l-6 4`;
  return svg("path", {
    d,
    class: from.task.state === "done" ? "met" : "",
    "data-ends": `${from.task.id} ${to.task.id}`,
  });
}

export function graph() {
  const [edges, cards] = [svg("svg", { "aria-hidden": "true" }), el("div")];
  const sheet = el(
    "div.graph-sheet",
    { onpointerover: highlight, onfocusin: highlight },
    edges,
    cards,
  );

  function highlight({ target }) {
    const id = target.closest("a")?.dataset.id;
    for (const line of edges.children)
      line.classList.toggle("lit", line.dataset.ends.split(" ").includes(id));
  }

  function show(tasks) {
    const nodes = placed(tasks);
    const reach = (axis, size) =>
      `${Math.max(0, ...nodes.map((node) => node[axis])) + size + MARGIN}px`;
    styled(sheet, { width: reach("x", WIDTH), height: reach("y", HEIGHT) });
    edges.replaceChildren();
    for (const node of nodes) edges.append(...node.needs.map((needed) => edge(needed, node)));
    const plain = ({ task: { id, title, state, reason, verified, assignee }, x, y, needs }) => ({
      id,
      title,
      state,
      reason,
      verified,
      assignee,
      x,
      y,
      after: needs.map(({ task }) => task.title),
    });
    redraw(cards, nodes.map(plain), card);
  }

  return {
    node: el("div.graph", { role: "region", "aria-label": t("Dependency graph") }, sheet),
    show,
  };
}

function card(task) {
  const node = el(
    "a.card.task-card",
    { href: path`/tasks/${task.id}`, title: task.title, "data-id": task.id },
    el("b", task.title),
    el("div.row", stateBadge(task), person(task.assignee)),
    task.after.length > 0 && el("span.unseen", `${t("Depends on")}: ${task.after.join(", ")}`),
  );
  return styled(node, {
    left: `${task.x}px`,
    top: `${task.y}px`,
    width: `${WIDTH}px`,
    height: `${HEIGHT}px`,
  });
}
