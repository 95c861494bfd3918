// One file's unified diff, with line numbers.

import { quiet } from "../lib/buttons.js";
import { el, fill } from "../lib/dom.js";
import { t } from "../lib/i18n.js";
import { errorState, loading } from "../lib/layout.js";
import { badge } from "../lib/parts.js";

const LINES_AT_ONCE = 1000;
const LOOKS = { "+": "added", "-": "removed", "@": "hunk", "\\": "hunk" };
const CHANGES = {
  added: [t("Added"), "good"],
  removed: [t("Removed"), "bad"],
  changed: [t("Changed"), "busy"],
  mode: [t("Mode changed"), "plain"],
};
const OMITTED = {
  binary: t("This is not a text file, so its lines cannot be compared."),
  large: t("This file is too large to compare here. Download it instead."),
};

/** `fetch` resolves to `{patch, omitted}`, and is called when the file is first opened. */
export function fileDiff({ path, change }, fetch, open) {
  const [body, counts] = [el("div"), el("span.counts")];
  const summary = el("summary", el("bdi.name", path), counts, badge(...CHANGES[change]));
  const node = el("details.step.file-diff", { open }, summary, body);

  async function load() {
    fill(body, loading());
    try {
      const { patch, omitted } = await fetch();
      const rows = numbered(patch ?? "");
      const count = (look) => rows.filter((row) => row.look === look).length;
      fill(
        counts,
        patch && [
          el("span.added", `+${count("added")}`),
          el("span.removed", `−${count("removed")}`),
        ],
      );
      fill(
        body,
        rows.length
          ? lineTable(path, rows)
          : el(
              "p.hint",
              OMITTED[omitted] ??
                t("No line differs. Only its encoding, line endings or mode may."),
            ),
      );
    } catch (failure) {
      fill(body, errorState(failure, load));
    }
  }

  node.addEventListener("toggle", load, { once: true });
  return node;
}

function numbered(patch) {
  let [old, now] = [0, 0];
  return patch
    .split("\n")
    .slice(0, -1)
    .map((line) => {
      const look = LOOKS[line[0]] ?? "same";
      if (line[0] === "@") [old, now] = /-(\d+)\S* \+(\d+)/.exec(line).slice(1).map(Number);
      if (look === "hunk") return { look, text: line };
      return {
        look,
        mark: line[0],
        text: line.slice(1),
        old: look !== "added" && old++,
        now: look !== "removed" && now++,
      };
    });
}

/** Several files' diffs as they are, with their headers and without line numbers. */
export const wholeDiff = (label, diff) =>
  lineTable(
    label,
    diff
      .split("\n")
      .slice(0, -1)
      .map((text) => ({ look: `${LOOKS[text[0]] ?? "same"}.bare`, text })),
  );

function lineTable(path, rows) {
  const lines = el("div.diff", { role: "group", "aria-label": path });
  const more = quiet(t("Show more"), extend);
  const line = ({ look, old, now, mark, text }) =>
    el(
      `div.${look}`,
      el("span.at", old),
      el("span.at", now),
      el("span.mark", mark),
      el("span", text),
    );

  function extend() {
    lines.append(...rows.splice(0, LINES_AT_ONCE).map(line));
    more.hidden = !rows.length;
  }

  extend();
  return [lines, more];
}
