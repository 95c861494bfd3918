// Who is doing what: the Manager, its Teams and its Workers, live.

import { get, path } from "../lib/api.js";
import { addButton, button, quiet } from "../lib/buttons.js";
import { el, redraw } from "../lib/dom.js";
import { select } from "../lib/fields.js";
import { filterBar, searchBox } from "../lib/filters.js";
import { byName } from "../lib/format.js";
import { t, tn } from "../lib/i18n.js";
import { emptyState, layOut } from "../lib/layout.js";
import { agentPath, avatar, taskLink } from "../lib/parts.js";
import { keepFresh } from "../live.js";
import { isAdmin } from "../store.js";
import { fromTemplate, newTeam, newWorker } from "./forms.js";
import { ACTIVITIES, activity, activityBadge, changesAgents, ROLES } from "./state.js";

const PAGE_SIZE = 90;
const URGENCY = ["working", "held", "Failed", "Pending", "idle", "Sleeping", "Stopped"];

export async function showChart(root, signal) {
  let [chart, limit] = [null, PAGE_SIZE];
  const states = [["", t("Any state")], ...URGENCY.map((name) => [name, ACTIVITIES[name][0]])];
  const filters = filterBar(
    [
      searchBox("q", t("Filter by name, Team or task")),
      select("state", states, { "aria-label": t("Status") }),
    ],
    draw,
  );
  const [tally, managers, branches, none] = [
    el("p.hint"),
    el("div.agents"),
    el("div.branches"),
    el("div"),
  ];
  const more = quiet(t("Show more"), () => draw((limit *= 2)));
  const groups = new Map();

  function draw() {
    const { q, state } = filters.values();
    const words = (agent) => [agent.name, agent.team, agent.task?.title].join(" ").toLowerCase();
    const matches = (agent) =>
      words(agent).includes(q.trim().toLowerCase()) && (!state || activity(agent) === state);
    const staff = chart.agents.filter(({ role }) => role !== "manager");
    const found = staff.filter(matches);
    // Those at work or in trouble come first.
    const rank = (agent) => URGENCY.indexOf(activity(agent));
    found.sort((one, other) => rank(one) - rank(other) || byName(one.name, other.name));
    const shown = found.slice(0, limit);
    const members = Map.groupBy(shown, ({ team }) => team ?? "");
    const heads = [...chart.teams, { name: "" }].filter(({ name }) => members.has(name));
    redraw(
      managers,
      chart.agents.filter(({ role }) => role === "manager"),
      agentCard,
    );
    redraw(branches, heads, (team) => branch(team, groups));
    for (const { name } of heads)
      redraw(groups.get(name), leaderFirst(members.get(name)), agentCard);
    const working = chart.agents.filter((agent) => activity(agent) === "working").length;
    tally.textContent = tn(
      chart.agents.length,
      "{count} agent, {working} at work",
      "{count} agents, {working} at work",
      { working },
    );
    more.hidden = found.length <= limit;
    redraw(none, found.length ? [] : [staff.length > 0], nobody);
  }

  await keepFresh(async () => draw((chart = await get("/organisation"))), changesAgents, signal);
  const actions = isAdmin() && [
    button(t("From a template"), fromTemplate),
    button(t("New Team"), newTeam),
    addButton(t("New Worker"), newWorker),
  ];
  const top = el("div.row.apart", filters.node, tally);
  layOut(root, t("Agents"), [top, el("div", managers, branches), more, none], { actions });
}

export const leaderFirst = (agents) =>
  agents.toSorted((one, other) => (other.role === "leader") - (one.role === "leader"));

function branch({ name, description }, groups) {
  groups.set(name, el("div.agents"));
  const title = name
    ? el("a", { href: path`/teams/${name}` }, t("Team {team}", { team: name }))
    : t("Workers without a Team");
  return el(
    "section.branch",
    el("div.branch-top", el("h2", title), description && el("span.hint.name", description)),
    groups.get(name),
  );
}

export function agentCard(agent) {
  const { name, role, task, open, about, obstacle, model } = agent;
  const doing = task
    ? [taskLink(task.id, task.title), open > 1 && el("span.hint", `+${open - 1}`)]
    : el(
        "span.hint",
        obstacle ||
          about ||
          (role === "manager" ? t("Takes requests and hands out the work") : t("No task in hand")),
      );
  return el(
    "article.card.agent",
    avatar(name),
    el(
      "div.two-lines",
      el("a.name", { href: agentPath(name) }, name),
      el("span.hint.name", [ROLES[role], model].filter(Boolean).join(" · ")),
    ),
    activityBadge(agent),
    el("div.doing", doing),
  );
}

function nobody(isFiltered) {
  if (isFiltered)
    return emptyState("search", t("Nobody matches"), t("Try fewer letters, or another state."));
  const advice = isAdmin()
    ? t("Choose New Worker, start from a template, or ask the Manager to hire for you.")
    : t("You have access to no Worker yet. Ask the admin.");
  return emptyState("people", t("No Workers yet"), advice);
}
