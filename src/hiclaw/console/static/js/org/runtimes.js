// The runtimes that agents can run on, and the remote machines that they can work on.

import { del, get, path, post } from "../lib/api.js";
import { button, guarded, quiet } from "../lib/buttons.js";
import { el } from "../lib/dom.js";
import { moment } from "../lib/format.js";
import { t } from "../lib/i18n.js";
import { layOut, part } from "../lib/layout.js";
import { agentLink, badge, twoLines } from "../lib/parts.js";
import { showSecret } from "../lib/secrets.js";
import { actionsColumn } from "../lib/table.js";
import { toast } from "../lib/toast.js";
import { liveTable } from "../live-table.js";
import { about } from "../live.js";
import { newWorker } from "./forms.js";

const STATES = {
  installed: [t("Installed"), "good"],
  "not installed": [t("Not installed"), "plain"],
  broken: [t("Broken"), "bad"],
};

export async function showRuntimes(root, signal) {
  const [runtimes, machines] = await Promise.all([runtimeTable(signal), machineTable(signal)]);
  const advice = t("The native runtime is built in. To add another, run {command} on the server.", {
    command: el("code", "hiclaw runtime install NAME"),
  });
  const refresh = button(t("Look again"), () =>
    post("/runtimes/refresh").then(() => toast(t("The list is up to date."))),
  );
  const remote = button(t("New remote Worker"), () => newWorker({ remote: true }), {
    symbol: "plus",
  });
  layOut(root, t("Runtimes"), [
    part(t("Runtimes"), advice, refresh, runtimes),
    part(
      t("Remote machines"),
      t("A remote Worker runs its commands on a machine that dials in."),
      remote,
      machines,
    ),
  ]);
}

const runtimeTable = (signal) =>
  liveTable({
    label: t("Runtimes"),
    columns: [
      { label: t("Runtime"), cell: (runtime) => twoLines(runtime.name, runtime.about) },
      { label: t("Version"), cell: ({ version }) => version, secondary: true },
      { label: t("Status"), cell: ({ state }) => badge(...(STATES[state] ?? [state])) },
    ],
    load: async () => (await get("/runtimes")).runtimes,
    matters: about("runtimes"),
    signal,
  });

function machineBadge({ joined, connected }) {
  if (connected) return badge(t("Connected"), "good");
  return joined ? badge(t("Not connected"), "warn") : badge(t("No machine yet"));
}

async function invite(worker) {
  const { url, token, expiresAt } = await post(path`/machines/${worker}/token`);
  const advice = t("Run this on the machine. It works once, until {time}.", {
    time: moment(expiresAt),
  });
  showSecret(t("Join command"), advice, `hiclaw worker join ${url} --token ${token}`);
}

const machineTable = (signal) =>
  liveTable({
    label: t("Remote machines"),
    columns: [
      { label: "Worker", cell: ({ worker, name }) => twoLines(agentLink(worker), name) },
      { label: t("Status"), cell: machineBadge },
      { label: t("Updated"), cell: ({ since }) => since && moment(since), secondary: true },
      actionsColumn(({ worker, joined }) => [
        quiet(t("Join command"), () => invite(worker)),
        joined &&
          guarded(
            t("Revoke"),
            t("Cut off the machine of {worker}? It needs a new command to join again.", { worker }),
            () => del(path`/machines/${worker}`),
          ),
      ]),
    ],
    empty: el("p.hint", t("No Worker is remote.")),
    load: async () => (await get("/machines")).machines,
    matters: about("machine", "worker"),
    signal,
  });
