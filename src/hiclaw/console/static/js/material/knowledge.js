// The documents that agents can search, and who may read which folder of them.

import { del, get, keyPath, put, query } from "../lib/api.js";
import { button, guarded, quiet } from "../lib/buttons.js";
import { el, fill } from "../lib/dom.js";
import { field, input } from "../lib/fields.js";
import { ask } from "../lib/forms.js";
import { t, tn } from "../lib/i18n.js";
import { layOut, part } from "../lib/layout.js";
import { filePath } from "../lib/parts.js";
import { actionsColumn } from "../lib/table.js";
import { liveTable } from "../live-table.js";
import { about } from "../live.js";
import { passageSearch } from "../org/memory.js";
import { isAdmin } from "../store.js";
import { audienceColumn, audiencePicker } from "./audience.js";

const FOLDER = "shared/knowledge/";
const within = (key) => key.slice(FOLDER.length, -1);
const limitRoute = (folder) => `/knowledge/limits/${keyPath(folder)}`;

export async function showKnowledge(root, signal) {
  const gaps = el("div.stack");
  async function find(words) {
    const { results, pending, unread } = await get(
      `/knowledge/search${query({ query: words, limit: 20 })}`,
    );
    fill(
      gaps,
      pending > 0 &&
        el(
          "p.callout",
          tn(pending, "{count} file is still being read.", "{count} files are still being read."),
        ),
      unread.map(({ key, problem }) => el("p.callout", `${key}: ${problem}`)),
    );
    return results;
  }
  const advice = t("Agents search the documents in {folder}. Try what they would find.", {
    folder: el("code", FOLDER),
  });
  const content = [
    part(t("Search"), advice, null, passageSearch(t("Search the documents"), find), gaps),
    isAdmin() && (await limits(signal)),
  ];
  const documents = el(
    "a.button.primary",
    { href: filePath(FOLDER) },
    isAdmin() ? t("Add documents") : t("Open its folder"),
  );
  layOut(root, t("Knowledge"), content, { actions: documents });
}

async function limits(signal) {
  const actions = (limit) => [
    quiet(t("Edit"), () => edit(limit)),
    guarded(t("Remove"), t("Open {folder} to every agent and person?", limit), () =>
      del(limitRoute(within(limit.folder))),
    ),
  ];
  const list = await liveTable({
    label: t("Limited folders"),
    columns: [
      {
        label: t("Folder"),
        cell: ({ folder }) => el("a", { href: filePath(folder) }, within(folder) || folder),
      },
      audienceColumn,
      actionsColumn(actions),
    ],
    empty: el("p.hint", t("Every agent and person can read all of it.")),
    load: async () => (await get("/knowledge/limits")).limits,
    matters: about("knowledge"),
    signal,
  });
  return part(
    t("Limited folders"),
    null,
    button(t("Limit a folder"), () => edit({})),
    list,
  );
}

async function edit(limit) {
  const audience = await audiencePicker(limit);
  const folder = input("folder", {
    value: limit.folder && within(limit.folder),
    required: true,
    readonly: Boolean(limit.folder),
    placeholder: "finance",
  });
  const fields = [
    field(t("Folder"), folder, t("Only those chosen below, and the admin, can read it.")),
    audience.node,
  ];
  ask(
    t("Limit a folder"),
    fields,
    t("Save"),
    (values) => put(limitRoute(values.folder), audience.values()),
    { look: "wide" },
  );
}
