// The controls of a form.

import { el, fill } from "./dom.js";
import { t } from "./i18n.js";

export const field = (label, control, hint) =>
  el("div", el("label.field", label, control), hint && el("p.hint", hint));

export const input = (name, attributes) =>
  el("input", { name, autocomplete: "off", ...attributes });

export const textarea = (name, { value = "", ...attributes } = {}) =>
  el("textarea", { name, rows: 4, ...attributes }, value);

/** Each option is a value, or `[value, label]`. */
export function select(name, options, { value: chosen, ...attributes } = {}) {
  const option = ([value, label = value]) =>
    el("option", { value, selected: String(value) === String(chosen) }, String(label));
  return el(
    "select",
    { name, ...attributes },
    options.map((each) => option([each].flat())),
  );
}

export const checkbox = (name, label, attributes) =>
  el("label.checkbox", el("input", { name, type: "checkbox", ...attributes }), label);

export const toggle = (label, hint, attributes) =>
  el(
    "label.switch",
    el("span", el("b", label), el("span.hint", hint)),
    el("input", { type: "checkbox", role: "switch", ...attributes }),
  );

export const side = (...fields) => el("div.side-by-side", fields);

export const more = (...fields) =>
  el("details.more", el("summary", t("More options")), el("div.stack", fields));

export const code = (name, value, attributes) =>
  textarea(name, { value, rows: 2, spellcheck: "false", "data-code": true, ...attributes });

/** Saving splits the text at lines, which would tear apart a check that has several. */
export function checksField(checks = []) {
  const readonly = checks.some((check) => check.trim().includes("\n"));
  const hint = readonly
    ? t("A check here has several lines. Change the checks from the command line.")
    : t("One command a line. The task is done only if all pass.");
  const placeholder = "python -m pytest";
  return field(t("Checks"), code("checks", checks.join("\n"), { placeholder, readonly }), hint);
}

export const nameField = (attributes) =>
  field(
    t("Name"),
    input("name", { required: true, autocapitalize: "none", spellcheck: "false", ...attributes }),
    t("Lower-case letters, digits and hyphens."),
  );

export const numberInput = (name, value, attributes) =>
  input(name, { value, type: "number", min: 0, ...attributes });

export const budgetFields = ({ tokens, usd } = {}) =>
  side(
    field(t("Tokens"), numberInput("tokens", tokens)),
    field(t("US dollars"), numberInput("usd", usd, { step: "any" })),
  );

let lists = 0;

/** A field that offers values and takes any other. */
export function suggesting(label, name, options, attributes, hint) {
  const id = `suggestions-${++lists}`;
  const node = field(label, input(name, { list: id, spellcheck: "false", ...attributes }), hint);
  node.append(
    el(
      "datalist",
      { id },
      options.map((value) => el("option", { value })),
    ),
  );
  return node;
}

const MOST_OFFERED = 100;

/** Any number of the options, each a value or `[value, label]`. Returns `{node, values()}`. */
export function picker(label, options, picked = []) {
  const labels = new Map(
    [...picked, ...options]
      .map((each) => [each].flat())
      .map(([value, text]) => [value, text ?? value]),
  );
  const chosen = new Set(picked);
  const boxes = el("div.picks", { "data-empty": t("Nothing to choose from.") });
  const narrow = el("input", {
    type: "search",
    placeholder: t("Filter"),
    "aria-label": t("Filter"),
    oninput: draw,
    onkeydown: (event) => event.key === "Enter" && event.preventDefault(),
  });

  function draw() {
    const sought = narrow.value.toLowerCase();
    const box = ([value, text]) =>
      checkbox(null, text, {
        checked: chosen.has(value),
        onchange: ({ target }) => chosen[target.checked ? "add" : "delete"](value),
      });
    const found = [...labels].filter(([, text]) => text.toLowerCase().includes(sought));
    const shown = found.filter(([value], at) => at < MOST_OFFERED || chosen.has(value));
    fill(
      boxes,
      shown.map(box),
      shown.length < found.length && el("p.hint", t("Filter to find the rest.")),
    );
  }

  draw();
  const node = el("fieldset.multiple", el("legend", label), labels.size > 8 && narrow, boxes);
  return { node, values: () => [...chosen] };
}

/** Show each node only while `control` has one of the values that lead to it. */
export function follow(control, nodesByValue) {
  function show() {
    for (const node of Object.values(nodesByValue).flat()) {
      node.hidden = !nodesByValue[control.value].includes(node);
      for (const each of node.querySelectorAll("input, textarea, select"))
        each.disabled = node.hidden;
    }
  }
  control.addEventListener("change", show);
  show();
  return [...new Set(Object.values(nodesByValue).flat())];
}
