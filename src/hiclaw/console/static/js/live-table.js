// Tables that follow the server's events.

import { layOut } from "./lib/layout.js";
import { table } from "./lib/table.js";
import { keepFresh } from "./live.js";

/** A table of what `load` returns, kept fresh. Resolves to its node once it has rows to show. */
export async function liveTable({ label, columns, empty, load, matters, signal }) {
  const list = table(label, columns, { empty });
  await keepFresh(async () => list.show(await load()), matters, signal);
  return list.node;
}

/** A view that is one such table, with `actions` in its header. */
export async function tablePage(root, { actions, ...list }) {
  layOut(root, list.label, await liveTable(list), { actions });
}
