// One task: what was asked, what happened, and what came of it.

import { rendered } from "../chat/markdown.js";
import { API, get, path, post, query } from "../lib/api.js";
import { button } from "../lib/buttons.js";
import { confirmDialog } from "../lib/dialog.js";
import { el, redraw } from "../lib/dom.js";
import { dollars, moment, number, tokens } from "../lib/format.js";
import { t } from "../lib/i18n.js";
import { layOut, section } from "../lib/layout.js";
import { chips, download, factList, filePath, meter, person, taskLink } from "../lib/parts.js";
import { tabs } from "../lib/tabs.js";
import { liveTable } from "../live-table.js";
import { keepFresh } from "../live.js";
import { usageColumns } from "../org/usage.js";
import { roomPath, store } from "../store.js";
import { actionForm, isMine, situation } from "./actions.js";
import { attemptsTab } from "./attempts.js";
import { changesTab } from "./changes.js";
import { editTask, reassign } from "./forms.js";
import { concerns, historyTab, output, stepsTab } from "./log.js";
import { hasEnded, standing, stateBadge, stateLabel, TESTS_BY, VERIFIED } from "./state.js";

const FILES_SHOWN = 24;
const RELATIVES_NAMED = 30;

export async function showTask(root, signal, id) {
  let task;
  const [heading, result, actions, asked, facts] = ["div", "div", "div", "div", "aside"].map(
    (tag) => el(tag),
  );
  const story = el("div.story", result, actions, asked);
  const layout = el("div.task", { hidden: true }, heading, story, facts);
  const buttons = layOut(root, id, layout, { parent: ["/tasks", t("Tasks")] });

  async function load() {
    task = await get(path`/tasks/${id}`);
    if (signal.aborted) return;
    document.title = `${task.title} · HiClaw`;
    const only =
      (...names) =>
      (each) =>
        JSON.stringify(names.map((name) => each[name]));
    redraw(heading, [task], headline, only("title", "state", "reason", "detail", "waitsFor"));
    redraw(buttons, hasEnded(task) ? [] : [task.heldBy], () => steering(() => task));
    redraw(actions, [task], actionForm, situation);
    redraw(result, [task], handIn, only("summary", "files", "verified"));
    redraw(
      asked,
      [task],
      specAndChecks,
      only("spec", "setup", "checks", "deliverables", "checkOutput", "verified"),
    );
    layout.hidden = false;
    redraw(facts, [{ task, relatives: await relativesOf(task) }], factsOf);
  }

  // What a task waits for can change with other tasks and with the system's switches.
  const matters = (event) =>
    concerns(id)(event) || (task?.waitsFor && /^(task|system|project|worker)\./.test(event.type));
  await keepFresh(load, matters, signal);
  const entries = [
    { id: "steps", label: t("Steps"), draw: (shown) => stepsTab(id, shown) },
    { id: "attempts", label: t("Attempts##tab"), draw: (shown) => attemptsTab(id, shown) },
    task.repo && {
      id: "changes",
      label: t("Changes"),
      draw: (shown) => changesTab("tasks", id, isMine(task), shown),
    },
    { id: "cost", label: t("Cost"), draw: (shown) => costTab(id, shown) },
    { id: "history", label: t("History"), draw: (shown) => historyTab(id, shown) },
  ];
  story.append(tabs(entries.filter(Boolean), signal));
}

/** Those that the person may see, by id. */
async function relativesOf({ parent, revises, dependsOn, subtasks }) {
  const ids = [parent, revises, ...dependsOn, ...subtasks]
    .filter(Boolean)
    .slice(0, RELATIVES_NAMED);
  const answers = await Promise.allSettled(ids.map((id) => get(path`/tasks/${id}`)));
  const brief = ({ value: { id, title, state, reason } }) => [id, { title, state, reason }];
  return Object.fromEntries(answers.filter(({ value }) => value).map(brief));
}

function steering(current) {
  async function takeOver() {
    const question = t(
      "Do this task yourself? Its Worker stops, and your hand-in meets the same checks.",
    );
    if (await confirmDialog(question, { label: t("Take over") }))
      await post(path`/tasks/${current().id}/takeover`);
  }
  return el(
    "div.top-actions",
    button(t("Edit"), () => editTask(current())),
    button(t("Reassign"), () => reassign(current())),
    current().heldBy !== store.me.name && button(t("Take over"), takeOver),
  );
}

function headline(task) {
  const why = standing(task);
  return el(
    "div.stack",
    el("h2.title", task.title),
    el("div.row", stateBadge(task)),
    why && el("p.callout.plain", why),
  );
}

export function fileList(task) {
  const archive = { name: t("All files (.zip)"), url: API + path`/tasks/${task.id}/archive` };
  const files = task.files
    .slice(0, FILES_SHOWN)
    .map((file) => download({ ...file, name: file.path }));
  return files.length > 0 && el("div.row", files, download(archive));
}

function handIn(task) {
  if (!task.summary && !task.files.length) return el("div");
  return section(
    task.state === "done" ? t("Result") : t("Last hand-in"),
    rendered(task.summary),
    fileList(task),
  );
}

function specAndChecks(task) {
  return el(
    "div.story",
    section(t("Spec"), rendered(task.spec)),
    task.deliverables.length > 0 && section(t("Deliverables"), chips(task.deliverables)),
    task.setup && section(t("Setup"), output(task.setup)),
    section(
      t("Checks"),
      task.checks.length ? task.checks.map(output) : el("p.hint", t("None was asked for.")),
    ),
    task.checkOutput && !task.verified && section(t("Check output"), output(task.checkOutput)),
  );
}

async function costTab(id, signal) {
  const by = (key, label) =>
    liveTable({
      label,
      columns: [{ label, cell: (row) => row[key] }, ...usageColumns],
      empty:
        key === "agent" ? el("p.hint", t("No model call has been made for you in this task.")) : "",
      load: async () => (await get(`/usage${query({ task: id, by: key })}`)).usage,
      matters: concerns(id),
      signal,
    });
  return Promise.all([by("agent", t("Agent")), by("model", t("Model"))]);
}

function factsOf({ task, relatives }) {
  const { usage, budget } = task;
  function link(id) {
    const other = relatives[id];
    const mark =
      other &&
      el(`span.pip.state-${other.state}`, {
        role: "img",
        "aria-label": stateLabel(other),
        title: stateLabel(other),
      });
    return el("div.relative", mark, taskLink(id, other?.title));
  }
  const links = (ids) => ids.some(Boolean) && ids.map(link);
  const against = (used, limit, words, bare = words) =>
    limit === null || used === null
      ? words(used)
      : [
          t("{used} of {limit}", { used: bare(used), limit: words(limit) }),
          meter(used / limit || 0),
        ];
  const room = store.rooms.find(({ id }) => id === task.room);
  return factList([
    [
      t("Assignee"),
      person(task.heldBy === task.assignee ? task.assignee : `${task.assignee} (${task.heldBy})`),
    ],
    [
      t("Asked by"),
      task.requester === task.person ? task.person : t("{requester}, for {person}", task),
    ],
    [t("Reviewer"), task.reviewer],
    [
      t("Project"),
      task.project && el("a", { href: path`/projects/${task.project}` }, task.project),
    ],
    [t("Repository"), task.repo],
    [
      t("Schedule"),
      task.schedule &&
        el("a", { href: `/tasks${query({ schedule: task.schedule })}` }, task.schedule),
    ],
    [t("Room"), room && el("a", { href: roomPath(room.id) }, room.title)],
    [t("Files"), el("a", { href: filePath(`shared/tasks/${task.id}/`) }, t("Open its folder"))],
    [t("Attempts"), t("{used} of {limit}", { used: task.attempts, limit: task.maxAttempts })],
    [t("Priority"), task.priority],
    [t("Verified"), VERIFIED[task.verified]],
    [t("Tests"), TESTS_BY[task.testsBy]],
    [t("Usage"), against(usage.tokens, budget.tokens, tokens, number)],
    [
      t("Cost"),
      [
        against(usage.usd, budget.usd, dollars),
        usage.usd === null && el("p.hint", t("The model's price is unknown.")),
      ],
    ],
    [t("Part of"), links([task.parent])],
    [t("Follows up"), links([task.revises])],
    [t("Depends on"), links(task.dependsOn)],
    [t("Subtasks"), links(task.subtasks)],
    [t("Created"), moment(task.createdAt)],
    [t("Updated"), moment(task.updatedAt)],
  ]);
}
