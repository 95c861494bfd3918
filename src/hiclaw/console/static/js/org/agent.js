// One agent: its work, its soul, its memory and its skills.

import { fileEditor } from "../files/editor.js";
import { API, del, get, patch, path, post, query } from "../lib/api.js";
import { addButton, button, guarded } from "../lib/buttons.js";
import { el, fill, redraw } from "../lib/dom.js";
import { moment } from "../lib/format.js";
import { t } from "../lib/i18n.js";
import { emptyState, layOut, part } from "../lib/layout.js";
import { avatar, chips, factList, filePath } from "../lib/parts.js";
import { tabs } from "../lib/tabs.js";
import { toast } from "../lib/toast.js";
import { namesOf } from "../lib/values.js";
import { about, keepFresh } from "../live.js";
import { go } from "../router.js";
import { isAdmin, roomPath, store } from "../store.js";
import { newTask } from "../tasks/forms.js";
import { taskTable } from "../tasks/table.js";
import { editAgent } from "./forms.js";
import { memoryTab } from "./memory.js";
import { skillsTab } from "./skills.js";
import { activityBadge, changesAgents, mayReadHome, ROLES } from "./state.js";

export const ALL_AGENTS = ["/agents", t("Agents")];
const RECENT_TASKS = 50;

const resourceRoute = ({ role, name }) =>
  role === "manager"
    ? path`/managers/${name.replace(/^manager-?/, "") || "default"}`
    : path`/workers/${name}`;

export function showMissing(root, name) {
  const back = el("a.button", { href: "/agents" }, t("See all agents"));
  layOut(
    root,
    name,
    emptyState(
      "people",
      t("Nobody here has this name"),
      t("It may have been deleted, or it is not open to you."),
      back,
    ),
    { parent: ALL_AGENTS },
  );
}

export const roomLink = (id) =>
  store.rooms.some((room) => room.id === id) && el("a", { href: roomPath(id) }, t("Open its room"));

export async function showAgent(root, signal, name) {
  let agent;
  const [heading, facts, story] = [el("div"), el("aside"), el("div.story")];
  const buttons = layOut(root, name, el("div.task", heading, story, facts), { parent: ALL_AGENTS });

  async function load() {
    [agent] = (await get(`/organisation${query({ agent: name })}`)).agents;
    if (!agent) return showMissing(root, name);
    const resource = await get(resourceRoute(agent));
    redraw(heading, [{ ...agent, message: resource.message }], headline);
    redraw(facts, [{ agent, resource }], factsOf);
    redraw(buttons, [agent], actions, ({ assignable }) => assignable);
  }

  const matters = (event) =>
    (changesAgents(event) && [event.subject, event.actor].includes(name)) ||
    /^(task|team|manager)\./.test(event.type);
  await keepFresh(load, matters, signal);
  if (!agent) return;
  const entries = [
    agent.role !== "manager" && {
      id: "work",
      label: t("Tasks"),
      draw: (shown) => workTab({ assignee: name }, shown),
    },
    { id: "soul", label: t("Soul"), draw: (shown) => soulTab(agent, shown) },
    { id: "memory", label: t("Memory"), draw: (shown) => memoryTab(agent, shown) },
    { id: "skills", label: t("Skills"), draw: (shown) => skillsTab(agent, shown) },
    isAdmin() && {
      id: "manage",
      label: t("Manage"),
      draw: (shown) => manageTab(() => agent, shown),
    },
  ];
  fill(story, tabs(entries.filter(Boolean), signal));
}

const headline = (agent) =>
  el(
    "div.stack",
    el("div.row.identity", avatar(agent.name), el("h2.title", agent.name), activityBadge(agent)),
    agent.about && el("p.hint", agent.about),
    agent.message && el("p.callout.plain", agent.message),
  );

const factsOf = ({ agent, resource }) =>
  factList([
    [t("Role"), ROLES[agent.role]],
    [t("Team"), agent.team && el("a", { href: path`/teams/${agent.team}` }, agent.team)],
    [t("Model"), agent.model],
    [t("Runtime"), resource.runtime],
    [t("Image##container"), resource.image],
    [t("Machine"), resource.machine && (resource.machine.name ?? t("No machine yet"))],
    [t("MCP servers"), resource.mcpServers?.length && chips(namesOf(resource.mcpServers))],
    [t("Room"), roomLink(agent.room)],
    [
      t("Files"),
      mayReadHome(agent) && el("a", { href: filePath(agent.home) }, t("Open its folder")),
    ],
    [
      t("Spend"),
      el("a", { href: `/spend${query({ scope: `agent:${agent.name}` })}` }, t("See its spend")),
    ],
    [t("Last active"), resource.lastActiveAt && moment(resource.lastActiveAt)],
  ]);

const actions = (agent) =>
  el(
    "div.top-actions",
    isAdmin() && button(t("Edit"), () => editAgent(agent, resourceRoute(agent))),
    agent.assignable &&
      addButton(t("New task"), () =>
        newTask({ assignee: agent.role === "leader" ? agent.team : agent.name }),
      ),
  );

export async function workTab(filter, signal) {
  const list = taskTable(t("Tasks"), el("p.hint", t("It has had no task yet.")));
  const load = async () =>
    list.show((await get(`/tasks${query({ ...filter, limit: RECENT_TASKS })}`)).tasks);
  await keepFresh(load, about("task"), signal);
  const board = `/tasks${query({ assignee: filter.assignee ?? `team:${filter.team}` })}`;
  return [list.node, el("p", el("a", { href: board }, t("See all on the board")))];
}

function soulTab(agent, signal) {
  if (!mayReadHome(agent)) return el("p.hint", t("Only the admin can read the Manager's files."));
  const files = [
    ["SOUL.md", t("Character and values"), t("Where its instructions disagree, this wins.")],
    ["IDENTITY.md", t("Name and manner")],
    [
      "AGENTS.md",
      t("Working rules"),
      t("Write your own outside the built-in markers, so that upgrades keep both."),
    ],
  ];
  const one = async ([name, title, advice]) =>
    part(
      title,
      advice,
      null,
      await fileEditor(agent.home + name, {
        writable: isAdmin(),
        live: [about("file", "turn"), signal],
      }),
    );
  return Promise.all(files.map(one));
}

async function manageTab(current, signal) {
  const { name, role, team } = current();
  const route = resourceRoute(current());
  const switches = el("div");
  const row = (title, advice, action) => el("div.card", part(title, advice, action));

  function states(phase) {
    const stop = button(t("Stop"), () => patch(route, { state: "Stopped" }));
    const start = button(t("Start"), () => patch(route, { state: null }), { look: "primary" });
    const rest =
      phase === "Sleeping"
        ? button(t("Wake"), () => post(`${route}/wake`))
        : button(t("Put to sleep"), () => post(`${route}/sleep`));
    const advice = t(
      "A stopped agent takes no work until you start it. A sleeping one wakes when it is needed.",
    );
    return row(
      t("Status"),
      advice,
      el("div.row", phase === "Stopped" ? start : [role !== "manager" && rest, stop]),
    );
  }

  await keepFresh(
    async () => redraw(switches, [(await get(route)).phase], states),
    about("worker", "manager"),
    signal,
  );
  const reset = () =>
    post(`${route}/reset`).then(() => toast(t("{name} starts afresh.", { name })));
  const remove = () => del(route).then(() => go("/agents"));
  const resetting = t("It gets new sandboxes, conversations and keys. Its files and tasks stay.");
  const deleting = team
    ? t("Take it out of its Team first.")
    : t("Its open tasks go back to those who asked for them.");
  return [
    switches,
    role !== "manager" &&
      row(
        t("Export"),
        t("Its soul, skills and schedules as a package, without memory or secrets."),
        el("a.button", { href: `${API + route}/export`, download: true }, t("Download")),
      ),
    role !== "manager" &&
      row(t("Reset"), resetting, guarded(t("Reset"), resetting, reset, "plain")),
    name !== "manager" &&
      row(
        t("Delete"),
        deleting,
        !team &&
          guarded(
            t("Delete"),
            t("Delete {name}? This cannot be undone.", { name }),
            remove,
            "danger",
          ),
      ),
  ];
}
