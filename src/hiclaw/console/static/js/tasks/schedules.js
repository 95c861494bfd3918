// Tasks that recur.

import { del, get, patch, path, post, query } from "../lib/api.js";
import { addButton, guarded, quiet } from "../lib/buttons.js";
import { el } from "../lib/dom.js";
import { field, input, nameField, select, side, suggesting } from "../lib/fields.js";
import { dateFormat, moment } from "../lib/format.js";
import { ask, editDialog } from "../lib/forms.js";
import { t, timeZone } from "../lib/i18n.js";
import { emptyState } from "../lib/layout.js";
import { badge, person, twoLines } from "../lib/parts.js";
import { actionsColumn } from "../lib/table.js";
import { filled } from "../lib/values.js";
import { tablePage } from "../live-table.js";
import { about } from "../live.js";
import { go } from "../router.js";
import { taskFields, taskOf, taskOptions } from "./forms.js";

const COMMON = ["0 * * * *", "0 9 * * *", "0 9 * * 1-5", "0 9 * * 1", "0 9 1 * *"];
const WEEKDAY = dateFormat({ weekday: "long", timeZone: "UTC" });
const A_SUNDAY = Date.UTC(2023, 0, 1);

/** The usual expressions in words, and any other as it is. */
function inWords(cron) {
  if (cron === "0 * * * *") return t("Every hour");
  const [, minute, hour, date, weekday] =
    /^(\d+) (\d+) (\d+|\*) \* (\*|1-5|[0-7])$/.exec(cron) ?? [];
  if (!minute || (date !== "*" && weekday !== "*")) return cron;
  const time = `${hour.padStart(2, "0")}:${minute.padStart(2, "0")}`;
  if (date !== "*") return t("Day {date} of each month at {time}", { date, time });
  if (weekday === "*") return t("Every day at {time}", { time });
  if (weekday === "1-5") return t("Weekdays at {time}", { time });
  return t("Every {day} at {time}", { day: WEEKDAY.format(A_SUNDAY + weekday * 86_400_000), time });
}

export async function showSchedules(root, signal) {
  const runs = ({ name, lastRunAt }) =>
    lastRunAt
      ? el("a", { href: `/tasks${query({ schedule: name })}` }, moment(lastRunAt))
      : el("span.hint", t("Never"));
  const columns = [
    {
      label: t("Schedule"),
      cell: ({ name, task }) => twoLines(task.title, name),
      sort: ({ name }) => name,
    },
    { label: t("When"), cell: ({ cron, timezone }) => twoLines(inWords(cron), timezone) },
    { label: t("Assignee"), cell: ({ task }) => person(task.assignee), secondary: true },
    {
      label: t("Next run"),
      cell: ({ nextRunAt }) => (nextRunAt ? moment(nextRunAt) : badge(t("Disabled"))),
      sort: ({ nextRunAt }) => nextRunAt ?? "~",
      secondary: true,
    },
    { label: t("Last run"), cell: runs, secondary: true },
    actionsColumn(actions),
  ];
  await tablePage(root, {
    label: t("Schedules"),
    columns,
    empty: emptyState(
      "clock",
      t("No schedules yet"),
      t("Choose New schedule to have a task done every day, week or month."),
    ),
    load: async () => (await get("/schedules")).schedules,
    matters: about("schedule"),
    signal,
    actions: addButton(t("New schedule"), create),
  });
}

function actions(schedule) {
  const { name, enabled } = schedule;
  const route = path`/schedules/${name}`;
  return [
    quiet(t("Run now"), async () => go(path`/tasks/${(await post(`${route}/run`)).id}`)),
    quiet(enabled ? t("Disable") : t("Enable"), () => patch(route, { enabled: !enabled })),
    quiet(t("Edit"), () => edit(schedule, route)),
    guarded(t("Delete"), t("Delete the schedule {name}? Its past tasks stay.", { name }), () =>
      del(route),
    ),
  ];
}

function timeFields({
  cron = COMMON[1],
  timezone = timeZone ?? dateFormat().resolvedOptions().timeZone,
}) {
  const expression = input("cron", { value: cron, required: true, oninput: match });
  const presets = select(
    null,
    [...COMMON.map((each) => [each, inWords(each)]), ["", t("Custom")]],
    {
      onchange: () => (presets.value ? (expression.value = presets.value) : expression.focus()),
    },
  );
  function match() {
    presets.value = COMMON.includes(expression.value) ? expression.value : "";
  }
  match();
  return side(
    field(t("Repeats"), presets),
    field(t("Cron expression"), expression, t("Minute, hour, day, month, weekday.")),
    suggesting(t("Time zone"), "timezone", Intl.supportedValuesOf("timeZone"), {
      value: timezone,
      required: true,
    }),
  );
}

async function create() {
  const fields = [nameField(), timeFields({}), taskFields(await taskOptions(), {})];
  const run = ({ name, cron, timezone, ...task }) =>
    post("/schedules", { name, cron, timezone, task: filled(taskOf(task)) });
  ask(t("New schedule"), fields, t("Create schedule"), run, { look: "wide" });
}

async function edit(schedule, route) {
  const fields = [timeFields(schedule), taskFields(await taskOptions(), schedule.task)];
  const read = (values) => ({ cron: values.cron, timezone: values.timezone, ...taskOf(values) });
  const save = ({ cron, timezone, ...task }) => patch(route, { cron, timezone, task });
  editDialog(t("Edit {name}", schedule), fields, read, save, { look: "wide" });
}
