// Folders of the server's machine that agents may take copies of.

import { del, get, path, post, query } from "../lib/api.js";
import { addButton, guarded, quiet } from "../lib/buttons.js";
import { el } from "../lib/dom.js";
import { code, field, input, select, side } from "../lib/fields.js";
import { ask } from "../lib/forms.js";
import { t, tn } from "../lib/i18n.js";
import { emptyState } from "../lib/layout.js";
import { twoLines } from "../lib/parts.js";
import { actionsColumn } from "../lib/table.js";
import { toast } from "../lib/toast.js";
import { filled, lines } from "../lib/values.js";
import { tablePage } from "../live-table.js";
import { about } from "../live.js";
import { isAdmin } from "../store.js";
import { wholeDiff } from "../tasks/diff.js";
import { newTask } from "../tasks/forms.js";
import { audienceColumn, audiencePicker } from "./audience.js";

export async function showShares(root, signal) {
  const actions = (share) => [
    quiet(t("New task"), () =>
      newTask({ shares: [share.name], assignee: share.teams[0] ?? share.agents[0] }),
    ),
    isAdmin() && [
      quiet(t("Write back"), () => chooseTask(share)),
      quiet(t("Edit"), () => edit(share)),
      guarded(t("Remove"), t("Stop sharing {name}? The folder itself is not touched.", share), () =>
        del(path`/shares/${share.name}`),
      ),
    ],
  ];
  const advice = isAdmin()
    ? t(
        "Share a folder of the server's machine. Agents work on a copy, and nothing is written back until you have seen the diff.",
      )
    : t("None is open to you. Ask the admin.");
  await tablePage(root, {
    label: t("Host folders"),
    columns: [
      {
        label: t("Folder"),
        cell: (share) => twoLines(share.name, share.path),
        sort: ({ name }) => name,
      },
      { ...audienceColumn, secondary: true },
      actionsColumn(actions),
    ],
    empty: emptyState("drive", t("No folder is shared"), advice),
    load: async () => (await get("/shares")).shares,
    matters: about("share"),
    signal,
    actions: isAdmin() && addButton(t("Share a folder"), () => edit({})),
  });
}

async function edit(share) {
  const [audience, readonly] = [await audiencePicker(share), Boolean(share.name)];
  const fields = [
    side(
      field(
        t("Path"),
        input("path", { value: share.path, required: true, readonly }),
        t("Its full path on the server's machine."),
      ),
      field(
        t("Name"),
        input("name", { value: share.name, readonly }),
        t("If empty, the folder's own."),
      ),
    ),
    audience.node,
    field(
      t("Leave out"),
      code("exclude", share.exclude?.join("\n")),
      t("One pattern a line, as in .gitignore."),
    ),
  ];
  const run = (values) =>
    post("/shares", filled({ ...values, exclude: lines(values.exclude), ...audience.values() }));
  ask(readonly ? t("Edit {name}", share) : t("Share a folder"), fields, t("Save"), run, {
    look: "wide",
  });
}

async function chooseTask({ name }) {
  const { tasks } = await get(`/tasks${query({ state: "done", limit: 200 })}`);
  const changing = tasks.filter(({ files }) =>
    files.some((file) => file.path.startsWith(`${name}/`)),
  );
  const hint = t("Finished tasks that handed in files under {name}/.", { name });
  const fields = field(
    t("Task"),
    select(
      "task",
      changing.map(({ id, title }) => [id, title]),
      { required: true },
    ),
    hint,
  );
  ask(t("Write back"), fields, t("Show the diff"), ({ task }) => review(name, task));
}

async function review(name, task) {
  const route = path`/shares/${name}`;
  const { changes, diff, digest } = await get(`${route}/diff${query({ task })}`);
  if (!changes.length) throw new Error(t("No file differs."));
  async function write() {
    await post(`${route}/write-back`, { task, digest });
    toast(tn(changes.length, "Wrote {count} file", "Wrote {count} files"));
  }
  ask(
    t("Write back to {name}", { name }),
    el("div.file-diff", wholeDiff(name, diff)),
    t("Write these changes"),
    write,
    { look: "wide" },
  );
}
