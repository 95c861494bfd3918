// The git repositories that tasks can work on.

import { del, get, patch, path, post } from "../lib/api.js";
import { addButton, guarded, quiet } from "../lib/buttons.js";
import { el } from "../lib/dom.js";
import { checksField, code, field, input, more, picker, select, side } from "../lib/fields.js";
import { ask, editDialog } from "../lib/forms.js";
import { t } from "../lib/i18n.js";
import { emptyState } from "../lib/layout.js";
import { badge, chips, twoLines } from "../lib/parts.js";
import { SECRET_ADVICE, secretInput } from "../lib/secrets.js";
import { actionsColumn } from "../lib/table.js";
import { filled, lines, namesOf } from "../lib/values.js";
import { tablePage } from "../live-table.js";
import { about } from "../live.js";
import { isAdmin } from "../store.js";
import { newTask } from "../tasks/forms.js";
import { personNames } from "./audience.js";

export async function showRepos(root, signal) {
  const advice = isAdmin()
    ? t(
        "Add one, and Workers hand in their changes as a branch. Its credential stays on this server.",
      )
    : t("None is open to you. Ask the admin.");
  const actions = (repo) => [
    quiet(t("New task"), () => newTask({ repo: repo.name })),
    isAdmin() && [
      quiet(t("Edit"), () => editRepo(repo)),
      guarded(t("Remove"), t("Remove {name}? The repository itself is not touched.", repo), () =>
        del(path`/repos/${repo.name}`),
      ),
    ],
  ];
  await tablePage(root, {
    label: t("Repositories"),
    columns: [
      {
        label: t("Repository"),
        cell: ({ name, source, problem }) => [
          twoLines(name, source),
          problem && el("p.error", problem),
        ],
        sort: ({ name }) => name,
      },
      {
        label: t("Default branch"),
        cell: ({ defaultBranch }) => el("code", defaultBranch),
        secondary: true,
      },
      { label: t("Checks"), cell: ({ checks }) => chips(checks), secondary: true },
      {
        label: t("Pull requests"),
        cell: ({ pullRequests }) =>
          pullRequests === "off" ? badge(t("Disabled")) : badge(pullRequests, "good"),
        secondary: true,
      },
      actionsColumn(actions),
    ],
    empty: emptyState("branch", t("No repositories yet"), advice),
    load: async () => (await get("/repos")).repos,
    matters: about("repo"),
    signal,
    actions: isAdmin() && addButton(t("Add a repository"), add),
  });
}

async function form(repo) {
  const chart = await get("/organisation");
  const agents = picker(
    t("Only these agents and Teams (none: all)"),
    [...namesOf(chart.teams), ...namesOf(chart.agents)],
    repo.agents,
  );
  const people = picker(t("People besides those of level 1"), personNames(chart), repo.people);
  const kept = (isStored) => ({ placeholder: isStored && t("Stored. Leave it empty to keep it.") });
  const text = (label, name, hint) => field(label, input(name, { value: repo[name] }), hint);
  const forges = [
    ["off", t("Disabled")],
    ["github", "GitHub"],
    ["gitlab", "GitLab"],
    ["gitea", "Gitea"],
  ];
  const fields = [
    field(
      t("Address"),
      input("source", { value: repo.source, required: true }),
      t("An HTTPS or SSH address, or a folder on the server."),
    ),
    side(
      field(t("Access token"), secretInput("token", kept(repo.hasToken)), SECRET_ADVICE),
      field(t("Pull requests"), select("pullRequests", forges, { value: repo.pullRequests })),
    ),
    side(field(t("Setup"), code("setup", repo.setup)), checksField(repo.checks)),
    more(
      side(
        !repo.name && text(t("Name"), "name"),
        text(t("Default branch"), "defaultBranch"),
        text(t("User name"), "username"),
        text(t("The API's address, if it differs"), "apiUrl"),
      ),
      side(
        field(t("SSH private key"), code("sshKey", "", kept(repo.hasSshKey))),
        field(t("SSH host keys"), code("hostKeys", repo.hostKeys)),
      ),
      field(
        t("Other branches that agents may push"),
        code("branches", repo.branches?.join("\n")),
        t("One name a line."),
      ),
      side(agents.node, people.node),
    ),
  ];
  const read = (values) => ({
    ...values,
    checks: lines(values.checks),
    branches: lines(values.branches),
    agents: agents.values(),
    people: people.values(),
  });
  return { fields, read };
}

async function add() {
  const { fields, read } = await form({});
  ask(
    t("Add a repository"),
    fields,
    t("Test and add"),
    (values) => post("/repos", filled(read(values))),
    { look: "wide" },
  );
}

export async function editRepo(repo) {
  const { fields, read } = await form(repo);
  editDialog(
    t("Edit {name}", repo),
    fields,
    read,
    (changes) => patch(path`/repos/${repo.name}`, changes),
    { look: "wide" },
  );
}
