// A table that sorts, shows a page at a time and keeps unchanged rows in place.

import { el, fill, redraw } from "./dom.js";
import { byName } from "./format.js";
import { t } from "./i18n.js";

const PAGE_SIZE = 100;
const compare = (one, other) =>
  typeof one === "string" ? byName(one, other) : (one ?? 0) - (other ?? 0);

/**
 * Each column is `{label, cell(row), sort(row), numeric, secondary, unlabelled}`. A secondary one
 * is hidden on a phone; an unlabelled one, such as buttons, is named only for screen readers.
 * Returns `{node, show(rows)}`. `empty` is shown in place of no rows.
 */
export function table(label, columns, { empty } = {}) {
  let [rows, limit, sortedBy, direction] = [[], PAGE_SIZE, null, 1];
  const looks = ({ numeric, secondary }) =>
    (numeric ? ".numeric" : "") + (secondary ? ".secondary" : "");
  const heads = columns.map((column) => {
    const name = el(column.unlabelled ? "span.unseen" : "span", column.label);
    const sorter =
      column.sort && el("button", { type: "button", onclick: () => sortBy(column) }, name);
    return el(`th${looks(column)}`, { scope: "col" }, sorter || name);
  });
  const body = el("tbody");
  const frame = el(
    "div.table-frame",
    { role: "region", "aria-label": label, tabindex: 0, hidden: true },
    el("table.table", el("thead", el("tr", heads)), body),
  );
  const more = el(
    "button.button.quiet",
    { type: "button", hidden: true, onclick: showMore },
    t("Show more"),
  );
  const none = el("div", { hidden: true });

  function sortBy(column) {
    [sortedBy, direction] = [column, column === sortedBy ? -direction : 1];
    const order = direction > 0 ? "ascending" : "descending";
    heads.forEach((head, at) => (head.ariaSort = columns[at] === column ? order : null));
    show(rows);
  }

  function showMore() {
    limit *= 2;
    show(rows);
  }

  function drawRow(row) {
    const content = (value) => (typeof value === "number" ? String(value) : value);
    return el(
      "tr",
      columns.map((column) => el(`td${looks(column)}`, [content(column.cell(row))])),
    );
  }

  function show(latest) {
    rows = latest;
    const order = (one, other) => direction * compare(sortedBy.sort(one), sortedBy.sort(other));
    redraw(body, (sortedBy ? rows.toSorted(order) : rows).slice(0, limit), drawRow);
    more.hidden = rows.length <= limit;
    frame.hidden = !rows.length;
    none.hidden = !frame.hidden;
  }

  fill(none, empty ?? el("p.hint", t("Nothing here yet.")));
  return { node: el("div.stack", frame, more, none), show };
}

export const actionsColumn = (buttons) => ({
  label: t("Actions"),
  unlabelled: true,
  cell: (row) => el("div.row-actions", buttons(row)),
});
