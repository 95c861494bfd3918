// The keys that this server gives out, and the secrets that it holds.

import { del, get, path, post } from "../lib/api.js";
import { button, guarded, quiet } from "../lib/buttons.js";
import { el } from "../lib/dom.js";
import { code, field, nameField } from "../lib/fields.js";
import { ask } from "../lib/forms.js";
import { t } from "../lib/i18n.js";
import { layOut, part } from "../lib/layout.js";
import { chips, twoLines } from "../lib/parts.js";
import { showSecret } from "../lib/secrets.js";
import { actionsColumn } from "../lib/table.js";
import { lines } from "../lib/values.js";
import { liveTable } from "../live-table.js";
import { about } from "../live.js";
import { editRepo } from "../material/repos.js";
import { store } from "../store.js";
import { register } from "./mcp.js";
import { editProvider } from "./providers.js";

const CONSUMERS = "/gateway/consumers";

export async function showKeys(root, signal) {
  const [keys, secrets] = await Promise.all([keyTable(signal), secretTable(signal)]);
  const advice = t("With one, a program calls models at {address}, within its budget.", {
    address: el("code", `${store.status.url}/v1`),
  });
  layOut(root, t("Keys and secrets"), [
    part(t("Gateway keys"), advice, button(t("New key"), issue, { symbol: "plus" }), keys),
    part(t("Stored secrets"), t("They can be replaced, but never read."), null, secrets),
  ]);
}

const reveal = ({ name, api_key: key }) =>
  showSecret(t("The key for {name}", { name }), t("Copy it now. It is shown only this once."), key);

const modelsField = (models = []) =>
  field(
    t("Models"),
    code("models", models.join("\n")),
    t("One name a line, or * for all. If empty, only the default model."),
  );

function keyTable(signal) {
  function actions({ name, status, models }) {
    const route = CONSUMERS + path`/${name}`;
    const grant = (values) => post(`${route}/bind`, { models: lines(values.models) });
    return [
      quiet(t("Models"), () =>
        ask(t("Edit {name}", { name }), modelsField(models), t("Save"), grant),
      ),
      status === "active" && [
        guarded(
          t("Rotate"),
          t("Give {name} a new key? The present one stops working at once.", { name }),
          () => post(`${route}/rotate`).then(reveal),
        ),
        guarded(
          t("Revoke"),
          t("Revoke the key of {name}? It stops working at once.", { name }),
          () => del(route),
        ),
      ],
    ];
  }
  return liveTable({
    label: t("Gateway keys"),
    columns: [
      {
        label: t("Name"),
        cell: ({ name, role }) =>
          twoLines(name, role === "consumer" ? t("An outside program") : t("Agent")),
        sort: ({ name }) => name,
      },
      {
        label: t("Models"),
        cell: ({ models }) =>
          models.length ? chips(models) : el("span.hint", t("The default model")),
        secondary: true,
      },
      actionsColumn(actions),
    ],
    empty: el("p.hint", t("No key has been issued. Your agents need none.")),
    load: async () => (await get(CONSUMERS)).consumers,
    matters: about("key", "account"),
    signal,
  });
}

function issue() {
  async function run({ name, models }) {
    const isTaken = (await get(CONSUMERS)).consumers.some(
      (each) => each.name === name && each.status === "active",
    );
    if (isTaken) throw new Error(t("{name} exists already. Choose another name.", { name }));
    reveal(await post(CONSUMERS, { name, models: lines(models).length ? lines(models) : null }));
  }
  ask(t("New key"), [nameField(), modelsField()], t("Create"), run);
}

// Each source resolves to rows of `{kind, holder, replace}`.
const SOURCES = [
  async () =>
    (await get("/providers")).providers
      .filter(({ hasKey }) => hasKey)
      .map((holder) => ({ kind: t("A provider's API key"), holder, replace: editProvider })),
  async () =>
    (await get("/mcp-servers")).servers.map((holder) => ({
      kind: t("An MCP server's connection"),
      holder,
      replace: register,
    })),
  async () =>
    (await get("/repos")).repos
      .filter((repo) => repo.hasToken || repo.hasSshKey)
      .map((holder) => ({ kind: t("A repository's credential"), holder, replace: editRepo })),
];

const secretTable = (signal) =>
  liveTable({
    label: t("Stored secrets"),
    columns: [
      { label: t("Name"), cell: ({ holder, kind }) => twoLines(holder.name, kind) },
      actionsColumn(({ holder, replace }) => quiet(t("Replace"), () => replace(holder))),
    ],
    empty: el(
      "p.hint",
      t("None is stored. Secrets come with providers, MCP servers and repositories."),
    ),
    load: async () => (await Promise.all(SOURCES.map((source) => source()))).flat(),
    matters: about("provider", "mcp", "repo"),
    signal,
  });
