// Tasks as rows.

import { dollars, moment } from "../lib/format.js";
import { t } from "../lib/i18n.js";
import { person, taskLink, twoLines } from "../lib/parts.js";
import { table } from "../lib/table.js";
import { standing, stateBadge } from "./state.js";

export const taskTable = (label, empty) =>
  table(
    label,
    [
      {
        label: t("Task"),
        cell: (task) => twoLines(taskLink(task.id, task.title), standing(task) || task.phase),
        sort: ({ title }) => title,
      },
      { label: t("Status"), cell: stateBadge, sort: ({ state }) => state },
      {
        label: t("Assignee"),
        cell: ({ assignee }) => person(assignee),
        sort: ({ assignee }) => assignee,
        secondary: true,
      },
      {
        label: t("Cost"),
        cell: ({ usage }) => dollars(usage.usd),
        sort: ({ usage }) => usage.usd,
        numeric: true,
        secondary: true,
      },
      {
        label: t("Updated"),
        cell: ({ updatedAt }) => moment(updatedAt),
        sort: ({ updatedAt }) => updatedAt,
        secondary: true,
      },
    ],
    { empty },
  );
