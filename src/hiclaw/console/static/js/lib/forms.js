// Forms that run one request at a time and show its failure in place.

import { el } from "./dom.js";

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

export const field = (label, control, hint) =>
  el("div", el("label.field", label, control), hint && el("p.hint", hint));

/** Each choice is `{label, look, confirm, run(values)}`, and becomes a button. */
export function choiceForm(fields, choices) {
  const buttons = choices.map(({ label, look = "plain" }) => el(`button.button.${look}`, label));
  const form = el("form.stack", fields, errorLine(), el("div.row", buttons));
  return onSubmit(form, async (values, pressed) => {
    const choice = choices[buttons.indexOf(pressed)];
    if (choice.confirm && !confirm(choice.confirm)) return;
    await choice.run(values);
  });
}

export function repeatedPassword({ password, repeated }) {
  if (password !== repeated) throw new Error("The two passwords differ. Type them again.");
  return password;
}
