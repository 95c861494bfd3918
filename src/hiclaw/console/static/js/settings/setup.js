// The admin's first screen.

import { steps } from "../chat/starter.js";
import { button } from "../lib/buttons.js";
import { el, fill } from "../lib/dom.js";
import { t } from "../lib/i18n.js";
import { header, page } from "../lib/layout.js";
import { go } from "../router.js";
import { homePath, store } from "../store.js";
import { choose, LANGUAGES } from "./account.js";
import { providerForm } from "./provider.js";

export async function showSetup(root) {
  const [language, name] = LANGUAGES.find(([code]) => code !== store.me.language);
  const translate = button(name, () => choose({ language }), { look: "quiet", symbol: "globe" });
  const top = header(t("Welcome"), el("span.spacer"), translate);
  const form = await providerForm(() => go(homePath()));
  const lead = t(
    "Your Manager and its Workers need a model to think with. You can change it later in Settings.",
  );
  const heading = el("div.stack", el("h2.title", t("Connect a model")), el("p", lead));
  fill(root, top, page(steps(0), heading, el("div.card", form)));
}
