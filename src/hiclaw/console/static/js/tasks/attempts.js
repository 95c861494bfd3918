// Each hand-in of a task: how it fared, and what it changed.

import { rendered } from "../chat/markdown.js";
import { get, path, query } from "../lib/api.js";
import { el, fill, redraw } from "../lib/dom.js";
import { select } from "../lib/fields.js";
import { moment } from "../lib/format.js";
import { t, tn } from "../lib/i18n.js";
import { errorState } from "../lib/layout.js";
import { badge, person } from "../lib/parts.js";
import { keepFresh, newest } from "../live.js";
import { fileDiff } from "./diff.js";
import { fold, output } from "./log.js";

const OPENED_FILES = 5;
const OUTCOMES = {
  unjudged: [t("Not judged"), "plain"],
  passed: [t("Checks passed"), "good"],
  failed: [t("Checks failed"), "bad"],
  returned: [t("Changes requested"), "warn"],
  accepted: [t("Accepted"), "good"],
};

export async function attemptsTab(id, signal) {
  const list = el("div.list.stack", { "data-empty": t("Nothing has been handed in yet.") });
  async function load() {
    const { attempts } = await get(path`/tasks/${id}/attempts`);
    const numbers = attempts.map(({ number }) => number);
    redraw(list, attempts.toReversed(), (attempt) => card(id, attempt, numbers));
  }
  await keepFresh(load, ({ task, type }) => task === id && type.startsWith("task."), signal);
  return list;
}

function card(id, { number, agent, at, outcome, summary, checkOutput, note }, numbers) {
  const isLast = number === numbers.at(-1);
  return el(
    "section.card.stack.attempt",
    el(
      "div.row",
      el("h3", t("Attempt {number}", { number })),
      badge(...OUTCOMES[outcome]),
      person(agent),
      moment(at),
    ),
    summary && rendered(summary),
    note && el("p.callout.plain", note),
    checkOutput &&
      (outcome === "failed" ? output(checkOutput) : fold(t("Check output"), checkOutput)),
    changes(id, number, numbers.filter((other) => other < number).reverse(), isLast),
  );
}

function changes(id, number, earlier, open) {
  const options = [
    ...earlier.map((each) => [each, t("Attempt {number}", { number: each })]),
    [0, t("An empty folder")],
  ];
  const since = select("since", options, { onchange: () => show() });
  const files = el("div.stack");
  const route = (asked) => path`/tasks/${id}/attempts/${number}/changes` + query(asked);

  const load = newest(
    async () => ({ base: since.value, ...(await get(route({ since: since.value }))) }),
    ({ base, files: changed, total }) => {
      const one = (file, at) =>
        fileDiff(file, () => get(route({ since: base, path: file.path })), at < OPENED_FILES);
      const rest = total - changed.length;
      fill(
        files,
        changed.map(one),
        !total && el("p.hint", t("No file differs.")),
        rest > 0 && el("p.hint", tn(rest, "And {count} more file.", "And {count} more files.")),
      );
    },
  );
  const show = () => load().catch((failure) => fill(files, errorState(failure, show)));
  const against = earlier.length > 0 && el("label.inline", t("Compared with"), since);
  const node = el(
    "details.more",
    { open },
    el("summary", t("Changed files")),
    el("div.stack", against, files),
  );
  node.addEventListener("toggle", show, { once: true });
  return node;
}
