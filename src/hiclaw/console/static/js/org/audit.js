// Who did what, for whom.

import { get, query } from "../lib/api.js";
import { quiet } from "../lib/buttons.js";
import { openDialog } from "../lib/dialog.js";
import { el } from "../lib/dom.js";
import { filterBar, searchBox } from "../lib/filters.js";
import { moment } from "../lib/format.js";
import { t } from "../lib/i18n.js";
import { emptyState, layOut } from "../lib/layout.js";
import { taskLink } from "../lib/parts.js";
import { actionsColumn, table } from "../lib/table.js";
import { attempt } from "../lib/toast.js";
import { keepFresh, newest } from "../live.js";
import { output } from "../tasks/log.js";

const PAGE_SIZE = 100;

export async function showAudit(root, signal) {
  // Where each page behind the present one began.
  let [starts, oldest] = [[], null];
  const boxes = {
    type: t("Event, such as task or key.issued"),
    actor: t("Who acted"),
    person: t("For whom"),
    task: t("Task id"),
  };
  const filters = filterBar(
    Object.entries(boxes).map((box) => searchBox(...box)),
    () => attempt(() => turnTo([])),
  );
  const list = table(t("Audit log"), COLUMNS, {
    empty: emptyState("search", t("No event matches"), t("A name or an id must be given in full.")),
  });
  const [newer, older] = [
    quiet(t("Newer"), () => turnTo(starts.slice(0, -1))),
    quiet(t("Older"), () => turnTo([...starts, oldest])),
  ];

  function fetch() {
    const asked = Object.fromEntries(
      Object.entries(filters.values()).map(([name, value]) => [name, value.trim()]),
    );
    return get(
      `/audit${query({ ...asked, type: asked.type && `${asked.type}*`, before: starts.at(-1), limit: PAGE_SIZE + 1 })}`,
    );
  }
  const load = newest(fetch, ({ events }) => {
    const shown = events.toReversed().slice(0, PAGE_SIZE);
    list.show(shown);
    oldest = shown.at(-1)?.id;
    [newer.hidden, older.hidden] = [!starts.length, events.length <= PAGE_SIZE];
  });
  async function turnTo(pages) {
    starts = pages;
    await load();
    root.querySelector(".scroller").scrollTo(0, 0);
  }

  await keepFresh(load, () => !starts.length, signal);
  layOut(
    root,
    t("Audit log"),
    el("div.stack", filters.node, list.node, el("div.row", newer, older)),
  );
}

const details = (event) =>
  openDialog(event.type, output(JSON.stringify(event, null, 2)), { look: "wide" });

const COLUMNS = [
  { label: t("When"), cell: ({ at }) => moment(at), secondary: true },
  {
    label: t("Who acted"),
    cell: ({ actor, person }) =>
      actor === person ? actor : t("{requester}, for {person}", { requester: actor, person }),
  },
  { label: t("Event"), cell: ({ type }) => el("code", type) },
  {
    label: t("Subject"),
    cell: ({ subject, task, room }) => (subject === task ? taskLink(task) : (room ?? subject)),
    secondary: true,
  },
  actionsColumn((event) => quiet(t("Details"), () => details(event))),
];
