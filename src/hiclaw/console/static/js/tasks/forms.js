// Asking for a task, changing it and giving it to someone else.

import { get, newKey, patch, path, post, query } from "../lib/api.js";
import { el } from "../lib/dom.js";
import {
  budgetFields,
  checksField,
  code,
  field,
  input,
  more,
  numberInput,
  picker,
  select,
  side,
  textarea,
} from "../lib/fields.js";
import { ask, editDialog } from "../lib/forms.js";
import { t } from "../lib/i18n.js";
import { amount, budgetOf, filled, lines, namesOf } from "../lib/values.js";
import { go } from "../router.js";
import { isAdmin, store } from "../store.js";
import { isMine } from "./actions.js";
import { OPEN_STATES } from "./state.js";

/** A Team takes work by its own name, through its Leader. */
function assigneeField({ agents }, value) {
  const options = agents
    .filter(({ assignable }) => assignable)
    .map(({ name, role, team }) =>
      role === "leader" ? [team, t("Team {team}", { team })] : [name],
    );
  if (value && !options.some(([name]) => name === value)) options.unshift([value]);
  const advice = isAdmin()
    ? el("a", { href: "/agents" }, t("There is no Worker yet. Hire one first."))
    : t("You have access to no Worker yet. Ask the admin.");
  const control = select("assignee", options, { value, required: true });
  return field(t("Assignee"), control, !options.length && advice);
}

function reviewerField({ agents, people }, value) {
  const names = new Set(
    [store.me, ...people, ...agents].map(({ name }) => name).concat(value || []),
  );
  return field(t("Reviewer"), select("reviewer", [["", t("Nobody")], ...names], { value }));
}

const wording = (task) => [
  field(t("Title"), input("title", { value: task.title, required: true })),
  field(
    t("Spec"),
    textarea("spec", {
      value: task.spec,
      rows: 6,
      required: true,
      placeholder: t("What is wanted, and how you will know that it is right. Markdown works."),
    }),
  ),
];

const proof = (task) =>
  side(
    checksField(task.checks),
    field(
      t("Deliverables"),
      code("deliverables", task.deliverables?.join("\n"), { placeholder: "report.md" }),
      t("One file or folder a line."),
    ),
  );

const setupField = (task) =>
  field(t("Setup"), code("setup", task.setup), t("Runs before the checks."));
const priorityField = (task) =>
  field(t("Priority"), numberInput("priority", task.priority, { min: -1000, max: 1000 }));
const budgetGroup = (task) => el("fieldset", el("legend", t("Budget")), budgetFields(task.budget));

const repoField = ({ repos }, value) =>
  repos.length > 0 &&
  field(t("Repository"), select("repo", [["", t("None")], ...namesOf(repos)], { value }));

/** What `taskFields` offers. */
export const taskOptions = async () =>
  Object.assign(...(await Promise.all([get("/organisation"), get("/repos")])));

/** The fields of a new task, or of a schedule's. `taskOf` reads them. */
export const taskFields = (options, task, { inputs, extras } = {}) => [
  wording(task),
  side(
    assigneeField(options, task.assignee),
    reviewerField(options, task.reviewer),
    repoField(options, task.repo),
  ),
  proof(task),
  inputs,
  more(
    setupField(task),
    side(
      priorityField(task),
      field(
        t("Attempts"),
        numberInput("maxAttempts", task.maxAttempts ?? 3, { min: 1, max: 20, required: true }),
      ),
    ),
    budgetGroup(task),
    extras,
  ),
];

const amendable = (values) => ({
  title: values.title,
  spec: values.spec,
  setup: values.setup,
  checks: lines(values.checks),
  deliverables: lines(values.deliverables),
  priority: amount(values.priority) ?? 0,
  budget: filled(budgetOf({ tokens: values.tokens ?? "", usd: values.usd ?? "" })),
});

export const taskOf = (values) => ({
  ...amendable(values),
  assignee: values.assignee,
  reviewer: values.reviewer,
  repo: values.repo,
  maxAttempts: amount(values.maxAttempts),
});

export async function newTask(preset = {}) {
  const [options, { shares }, open] = await Promise.all([
    taskOptions(),
    get("/shares"),
    get(`/tasks${query({ state: OPEN_STATES, limit: 200 })}`),
  ]);
  const needs = picker(
    t("Depends on"),
    open.tasks.map(({ id, title }) => [id, title]),
  );
  const folders = picker(t("Copies of host folders"), namesOf(shares), preset.shares);
  const chooser = input(null, { type: "file", multiple: true });
  const inputs = side(
    field(t("Input files"), chooser, t("The Worker finds them in base/.")),
    shares.length > 0 && folders.node,
  );
  // A second press after a lost answer must not make a second task.
  const key = newKey();
  async function create(values) {
    const uploads = [];
    for (const file of chooser.files)
      uploads.push({ path: file.name, hash: (await post("/uploads", file)).hash });
    const body = filled({
      ...taskOf(values),
      dependsOn: needs.values(),
      shares: folders.values(),
      uploads,
    });
    go(path`/tasks/${(await post("/tasks", body, key)).id}`);
  }
  ask(
    t("New task"),
    taskFields(options, preset, { inputs, extras: needs.node }),
    t("Create task"),
    create,
    { look: "wide" },
  );
}

export function editTask(task) {
  const fields = [
    wording(task),
    proof(task),
    more(setupField(task), priorityField(task), isMine(task) && budgetGroup(task)),
  ];
  const save = (changes) => patch(path`/tasks/${task.id}`, changes);
  editDialog(t("Edit task"), fields, amendable, save, { look: "wide" });
}

export async function reassign(task) {
  const fields = assigneeField(await get("/organisation"), task.assignee);
  ask(t("Reassign"), fields, t("Reassign"), (body) => post(path`/tasks/${task.id}/reassign`, body));
}
