// Forms that run one request at a time and show its failure in place.

import { confirmDialog, openDialog } from "./dialog.js";
import { el } from "./dom.js";
import { t } from "./i18n.js";
import { edited } from "./values.js";

/** `action` gets the form's values and the button that was pressed. */
export function onSubmit(form, action) {
  const error = form.querySelector(".error");
  form.addEventListener("submit", async (event) => {
    event.preventDefault();
    if (form.ariaBusy) return;
    form.ariaBusy = "true";
    error.textContent = "";
    try {
      await action(Object.fromEntries(new FormData(form)), event.submitter);
    } catch (failure) {
      error.textContent = failure.message;
    } finally {
      form.ariaBusy = null;
    }
  });
  return form;
}

export const errorLine = () => el("p.error", { role: "alert" });

/** A `choiceForm` in a dialog, which closes once a choice has succeeded. */
export function formDialog(title, fields, choices, options) {
  const closing = ({ run, ...choice }) => ({
    ...choice,
    run: async (values) => {
      await run(values);
      dialog.close();
    },
  });
  const form = choiceForm(fields, choices.map(closing));
  const cancel = { type: "button", onclick: () => dialog.close() };
  form.querySelector(":scope > .choices").append(el("button.button", cancel, t("Cancel")));
  const dialog = openDialog(title, form, options);
  return dialog;
}

/** Each choice is `{label, look, confirm, run(values)}`, and becomes a button. */
export function choiceForm(fields, choices) {
  const buttons = choices.map(({ label, look = "plain" }) => el(`button.button.${look}`, label));
  const form = el("form.stack", fields, errorLine(), el("div.row.choices", buttons));
  return onSubmit(form, async (values, pressed) => {
    const choice = choices[buttons.indexOf(pressed)];
    if (choice.confirm && !(await confirmDialog(choice.confirm, choice))) return;
    await choice.run(values);
  });
}

export function repeatedPassword({ password, repeated }) {
  if (password !== repeated) throw new Error(t("The two passwords differ. Type them again."));
  return password;
}

export const ask = (title, fields, label, run, options) =>
  formDialog(title, fields, [{ label, look: "primary", run }], options);

/** A dialog whose `save` gets only those fields of `read(values)` that the person changed. */
export function editDialog(title, fields, read, save, options) {
  const run = (values) => save(edited(before, read(values)));
  const dialog = ask(title, fields, t("Save"), run, options);
  const before = read(Object.fromEntries(new FormData(dialog.querySelector("form"))));
}
