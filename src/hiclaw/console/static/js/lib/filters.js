// The controls that narrow a list.

import { el } from "./dom.js";

/** A page's filters live in its address, so they survive a reload and can be linked to. */
export function filterBar(controls, onChange) {
  const form = el("form.filters", { role: "search" }, controls);
  const values = () => Object.fromEntries(new FormData(form));
  for (const [name, value] of new URLSearchParams(location.search)) {
    const control = form.elements.namedItem(name);
    if (control?.type === "checkbox") control.checked = true;
    else if (control) control.value = value;
    if (control?.selectedIndex < 0) control.selectedIndex = 0;
  }
  let timer;
  function changed() {
    if (!form.isConnected) return;
    const url = new URL(location);
    for (const { name } of form.elements) url.searchParams.delete(name);
    for (const [name, value] of Object.entries(values()))
      if (value) url.searchParams.set(name, value);
    history.replaceState(null, "", url);
    onChange();
  }
  form.addEventListener("input", ({ inputType }) => {
    clearTimeout(timer);
    timer = setTimeout(changed, inputType ? 150 : 0);
  });
  form.addEventListener("submit", (event) => event.preventDefault());
  return { node: form, values };
}

export const searchBox = (name, label) =>
  el("input", {
    name,
    type: "search",
    "aria-label": label,
    placeholder: label,
    autocomplete: "off",
    maxlength: 200,
  });
