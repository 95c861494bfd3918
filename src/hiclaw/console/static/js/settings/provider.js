// Choosing the model provider. The server tries it with one small call before it saves it.

import { get, put } from "../lib/api.js";
import { el } from "../lib/dom.js";
import { field, input } from "../lib/fields.js";
import { choiceForm } from "../lib/forms.js";
import { t } from "../lib/i18n.js";
import { secretInput } from "../lib/secrets.js";
import { loadStatus } from "../store.js";

const BRANDS = {
  openai: "OpenAI",
  anthropic: "Anthropic",
  qwen: "Qwen",
  deepseek: "DeepSeek",
  gemini: "Gemini",
  openrouter: "OpenRouter",
  ollama: "Ollama",
};

export async function providerForm(onConnected = () => {}) {
  let saved = await get("/provider");
  const address = input("baseUrl", {
    value: saved.baseUrl,
    required: true,
    spellcheck: "false",
    placeholder: "https://…/v1",
    oninput: describe,
  });
  const key = secretInput("apiKey");
  const model = input("model", { value: saved.model, spellcheck: "false" });
  const outcome = el("p.hint.outcome", { role: "status" });
  const presets = Object.entries(saved.presets).map(([name, url]) =>
    el(
      "button.button",
      { type: "button", value: url, onclick: () => choose(url) },
      BRANDS[name] ?? name,
    ),
  );

  function choose(url) {
    address.value = url;
    // A key or model meant for one provider must not travel to another.
    key.value = "";
    model.value = url === saved.baseUrl ? saved.model : "";
    describe();
    key.focus();
  }

  function describe() {
    for (const preset of presets) preset.ariaPressed = String(preset.value === address.value);
    key.placeholder =
      saved.hasKey && address.value === saved.baseUrl ? t("Saved; leave empty to keep it") : "";
  }

  async function connect(values) {
    outcome.textContent = t("Trying it with one small call…");
    try {
      saved = await put("/provider", { ...values, apiKey: values.apiKey || null });
    } finally {
      outcome.textContent = "";
    }
    choose(saved.baseUrl);
    outcome.textContent = t("Connected to {model}.", saved);
    await loadStatus();
    onConnected();
  }

  describe();
  const fields = [
    el("div.row", { role: "group", "aria-label": t("Presets") }, presets),
    field(t("Address"), address, t("Pick a preset, or enter any OpenAI-compatible address.")),
    field(
      t("API key"),
      key,
      t("A local model needs none. It stays on the server; no agent sees it."),
    ),
    field(
      t("Model"),
      model,
      t("If you leave it empty, the provider's only model is used, or its models are listed."),
    ),
    outcome,
  ];
  return choiceForm(fields, [{ label: t("Connect"), look: "primary", run: connect }]);
}
