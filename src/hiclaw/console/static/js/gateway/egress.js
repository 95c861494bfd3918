// The hosts that sandboxes may reach.

import { del, get, path, post, query } from "../lib/api.js";
import { addButton, guarded } from "../lib/buttons.js";
import { el } from "../lib/dom.js";
import { checkbox, field, input, select } from "../lib/fields.js";
import { moment } from "../lib/format.js";
import { ask } from "../lib/forms.js";
import { t } from "../lib/i18n.js";
import { emptyState, layOut } from "../lib/layout.js";
import { badge, taskLink } from "../lib/parts.js";
import { actionsColumn } from "../lib/table.js";
import { liveTable } from "../live-table.js";
import { about } from "../live.js";
import { isAdmin, store } from "../store.js";
import { isOpenProject, OPEN_STATES } from "../tasks/state.js";
import { webParts } from "./web.js";

/** A rule's scope as the API's fields. */
const target = (scope) => (scope === "always" ? {} : Object.fromEntries([scope.split(":")]));

function whom({ scope }) {
  const { task, project, agent } = target(scope);
  if (task) return taskLink(task);
  return project
    ? el("a", { href: path`/projects/${project}` }, project)
    : (agent ?? t("Everyone"));
}

function verdict(rule) {
  if (!rule.allowed) return badge(t("Denied"), "bad");
  return rule.private ? badge(t("Allowed, also if private"), "warn") : badge(t("Allowed"), "good");
}

export async function showEgress(root, signal) {
  const remove = ({ host, scope }) =>
    (isAdmin() || scope !== "always") &&
    guarded(t("Remove"), t("Remove the rule for {host}?", { host }), () =>
      del(path`/egress/${host}` + query(target(scope))),
    );
  const list = await liveTable({
    label: t("Network"),
    columns: [
      { label: t("Host"), cell: ({ host }) => el("b", host), sort: ({ host }) => host },
      { label: t("For"), cell: whom, sort: ({ scope }) => scope },
      { label: t("Status"), cell: verdict },
      { label: t("By"), cell: ({ by }) => by, secondary: true },
      { label: t("Updated"), cell: ({ at }) => moment(at), sort: ({ at }) => at, secondary: true },
      actionsColumn(remove),
    ],
    empty: emptyState(
      "globe",
      t("No host is allowed yet"),
      t("Allow one here, or answer in the inbox when an agent asks for it."),
    ),
    load: async () => (await get("/egress")).rules,
    matters: about("egress", "approval"),
    signal,
  });
  const advice = el(
    "p.hint",
    t("For a host without a rule, a person is asked first, unless YOLO mode is on."),
  );
  layOut(
    root,
    t("Network"),
    [el("div.stack", advice, list), isAdmin() && el("div.stack", await webParts())],
    { actions: addButton(t("Allow a host"), allow) },
  );
}

async function allow() {
  const mine = isAdmin() ? null : store.me.name;
  const [{ agents }, { projects }, { tasks }] = await Promise.all([
    get("/organisation"),
    get("/projects"),
    get(`/tasks${query({ state: OPEN_STATES, person: mine, limit: 200 })}`),
  ]);
  const isOpen = (project) => isOpenProject(project) && (!mine || project.person === mine);
  const scopes = [
    ...(mine ? [] : [["always", t("Everyone")]]),
    ...projects
      .filter(isOpen)
      .map(({ id, title }) => [`project:${id}`, `${t("Project")}: ${title}`]),
    ...tasks.map(({ id, title }) => [`task:${id}`, `${t("Task")}: ${title}`]),
    ...(mine ? [] : agents).map(({ name }) => [`agent:${name}`, `${t("Agent")}: ${name}`]),
  ];
  const fields = [
    field(
      t("Host"),
      input("host", { required: true, placeholder: "example.com" }),
      t(
        "*.example.com covers every name below it. A port other than 80 or 443 is written example.com:8443.",
      ),
    ),
    field(
      t("For"),
      select("scope", scopes, { required: true }),
      mine && t("You decide for your own open tasks and projects."),
    ),
    !mine && checkbox("inside", t("It may be on a private network or this machine")),
  ];
  ask(t("Allow a host"), fields, t("Allow"), ({ host, scope, inside }) =>
    post("/egress", { host, ...target(scope), private: Boolean(inside) }),
  );
}
