// An agent's skills, and those that were installed.

import { fileEditor } from "../files/editor.js";
import { del, get, path, post, query } from "../lib/api.js";
import { addButton, button, guarded, quiet } from "../lib/buttons.js";
import { confirmDialog, openDialog } from "../lib/dialog.js";
import { el, fill } from "../lib/dom.js";
import { field, follow, input, more, nameField, select, side } from "../lib/fields.js";
import { moment } from "../lib/format.js";
import { ask } from "../lib/forms.js";
import { t } from "../lib/i18n.js";
import { emptyState } from "../lib/layout.js";
import { badge, filePath, twoLines } from "../lib/parts.js";
import { secretInput } from "../lib/secrets.js";
import { actionsColumn, table } from "../lib/table.js";
import { toast } from "../lib/toast.js";
import { filled } from "../lib/values.js";
import { liveTable, tablePage } from "../live-table.js";
import { about } from "../live.js";
import { isAdmin } from "../store.js";

const ORIGINS = {
  "built-in": t("Built in"),
  shared: t("Everyone"),
  runtime: t("Its runtime"),
  team: t("Its Team"),
  assigned: t("Assigned"),
  agent: t("Its own"),
};
const RISKS = {
  low: [t("Low risk"), "good"],
  medium: [t("Medium risk"), "warn"],
  high: [t("High risk"), "bad"],
};
const changesSkills = about("skill", "file", "worker", "manager");

export async function skillsTab(agent, signal) {
  const problems = el("div.stack");
  async function load() {
    const listed = await get(`/skills${query({ agent: agent.name })}`);
    fill(
      problems,
      listed.problems.map((problem) => el("p.callout", problem)),
    );
    problems.hidden = !listed.problems.length;
    return listed.skills;
  }
  const columns = [
    { label: t("Skill"), cell: ({ name, description }) => twoLines(name, description) },
    { label: t("Source"), cell: ({ scope }) => badge(ORIGINS[scope] ?? scope), secondary: true },
    actionsColumn(
      ({ name, folder }) =>
        isAdmin() &&
        folder && [
          quiet(t("Open"), () => edit(name, folder)),
          el("a.button.quiet", { href: filePath(folder) }, t("Files")),
        ],
    ),
  ];
  const empty = el("p.hint", t("It has no skills yet."));
  const buttons = [
    button(t("Write a skill"), () => write(`${agent.home}skills/`)),
    button(t("Install a skill"), () => install(`agent:${agent.name}`)),
  ];
  return [
    isAdmin() && el("div.row", buttons),
    problems,
    await liveTable({ label: t("Skills"), columns, empty, load, matters: changesSkills, signal }),
  ];
}

const edit = async (name, folder, template) =>
  openDialog(name, await fileEditor(`${folder}SKILL.md`, { writable: true, template }), {
    look: "wide",
  });

function write(folder) {
  const fields = [
    nameField({ pattern: "[a-z0-9]+(-[a-z0-9]+)*" }),
    field(t("When to use it"), input("description", { required: true })),
  ];
  const run = ({ name, description }) =>
    edit(
      name,
      `${folder}${name}/`,
      `---\nname: ${name}\ndescription: ${JSON.stringify(description)}\n---\n\n`,
    );
  ask(t("Write a skill"), fields, t("Continue"), run);
}

/** `send(hash)` installs. What vetting finds is shown, and medium risk needs a yes. */
async function vetted(send) {
  let outcome = await send("");
  const findings = el(
    "ul",
    outcome.reasons?.map((reason) => el("li", reason)),
  );
  if (outcome.state === "unconfirmed") {
    if (
      !(await confirmDialog(t("Vetting found this in {name}:", outcome), {
        label: t("Install anyway"),
        look: "danger",
        detail: findings,
      }))
    )
      return;
    outcome = await send(outcome.sha256);
    if (outcome.state !== "installed")
      throw new Error(t("The skill changed at its source meanwhile. Try again."));
  }
  toast(
    outcome.state === "unchanged"
      ? t("{name} is up to date.", outcome)
      : t("Installed {name}", outcome),
  );
}

async function install(scope = "everyone") {
  const { agents, teams } = await get("/organisation");
  const scopes = [
    ["everyone", t("Everyone")],
    ...teams.map(({ name }) => [`team:${name}`, t("Team {team}", { team: name })]),
    ...agents.map(({ name }) => [`agent:${name}`, name]),
  ];
  const source = input("source", { required: true, placeholder: "owner/repo@skill" });
  const found = el("div.stack", { role: "status" });
  async function search() {
    const { skills } = await get(`/skill-registry${query({ q: source.value })}`);
    const offer = (skill) =>
      el(
        "button.card.offer",
        { type: "button", onclick: () => (source.value = skill.source) },
        twoLines(skill.source, skill.description),
      );
    fill(
      found,
      skills.map(offer),
      !skills.length && el("p.hint", t("Nothing was found. Try other words.")),
    );
  }
  const from = select(null, [
    ["address", t("A registry or a repository")],
    ["zip", t("A ZIP file")],
  ]);
  const fields = [
    side(field(t("For"), select("scope", scopes, { value: scope })), field(t("Source"), from)),
    follow(from, {
      address: [
        field(
          t("Address"),
          source,
          t("A registry's name for it, or a git or ZIP address. Or type a few words and search."),
        ),
        el(
          "div.stack",
          el("div.row", button(t("Search the registry"), search, { symbol: "search" })),
          found,
        ),
        more(
          field(t("Version"), input("version")),
          field(
            t("Login##credentials"),
            secretInput("login"),
            t("USER:PASSWORD, for a private source. It is not stored."),
          ),
        ),
      ],
      zip: [field(t("ZIP file"), input("zip", { type: "file", accept: ".zip", required: true }))],
    }),
  ];
  const run = ({ zip, ...asked }) =>
    vetted((accept) =>
      zip
        ? post(`/skill-uploads${query({ ...asked, accept })}`, zip)
        : post("/skill-installs", filled({ ...asked, accept })),
    );
  ask(t("Install a skill"), fields, t("Install"), run);
}

export async function showSkills(root, signal) {
  const columns = [
    {
      label: t("Skill"),
      cell: ({ name, source, version }) => twoLines(name, `${source} ${version}`),
      sort: ({ name }) => name,
    },
    {
      label: t("For"),
      cell: ({ scope }) => (scope === "everyone" ? t("Everyone") : scope),
      sort: ({ scope }) => scope,
    },
    {
      label: t("Vetting"),
      cell: ({ risk, edited }) =>
        el("div.row", risk && badge(...RISKS[risk]), edited && badge(t("Edited"))),
      secondary: true,
    },
    { label: t("Updated"), cell: ({ at }) => moment(at), sort: ({ at }) => at, secondary: true },
    actionsColumn(actions),
  ];
  await tablePage(root, {
    label: t("Skills"),
    columns,
    empty: emptyState(
      "skill",
      t("No skills installed"),
      t(
        "A skill teaches agents a way of working. Install one here, or write one on an agent's page.",
      ),
    ),
    load: async () => (await get("/skill-installs")).skills,
    matters: changesSkills,
    signal,
    actions: addButton(t("Install a skill"), () => install()),
  });
}

function actions({ name, scope }) {
  const route = path`/skill-installs/${name}`;
  async function versions() {
    const restore = async (to) => {
      await post(`${route}/rollback`, { scope, to });
      dialog.close();
      toast(t("Restored {name}", { name }));
    };
    const list = table(t("Versions"), [
      {
        label: t("Version"),
        cell: ({ id, source, version }) => twoLines(`#${id}`, `${source} ${version}`),
      },
      { label: t("By"), cell: ({ by }) => by },
      { label: t("Updated"), cell: ({ at }) => moment(at), secondary: true },
      actionsColumn(({ id, files }) => files > 0 && quiet(t("Restore"), () => restore(id))),
    ]);
    list.show((await get(route + query({ scope }))).versions.toReversed());
    const dialog = openDialog(name, list.node, { look: "wide" });
  }
  return [
    quiet(t("Update"), () => vetted((accept) => post(`${route}/update`, { scope, accept }))),
    quiet(t("Versions"), versions),
    guarded(t("Remove"), t("Remove {name}?", { name }), () => del(route + query({ scope }))),
  ];
}
