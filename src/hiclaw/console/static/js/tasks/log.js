// A task's steps (what was said and run) and its events (what the ledger recorded).

import { el } from "../lib/dom.js";
import { capitalised, moment } from "../lib/format.js";

export function stepRow({ role, agent, text, calls, failed }) {
  if (role === "heard") return fold(`${agent} read`, text);
  if (role === "summary") return fold(`${agent} summarised`, text);
  if (role === "result") return fold(failed ? "Error" : "Result", text || "No output.");
  const runs = calls.map(({ name, arguments: given }) => fold(name, readable(given)));
  return el("div", text && fold(`${agent} said`, text), runs);
}

function fold(label, text) {
  const preview = el("span.hint.name", text.slice(0, 160));
  return el("details.step", el("summary", el("b", label), preview), el("pre", text));
}

// A model's arguments need not be valid JSON.
function readable(given) {
  try {
    const show = (value) => (typeof value === "string" ? value : JSON.stringify(value));
    return Object.entries(JSON.parse(given))
      .map(([name, value]) => `${name}: ${show(value)}`)
      .join("\n");
  } catch {
    return given;
  }
}

export function eventRow({ type, actor, at, data }) {
  const verdict = data.passed ? "Checks passed" : "Checks failed";
  const what =
    type === "task.checked"
      ? verdict
      : capitalised(type.replace(/^task\./, "").replace(/[._]/g, " "));
  const words = data.detail || data.text || data.note;
  return el(
    "li",
    el("div.row", el("b", what), el("span.hint", actor), moment(at)),
    words && el("p.hint.plain", words),
    data.output && fold("Output", data.output),
  );
}
