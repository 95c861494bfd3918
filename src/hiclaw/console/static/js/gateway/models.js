// Models, their aliases and their prices.

import { del, get, path, put, query } from "../lib/api.js";
import { addButton, button, guarded, quiet } from "../lib/buttons.js";
import { el, iconButton } from "../lib/dom.js";
import { field, input, numberInput, select, side } from "../lib/fields.js";
import { ask, formDialog } from "../lib/forms.js";
import { t } from "../lib/i18n.js";
import { layOut, part } from "../lib/layout.js";
import { actionsColumn } from "../lib/table.js";
import { filled } from "../lib/values.js";
import { liveTable } from "../live-table.js";
import { about } from "../live.js";
import { addProvider, markedIfDefault, providerTable } from "./providers.js";

export async function showModels(root, signal) {
  const [providers, models] = await Promise.all([providerTable(signal), modelTable(signal)]);
  const aliasAdvice = t("An alias spreads calls over several models, and fails over among them.");
  const content = [
    part(t("Providers"), null, null, providers),
    part(
      t("Models"),
      aliasAdvice,
      button(t("New alias"), () => editAlias()),
      models,
    ),
  ];
  layOut(root, t("Models"), content, { actions: addButton(t("Add a provider"), addProvider) });
}

function modelTable(signal) {
  const price = ({ price: known }) =>
    el("div", known ? `$${known.input} / $${known.output}` : el("span.hint", t("Unpriced")));
  const target = ({ provider, model, weight }, _, all) =>
    el(
      "div",
      `${provider} / ${model}`,
      all.length > 1 && el("span.hint", weight ? ` ×${weight}` : ` ${t("(fallback)")}`),
    );
  const actions = (model) => [
    !model.isDefault &&
      quiet(t("Make default"), () => put("/models/default", { model: model.name })),
    model.alias
      ? [
          quiet(t("Edit"), () => editAlias(model)),
          guarded(t("Remove"), t("Remove {name}?", model), () =>
            del(`/models/aliases${query({ name: model.name })}`),
          ),
        ]
      : quiet(t("Set price"), () => setPrice(model.targets[0])),
  ];
  async function load() {
    const { models, default: chosen } = await get("/models");
    return models
      .map((model) => ({ ...model, isDefault: model.name === chosen }))
      .sort((one, other) => other.isDefault - one.isDefault);
  }
  const columns = [
    {
      label: t("Model"),
      cell: ({ name, isDefault }) => markedIfDefault(el("b", name), isDefault),
      sort: ({ name }) => name,
    },
    { label: t("Served by"), cell: ({ targets }) => targets.map(target), secondary: true },
    {
      label: t("In / out, a million tokens"),
      cell: ({ targets }) => targets.map(price),
      numeric: true,
      secondary: true,
    },
    actionsColumn(actions),
  ];
  return liveTable({
    label: t("Models"),
    columns,
    load,
    matters: about("provider", "model"),
    signal,
  });
}

async function setPrice({ provider, model, price }) {
  const own = (await get(path`/providers/${provider}`)).prices[model];
  const labels = {
    input: t("Input"),
    output: t("Output"),
    cacheRead: t("Cached input"),
    cacheWrite: t("Writing the cache"),
  };
  const rate = (name, required) =>
    field(labels[name], numberInput(name, (own ?? price)?.[name], { step: "any", required }));
  const fields = [
    el("p.hint", t("In US dollars for a million tokens.")),
    side(rate("input", true), rate("output", true)),
    side(rate("cacheRead"), rate("cacheWrite")),
  ];
  const save = (rates) => put("/models/prices", { provider, model, price: rates });
  const run = (values) =>
    save(
      Object.fromEntries(
        Object.entries(filled(values)).map(([name, typed]) => [name, Number(typed)]),
      ),
    );
  const choices = [
    { label: t("Save"), look: "primary", run },
    own && { label: t("Use the listed price"), run: () => save(null) },
  ];
  formDialog(t("Price of {model}", { model }), fields, choices.filter(Boolean));
}

async function editAlias(alias) {
  const names = (await get("/providers")).providers.map(({ name }) => name);
  function row({ provider, model, weight = 1 } = {}) {
    const node = side(
      field(t("Provider"), select("provider", names, { value: provider, required: true })),
      field(t("Model"), input("model", { value: model, required: true })),
      field(t("Weight"), numberInput("weight", weight, { required: true })),
      iconButton("trash", t("Remove"), () => node.remove()),
    );
    return node;
  }
  const rows = el("div.stack", (alias?.targets ?? [{}]).map(row));
  const fields = [
    field(
      t("Name"),
      input("name", { value: alias?.name, required: true, readonly: Boolean(alias) }),
    ),
    rows,
    el(
      "div.row.apart",
      el("p.hint", t("A model of weight 0 is used only when the others fail.")),
      button(t("Add a model"), () => rows.append(row())),
    ),
  ];
  const targetOf = (node) =>
    Object.fromEntries(
      [...node.querySelectorAll("[name]")].map(({ name, value }) => [
        name,
        name === "weight" ? Number(value) : value,
      ]),
    );
  const run = ({ name }) =>
    put("/models/aliases", { name, targets: [...rows.children].map(targetOf) });
  ask(alias ? t("Edit {name}", alias) : t("New alias"), fields, t("Save"), run, { look: "wide" });
}
