// Tabs. The chosen one is kept in the address, so it can be linked to and survives a reload.

import { el, fill } from "./dom.js";
import { errorState, loading } from "./layout.js";

/** Each tab is `{id, label, draw}`, where `async draw(signal)` returns its content. */
export function tabs(entries, signal) {
  let visit = null;
  const panel = el("div.tab-panel", { role: "tabpanel" });
  const buttons = entries.map((entry) =>
    el("button.tab", { type: "button", role: "tab", onclick: () => choose(entry) }, entry.label),
  );

  function choose(entry) {
    const url = new URL(location);
    url.searchParams.set("tab", entry.id);
    history.replaceState(null, "", url);
    show(entry);
  }

  async function show(entry) {
    visit?.abort();
    const mine = (visit = new AbortController());
    buttons.forEach((button, at) => {
      button.ariaSelected = String(entries[at] === entry);
      button.tabIndex = entries[at] === entry ? 0 : -1;
    });
    panel.ariaLabel = entry.label;
    fill(panel, loading());
    let content;
    try {
      content = await entry.draw(AbortSignal.any([signal, mine.signal]));
    } catch (failure) {
      content = errorState(failure, () => show(entry));
      if (failure.constructor !== Error) reportError(failure);
    }
    if (visit === mine) fill(panel, content);
  }

  function onkeydown({ key, target }) {
    const at = buttons.indexOf(target);
    const next = { ArrowLeft: at - 1, ArrowRight: at + 1, Home: 0, End: -1 }[key];
    if (next === undefined) return;
    const button = buttons.at(next % buttons.length);
    button.focus();
    button.click();
  }

  const asked = new URLSearchParams(location.search).get("tab");
  show(entries.find(({ id }) => id === asked) ?? entries[0]);
  return el("div", el("div.tabs", { role: "tablist", onkeydown }, buttons), panel);
}
