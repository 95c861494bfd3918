// Asking for a secret, and showing one once.

import { button } from "./buttons.js";
import { openDialog } from "./dialog.js";
import { el } from "./dom.js";
import { input } from "./fields.js";
import { t } from "./i18n.js";
import { copy } from "./parts.js";

export const SECRET_ADVICE = t(
  "It is stored encrypted. Nobody can read it back, and no agent sees it.",
);

export const secretInput = (name, attributes) =>
  input(name, { type: "password", autocomplete: "new-password", ...attributes });

export function showSecret(title, advice, secret) {
  const copying = button(t("Copy"), () => copy(secret), { look: "primary", symbol: "copy" });
  const content = el(
    "div.stack",
    el("p", advice),
    el("pre.secret", secret),
    el("div.row.choices", copying),
  );
  return openDialog(title, content);
}
