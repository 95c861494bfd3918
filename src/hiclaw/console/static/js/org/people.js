// The people who can log in, and what each may reach.

import { del, get, patch, path, post } from "../lib/api.js";
import { addButton, guarded, quiet } from "../lib/buttons.js";
import { el } from "../lib/dom.js";
import { field, follow, input, nameField, picker, select, side, textarea } from "../lib/fields.js";
import { ask, editDialog } from "../lib/forms.js";
import { t } from "../lib/i18n.js";
import { emptyState } from "../lib/layout.js";
import { avatar, chips, twoLines } from "../lib/parts.js";
import { showSecret } from "../lib/secrets.js";
import { actionsColumn } from "../lib/table.js";
import { filled, namesOf } from "../lib/values.js";
import { tablePage } from "../live-table.js";
import { about } from "../live.js";

const LEVELS = {
  1: t("Level 1: every agent"),
  2: t("Level 2: chosen Teams and Workers"),
  3: t("Level 3: chosen Workers"),
};

export async function showPeople(root, signal) {
  const reach = ({ permissionLevel, accessibleTeams = [], accessibleWorkers = [] }) =>
    permissionLevel > 1 &&
    chips([...(permissionLevel === 2 ? accessibleTeams : []), ...accessibleWorkers]);
  const columns = [
    {
      label: t("Person"),
      cell: (human) =>
        el(
          "div.identity",
          avatar(human.name),
          twoLines(human.displayName, [human.name, human.email].filter(Boolean).join(" · ")),
        ),
      sort: ({ name }) => name,
    },
    {
      label: t("Access"),
      cell: (human) => [twoLines(LEVELS[human.permissionLevel], human.message), reach(human)],
      sort: ({ permissionLevel }) => permissionLevel,
      secondary: true,
    },
    actionsColumn(actions),
  ];
  await tablePage(root, {
    label: t("People"),
    columns,
    empty: emptyState(
      "people",
      t("It is only you so far"),
      t("Add a person, choose what they may reach, and send them their link."),
    ),
    load: async () => (await get("/humans")).humans,
    matters: about("human", "person", "account"),
    signal,
    actions: addButton(t("Add a person"), add),
  });
}

const actions = (human) => [
  quiet(t("Edit"), () => edit(human)),
  quiet(t("Login link"), () => invite(human)),
  guarded(
    t("Delete"),
    t("Delete {name}? Their private notes are deleted too. This cannot be undone.", human),
    () => del(path`/humans/${human.name}`),
  ),
];

async function invite({ name }) {
  const { link } = await post(path`/humans/${name}/invite`);
  showSecret(
    t("Login link"),
    t("Send this to {name}. It works once, and lets them choose a password.", { name }),
    link,
  );
}

async function form(human) {
  const chart = await get("/organisation");
  const teams = picker(t("Teams"), namesOf(chart.teams), human.accessibleTeams);
  const workers = picker(
    t("Workers"),
    chart.agents.filter(({ role }) => role === "worker").map(({ name }) => name),
    human.accessibleWorkers,
  );
  const level = select("permissionLevel", Object.entries(LEVELS), {
    value: human.permissionLevel ?? 3,
  });
  const fields = [
    side(
      field(t("Display name"), input("displayName", { value: human.displayName, required: true })),
      field(t("Email"), input("email", { value: human.email, type: "email" })),
    ),
    field(t("Access"), level),
    follow(level, { 1: [], 2: [teams.node, workers.node], 3: [workers.node] }),
    field(t("Note"), textarea("note", { value: human.note, rows: 2 })),
  ];
  const read = (values) => ({
    ...values,
    permissionLevel: Number(level.value),
    accessibleTeams: teams.node.hidden ? [] : teams.values(),
    accessibleWorkers: workers.node.hidden ? [] : workers.values(),
  });
  return { fields, read };
}

async function add() {
  const { fields, read } = await form({});
  const run = async (values) => invite(await post("/humans", filled(read(values))));
  ask(t("Add a person"), [nameField(), fields], t("Add"), run);
}

async function edit(human) {
  const { fields, read } = await form(human);
  editDialog(t("Edit {name}", human), fields, read, (changes) =>
    patch(path`/humans/${human.name}`, changes),
  );
}
