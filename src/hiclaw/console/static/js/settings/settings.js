// Settings, and the admin's first screen.

import { post, put } from "../lib/api.js";
import { el, fill } from "../lib/dom.js";
import { capitalised } from "../lib/format.js";
import { choiceForm, errorLine, field, repeatedPassword } from "../lib/forms.js";
import { header, page, section } from "../lib/parts.js";
import { go } from "../router.js";
import { homePath, isAdmin, loadStatus, store, watch } from "../store.js";
import { providerForm } from "./provider.js";

export async function showSetup(root) {
  const top = header("Welcome");
  const form = await providerForm(() => go(homePath()));
  const lead =
    "Your Manager and its Workers need a model to think with. You can change it later in Settings.";
  fill(
    root,
    top,
    page(el("div.stack", el("h2.title", "Connect a model"), el("p", lead)), el("div.card", form)),
  );
}

export async function showSettings(root, signal) {
  const top = header("Settings");
  const panel = (title, ...content) => section(title, el("div.card.stack", content));
  const forAdmin = isAdmin() && [
    panel("Agents", switches(signal)),
    panel("Model provider", await providerForm()),
  ];
  fill(
    root,
    top,
    page(forAdmin, panel("Appearance", themeChoice()), panel("Password", passwordForm())),
  );
}

function switches(signal) {
  const error = errorLine();

  function toggle(name, label, explanation, set) {
    const box = el("input", { type: "checkbox", role: "switch", onchange: change });
    let saving = 0;
    // A status fetched before the click must not move the switch back.
    const show = () => saving || (box.checked = store.status[name]);
    async function change() {
      error.textContent = "";
      saving += 1;
      try {
        await set(box.checked);
        await loadStatus();
      } catch (failure) {
        error.textContent = failure.message;
      }
      saving -= 1;
      show();
    }
    watch(show, signal);
    return el("label.switch", el("span", el("b", label), el("span.hint", explanation)), box);
  }

  return [
    toggle(
      "paused",
      "Pause everything",
      "Halts every turn, check and schedule until you switch it off.",
      (on) => post(on ? "/system/pause" : "/system/resume"),
    ),
    toggle(
      "yolo",
      "YOLO mode",
      "Skips plan confirmations and routine approvals. Budgets and isolation still hold.",
      (on) => put("/system/yolo", { on }),
    ),
    error,
  ];
}

function themeChoice() {
  const { dataset } = document.documentElement;
  const options = ["system", "light", "dark"].map((value) =>
    el("option", { value, selected: value === dataset.theme }, capitalised(value)),
  );
  function onchange({ target }) {
    dataset.theme = target.value;
    localStorage.setItem("theme", target.value);
  }
  return field("Theme", el("select", { onchange }, options));
}

function passwordForm() {
  const secret = (name, autocomplete, minlength) =>
    el("input", { name, autocomplete, minlength, type: "password", required: true });
  const outcome = el("p.hint.outcome", { role: "status" });
  const fields = [
    field("Current password", secret("current", "current-password")),
    field("New password", secret("password", "new-password", 8), "At least 8 characters."),
    field("Repeat it", secret("repeated", "new-password")),
    outcome,
  ];
  async function run(values) {
    outcome.textContent = "";
    await post("/me/password", { current: values.current, password: repeatedPassword(values) });
    form.reset();
    outcome.textContent = "Changed. Your other browsers and Matrix clients are logged out.";
  }
  const form = choiceForm(fields, [{ label: "Change password", run }]);
  return form;
}
