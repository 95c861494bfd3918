// Settings: a person's own, and the admin's for the whole system.

import { post, put } from "../lib/api.js";
import { el, fill } from "../lib/dom.js";
import { field, select, toggle } from "../lib/fields.js";
import { choiceForm, errorLine, repeatedPassword } from "../lib/forms.js";
import { t } from "../lib/i18n.js";
import { header, page, section } from "../lib/layout.js";
import { tabs } from "../lib/tabs.js";
import { attempt } from "../lib/toast.js";
import { canNotify, notificationsAreOn, setNotifications } from "../notifications.js";
import { isAdmin, loadStatus, store, watch } from "../store.js";
import { choose, LANGUAGES, setTheme, THEMES } from "./account.js";
import { channelList } from "./channels.js";
import { providerForm } from "./provider.js";

const panel = (title, ...content) => section(title, el("div.card.stack", content));

export async function showSettings(root, signal) {
  const mine = async () => [
    panel(t("Appearance"), appearance()),
    panel(t("Notifications"), notificationSwitch(), await channelList()),
    panel(t("Password"), passwordForm()),
  ];
  const system = async (shown) => [
    panel(t("Agents"), switches(shown)),
    panel(t("Model provider"), await providerForm()),
  ];
  const both = [
    { id: "account", label: t("My account"), draw: mine },
    { id: "system", label: t("System"), draw: system },
  ];
  const account = !isAdmin() && (await mine());
  if (signal.aborted) return;
  fill(root, header(t("Settings")), page(isAdmin() ? tabs(both, signal) : account));
}

function appearance() {
  const { chosen, timezone } = store.me;
  const hosts = ["", t("As the server")];
  const zones = new Set(["UTC", timezone, ...Intl.supportedValuesOf("timeZone")]);
  const theme = {
    value: document.documentElement.dataset.theme,
    onchange: ({ target }) => setTheme(target.value),
  };
  const languageAndZone = [
    field(t("Language"), select("language", [hosts, ...LANGUAGES], { value: chosen.language })),
    field(
      t("Time zone"),
      select("timezone", [hosts, ...zones], { value: chosen.timezone }),
      t("Times are shown in {timezone}.", { timezone }),
    ),
  ];
  return [
    field(t("Theme"), select("theme", THEMES, theme)),
    choiceForm(languageAndZone, [{ label: t("Save"), run: choose }]),
  ];
}

function notificationSwitch() {
  async function onchange({ target }) {
    await attempt(() => setNotifications(target.checked));
    target.checked = notificationsAreOn();
  }
  const hint = canNotify
    ? t(
        "When something waits on you, finishes or fails, or you are mentioned. A tab must stay open.",
      )
    : t("Notifications need a desktop browser, and HTTPS or localhost.");
  return toggle(t("Notify me in this browser"), hint, {
    checked: notificationsAreOn(),
    disabled: !canNotify,
    onchange,
  });
}

function switches(signal) {
  const error = errorLine();

  function switchFor(name, label, explanation, set) {
    const node = toggle(label, explanation, { onchange: change });
    const box = node.querySelector("input");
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
    return node;
  }

  return [
    switchFor(
      "paused",
      t("Pause everything"),
      t("Halts every turn, check and schedule until you switch it off."),
      (on) => post(on ? "/system/pause" : "/system/resume"),
    ),
    switchFor(
      "yolo",
      t("YOLO mode"),
      t("Skips plan confirmations and routine approvals. Budgets and isolation still hold."),
      (on) => put("/system/yolo", { on }),
    ),
    error,
  ];
}

function passwordForm() {
  const secret = (name, autocomplete, minlength) =>
    el("input", { name, autocomplete, minlength, type: "password", required: true });
  const outcome = el("p.hint.outcome", { role: "status" });
  const fields = [
    field(t("Current password"), secret("current", "current-password")),
    field(t("New password"), secret("password", "new-password", 8), t("At least 8 characters.")),
    field(t("Repeat it"), secret("repeated", "new-password")),
    outcome,
  ];
  async function run(values) {
    outcome.textContent = "";
    await post("/me/password", { current: values.current, password: repeatedPassword(values) });
    form.reset();
    outcome.textContent = t("Changed. Your other browsers and Matrix clients are logged out.");
  }
  const form = choiceForm(fields, [{ label: t("Change password"), run }]);
  return form;
}
