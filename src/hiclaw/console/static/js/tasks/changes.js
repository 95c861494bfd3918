// What a task or a project changed in its repository, and merging it.

import { get, path, post } from "../lib/api.js";
import { button } from "../lib/buttons.js";
import { confirmDialog } from "../lib/dialog.js";
import { el, redraw } from "../lib/dom.js";
import { t } from "../lib/i18n.js";
import { badge } from "../lib/parts.js";
import { toast } from "../lib/toast.js";
import { keepFresh } from "../live.js";
import { fileDiff } from "./diff.js";

const OPENED_FILES = 10;
const DELIVERIES = {
  none: [t("Not delivered"), "plain"],
  pending: [t("Being delivered"), "busy"],
  delivered: [t("Delivered"), "good"],
  failed: [t("Delivery failed"), "bad"],
  merging: [t("Being merged"), "busy"],
  merged: [t("Merged"), "good"],
};

/** `kind` is tasks or projects. `mayMerge` says whether the result is this person's. */
export async function changesTab(kind, id, mayMerge, signal) {
  const [top, files] = [el("div"), el("div")];
  async function load() {
    const diff = await get(path`/${kind}/${id}/diff`).catch((failure) => {
      if (failure.status !== 404) throw failure;
    });
    const { patch, files: _, ...result } = diff ?? {};
    redraw(top, [result], () =>
      diff ? delivery(id, result, mayMerge) : el("p.hint", t("No change has been handed in yet.")),
    );
    redraw(
      files,
      diff ? [patch] : [],
      () => el("div.stack", perFile(patch).map(show)),
      () => diff.commit,
    );
  }
  const show = (file, at) => fileDiff(file, () => file, at < OPENED_FILES);
  await keepFresh(load, ({ type }) => /^(repo\.|task\.done|project\.completed)/.test(type), signal);
  return [top, files];
}

function delivery(
  id,
  { repo, branch, truncated, delivery: { state, problem, pullRequest, into } },
  mayMerge,
) {
  async function merge() {
    const question = t("Merge {branch} into the default branch of {repo}?", { branch, repo });
    if (!(await confirmDialog(question, { label: t("Merge") }))) return;
    if ((await post(path`/repos/results/${id}/merge`)).approval)
      toast(t("The admin has been asked to approve it."));
  }
  const isOwn = mayMerge && !into;
  return el(
    "div.stack",
    el(
      "div.row",
      badge(...DELIVERIES[state]),
      el("code", into || branch),
      /^https?:/.test(pullRequest) &&
        el(
          "a",
          { href: pullRequest, target: "_blank", rel: "noopener" },
          t("Open the pull request"),
        ),
      el("span.spacer"),
      isOwn &&
        state === "failed" &&
        button(t("Deliver again"), () => post(path`/repos/results/${id}/deliver`)),
      isOwn &&
        ["delivered", "failed"].includes(state) &&
        button(t("Merge"), merge, { look: "primary" }),
    ),
    problem && el("p.callout.plain", problem),
    truncated &&
      el("p.callout", t("This diff is too long to show whole. The branch has all of it.")),
  );
}

function perFile(patch) {
  return patch
    .split(/(?:^|(?<=\n))diff --git /)
    .slice(1)
    .map((section) => {
      const start = section.indexOf("\n@@ ");
      const head = start < 0 ? section : section.slice(0, start);
      const renamed = /\nrename from (.*)\nrename to (.*)/.exec(head)?.slice(1).map(unquoted);
      // Without a rename, the first line has the same name twice.
      const names = head.split("\n", 1)[0];
      const change = head.includes("\nnew file")
        ? "added"
        : head.includes("\ndeleted file")
          ? "removed"
          : "changed";
      return {
        path: renamed?.join(" → ") ?? unquoted(names.slice(0, (names.length - 1) / 2)).slice(2),
        change,
        patch: start < 0 ? "" : section.slice(start + 1),
        omitted: head.includes("\nBinary files") && "binary",
      };
    });
}

/** git quotes an unusual name, and writes its bytes in octal. */
function unquoted(name) {
  if (!name.startsWith('"')) return name;
  const bytes = (run) => Uint8Array.from(run.match(/\d+/g), (octal) => parseInt(octal, 8));
  return name
    .slice(1, -1)
    .replace(/((?:\\[0-7]{3})+)|\\(.)/g, (_, run, one) =>
      run ? new TextDecoder().decode(bytes(run)) : /["\\]/.test(one) ? one : `\\${one}`,
    );
}
