// Buttons that run one action at a time.

import { confirmDialog } from "./dialog.js";
import { el, icon } from "./dom.js";
import { attempt } from "./toast.js";

/** `look` is plain, primary, danger or quiet. A failure of `action` is shown as a toast. */
export function button(label, action, { look = "plain", symbol, ...attributes } = {}) {
  async function onclick() {
    if (node.ariaBusy) return;
    node.ariaBusy = "true";
    await attempt(action);
    node.ariaBusy = null;
  }
  const node = el(
    `button.button.${look}`,
    { type: "button", onclick, ...attributes },
    symbol && icon(symbol),
    label,
  );
  return node;
}

export const quiet = (label, action) => button(label, action, { look: "quiet" });

export const addButton = (label, action) =>
  button(label, action, { look: "primary", symbol: "plus" });

/** A button that asks before it acts. */
export const guarded = (label, question, action, look = "quiet") =>
  button(
    label,
    async () => (await confirmDialog(question, { label, look: "danger" })) && action(),
    {
      look,
    },
  );
