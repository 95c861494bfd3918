// One Team: its members and its work.

import { del, get, path, query } from "../lib/api.js";
import { addButton, button, guarded } from "../lib/buttons.js";
import { el, redraw } from "../lib/dom.js";
import { t } from "../lib/i18n.js";
import { layOut, part } from "../lib/layout.js";
import { filePath } from "../lib/parts.js";
import { keepFresh } from "../live.js";
import { go } from "../router.js";
import { isAdmin } from "../store.js";
import { newTask } from "../tasks/forms.js";
import { ALL_AGENTS, roomLink, showMissing, workTab } from "./agent.js";
import { agentCard, leaderFirst } from "./chart.js";
import { editTeam } from "./forms.js";
import { changesAgents } from "./state.js";

export async function showTeam(root, signal, name) {
  let [team, leader] = [];
  const [heading, members] = [el("div"), el("div.agents")];

  async function load() {
    const chart = await get(`/organisation${query({ team: name })}`);
    team = chart.teams.find((each) => each.name === name);
    if (!team) return showMissing(root, name);
    leader = chart.agents.find(({ role }) => role === "leader");
    redraw(
      heading,
      [{ ...team, message: (await get(path`/teams/${name}`)).message }],
      teamHeadline,
    );
    redraw(members, leaderFirst(chart.agents), agentCard);
  }

  await keepFresh(load, changesAgents, signal);
  if (!team) return;
  async function remove() {
    await del(path`/teams/${name}`);
    go("/agents");
  }
  const question = t(
    "Delete Team {name}? The Leader and Workers that were hired into it are deleted too.",
    { name },
  );
  const buttons = [
    isAdmin() && [
      guarded(t("Delete"), question, remove, "danger"),
      button(t("Edit"), () => editTeam(name)),
    ],
    leader?.assignable && addButton(t("New task"), () => newTask({ assignee: name })),
  ];
  const content = [
    heading,
    members,
    part(t("Tasks"), null, null, await workTab({ team: name }, signal)),
  ];
  layOut(root, name, content, { parent: ALL_AGENTS, actions: buttons });
}

const teamHeadline = ({ name, description, message }) =>
  el(
    "div.stack",
    el("h2.title", t("Team {team}", { team: name })),
    description && el("p.plain", description),
    message && el("p.callout.plain", message),
    el(
      "div.row.summary",
      roomLink(`team-${name}`),
      el("a", { href: filePath(`teams/${name}/shared/`) }, t("Open its folder")),
      el("a", { href: `/spend${query({ scope: `team:${name}` })}` }, t("See its spend")),
    ),
  );
