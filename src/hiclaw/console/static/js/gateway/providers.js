// Model providers: their table and their forms.

import { del, get, patch, path, post } from "../lib/api.js";
import { guarded, quiet } from "../lib/buttons.js";
import { el } from "../lib/dom.js";
import {
  code,
  field,
  input,
  more,
  nameField,
  numberInput,
  select,
  side,
  suggesting,
} from "../lib/fields.js";
import { ask, editDialog } from "../lib/forms.js";
import { t } from "../lib/i18n.js";
import { emptyState } from "../lib/layout.js";
import { badge, twoLines } from "../lib/parts.js";
import { SECRET_ADVICE, secretInput } from "../lib/secrets.js";
import { actionsColumn } from "../lib/table.js";
import { toast } from "../lib/toast.js";
import { amount, filled, lines } from "../lib/values.js";
import { liveTable } from "../live-table.js";
import { about } from "../live.js";

const APIS = [
  ["openai", "OpenAI"],
  ["anthropic", "Anthropic"],
  ["openai anthropic", t("Both")],
];

export const markedIfDefault = (name, isDefault) =>
  el("span.row", name, isDefault && badge(t("Default"), "busy"));

export function providerTable(signal) {
  function actions(provider) {
    const route = path`/providers/${provider.name}`;
    return [
      quiet(t("Test"), () => patch(route, {}).then(() => toast(t("{name} answers.", provider)))),
      quiet(t("Edit"), () => editProvider(provider)),
      guarded(t("Remove"), t("Remove {name} and its key?", provider), () => del(route)),
    ];
  }
  return liveTable({
    label: t("Providers"),
    columns: [
      {
        label: t("Provider"),
        cell: (provider) =>
          twoLines(markedIfDefault(provider.name, provider.default), provider.baseUrl),
      },
      { label: t("Model"), cell: ({ model }) => model, secondary: true },
      {
        label: t("API key"),
        cell: ({ hasKey }) => (hasKey ? badge(t("Stored"), "good") : badge(t("None"))),
        secondary: true,
      },
      actionsColumn(actions),
    ],
    empty: emptyState(
      "model",
      t("No provider yet"),
      t("Agents need a model to work. Add a provider and its key."),
    ),
    load: async () => (await get("/providers")).providers,
    matters: about("provider", "model"),
    signal,
  });
}

const profileFields = (provider, address) => [
  field(t("Address"), address),
  field(
    t("API key"),
    secretInput("apiKey", {
      placeholder: provider.hasKey && t("Stored. Leave it empty to keep it."),
    }),
    SECRET_ADVICE,
  ),
  suggesting(
    t("Model"),
    "model",
    provider.offered ?? [],
    { value: provider.model },
    t("It is tried with one small call before anything is saved."),
  ),
  more(
    field(
      t("Other models that it serves"),
      code("models", provider.models?.join("\n")),
      t("One name a line."),
    ),
    side(
      field(
        t("API"),
        select("apis", [["", t("As the preset has it")], ...APIS], {
          value: provider.apis?.join(" "),
        }),
      ),
      field(t("Context window"), numberInput("contextWindow", provider.contextWindow || "")),
    ),
  ),
];

const profileOf = ({ models, apis, contextWindow, ...plain }) => ({
  ...plain,
  models: lines(models),
  apis: apis ? apis.split(" ") : undefined,
  contextWindow: amount(contextWindow) ?? 0,
});

export async function addProvider() {
  const { presets } = await get("/provider");
  const address = input("baseUrl", { required: true, placeholder: "https://…/v1" });
  function choose({ target: { value, form } }) {
    address.value = presets[value] ?? "";
    if (!form.elements.name.value || form.elements.name.value in presets)
      form.elements.name.value = value;
    // A key meant for one provider must not travel to another.
    form.elements.apiKey.value = "";
  }
  const preset = select("preset", [["", t("OpenAI-compatible")], ...Object.keys(presets)], {
    onchange: choose,
  });
  const run = (values) =>
    post(
      "/providers",
      filled({ ...profileOf(values), contextWindow: amount(values.contextWindow) }),
    );
  ask(
    t("Add a provider"),
    [side(field(t("Preset"), preset), nameField()), profileFields({}, address)],
    t("Test and add"),
    run,
  );
}

export function editProvider(provider) {
  const address = input("baseUrl", { value: provider.baseUrl, required: true });
  const save = (changes) => patch(path`/providers/${provider.name}`, changes);
  editDialog(t("Edit {name}", provider), profileFields(provider, address), profileOf, save);
}
