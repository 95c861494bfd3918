// What has been published from tasks.

import { del, get, patch, path, post, query } from "../lib/api.js";
import { addButton, guarded, quiet } from "../lib/buttons.js";
import { openDialog } from "../lib/dialog.js";
import { el } from "../lib/dom.js";
import { code, field, input, more, numberInput, select, side } from "../lib/fields.js";
import { ask } from "../lib/forms.js";
import { t } from "../lib/i18n.js";
import { emptyState } from "../lib/layout.js";
import { badge, taskLink, twoLines } from "../lib/parts.js";
import { actionsColumn } from "../lib/table.js";
import { filled } from "../lib/values.js";
import { tablePage } from "../live-table.js";
import { about } from "../live.js";
import { isAdmin } from "../store.js";
import { output } from "../tasks/log.js";

const STATES = {
  starting: [t("Starting"), "busy"],
  running: [t("Running"), "good"],
  failing: [t("Failing"), "bad"],
  paused: [t("Paused"), "plain"],
};

export async function showServices(root, signal) {
  const address = ({ name, url, problem, command }) =>
    twoLines(el("a", { href: url, target: "_blank", rel: "noopener" }, name), problem || command);
  await tablePage(root, {
    label: t("Services"),
    columns: [
      { label: t("Service"), cell: address, sort: ({ name }) => name },
      {
        label: t("Status"),
        cell: (service) =>
          el(
            "div.row",
            badge(...(STATES[service.state] ?? [service.state])),
            service.public && badge(t("Public"), "warn"),
          ),
      },
      { label: t("Task"), cell: ({ task }) => task && taskLink(task), secondary: true },
      actionsColumn(actions),
    ],
    empty: emptyState(
      "rocket",
      t("Nothing is published"),
      t("When a Worker has built a web app, publish its task to get an address for it."),
    ),
    load: async () => (await get("/services")).services,
    matters: about("service", "system"),
    signal,
    actions: addButton(t("Publish"), publish),
  });
}

function actions({ name, public: isPublic }) {
  const route = path`/services/${name}`;
  const logs = async () =>
    openDialog(name, output((await get(`${route}/logs`)).output || t("No output.")), {
      look: "wide",
    });
  const opening = t("Open {name} to anyone who can reach this server, without a login?", { name });
  return [
    quiet(t("Output"), logs),
    quiet(t("Restart"), () => post(`${route}/restart`)),
    isPublic
      ? quiet(t("Make private"), () => patch(route, { public: false }))
      : isAdmin() && guarded(t("Make public"), opening, () => patch(route, { public: true })),
    guarded(t("Remove"), t("Remove {name}?", { name }), () => del(route)),
  ];
}

async function publish() {
  const { tasks } = await get(`/tasks${query({ state: "done", limit: 200 })}`);
  const built = tasks.filter(({ files }) => files.length).map(({ id, title }) => [id, title]);
  const fields = [
    field(
      t("Task"),
      select("task", built, { required: true }),
      t("A finished task, whose files are served."),
    ),
    side(
      field(
        t("Command"),
        input("command", { required: true, placeholder: "python3 -m http.server 8000" }),
      ),
      field(t("Port"), numberInput("port", 8000, { min: 1024, max: 65535, required: true })),
    ),
    more(field(t("Setup"), code("setup", "")), field(t("Folder"), input("folder"))),
  ];
  ask(t("Publish"), fields, t("Publish"), (values) =>
    post("/services", filled({ ...values, port: Number(values.port) })),
  );
}
