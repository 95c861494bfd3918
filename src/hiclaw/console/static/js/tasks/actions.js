// What a person can do with a task in its present state, on its page and in the inbox.

import { patch, path, post } from "../lib/api.js";
import { el } from "../lib/dom.js";
import { budgetFields } from "../lib/fields.js";
import { choiceForm } from "../lib/forms.js";
import { t } from "../lib/i18n.js";
import { filePath } from "../lib/parts.js";
import { toast } from "../lib/toast.js";
import { budgetOf } from "../lib/values.js";
import { go } from "../router.js";
import { isAdmin, store } from "../store.js";

/** While this stays the same, a form stays on screen with whatever has been typed into it. */
export function situation(task) {
  const isMoving = ["waiting", "queued", "running", "checking"].includes(task.state);
  const standing = isMoving
    ? [isHeldByMe(task)]
    : [task.state, task.reason, task.detail, task.attempts];
  return [task.id, ...standing].join("/");
}

export const noteBox = (label) =>
  el("textarea", { name: "note", rows: 2, "aria-label": label, placeholder: label });

export const isMine = (task) => isAdmin() || task.person === store.me.name;

const isHeldByMe = (task) =>
  task.heldBy === store.me.name && ["queued", "running"].includes(task.state);

export function actionForm(task) {
  const route = path`/tasks/${task.id}`;
  const act = (action, body) => post(`${route}/${action}`, body);
  const withNote = (label, action, look) => ({
    label,
    look,
    run: ({ note }) => act(action, { note }),
  });
  const cancel = {
    ...withNote(t("Cancel task"), "cancel", "danger"),
    confirm: t("Cancel “{title}”? This cannot be undone.", { title: task.title }),
  };
  const resume = withNote(t("Resume"), "resume", "primary");
  const advice = noteBox(t("Advice for the next step (optional)"));
  const say = ({ note }) => act("message", { body: written(note) });

  if (isHeldByMe(task)) {
    const folder = el("a", { href: filePath(`shared/tasks/${task.id}/`) }, t("the task's folder"));
    const how = el(
      "p",
      t("This task is yours. Put your files in {folder}, then hand it in.", { folder }),
    );
    const run = ({ note }) => act("submit", { summary: note });
    return choiceForm(
      [how, noteBox(t("What you did"))],
      [{ label: t("Hand in"), look: "primary", run }, cancel],
    );
  }
  switch (task.state === "blocked" ? task.reason : task.state) {
    case "cancelled":
      return el("div");
    case "done": {
      const run = async (values) => go(path`/tasks/${(await say(values)).id}`);
      return choiceForm(noteBox(t("What should change?")), [{ label: t("Open a follow-up"), run }]);
    }
    case "question":
      return choiceForm(noteBox(t("Your answer")), [
        { label: t("Answer"), look: "primary", run: say },
        cancel,
      ]);
    case "review": {
      if (!isMine(task) && task.reviewer !== store.me.name) return choiceForm([], [cancel]);
      const approve = ({ note }) => act("review", { approve: true, note });
      const sendBack = ({ note }) => act("review", { approve: false, note: written(note) });
      return choiceForm(noteBox(t("Review notes")), [
        { label: t("Approve"), look: "primary", run: approve },
        { label: t("Request changes"), run: sendBack },
        cancel,
      ]);
    }
    case "failed": {
      const accept = isMine(task) ? [withNote(t("Accept as it is"), "accept")] : [];
      return choiceForm(advice, [withNote(t("Retry"), "retry", "primary"), ...accept, cancel]);
    }
    case "approval":
      return choiceForm(el("a", { href: "/inbox" }, t("Answer the approval in the inbox")), [
        cancel,
      ]);
    case "budget": {
      if (!task.budgetScope?.startsWith("task:") || !isMine(task)) {
        return choiceForm(el("a", { href: "/spend" }, t("See the daily budgets")), [
          resume,
          cancel,
        ]);
      }
      const run = (values) => patch(route, { budget: budgetOf(values) });
      const raise = { label: t("Set budget"), look: "primary", run };
      return choiceForm(budgetFields(task.budget), [raise, { ...resume, look: "plain" }, cancel]);
    }
    default: {
      if (task.state === "blocked") return choiceForm(advice, [resume, cancel]);
      const words = noteBox(t("Tell it something while it works"));
      async function run(values) {
        await say(values);
        words.value = "";
        toast(t("It reads this at its next step."));
      }
      const pause = { label: t("Pause"), run: () => act("pause") };
      return choiceForm(words, [{ label: t("Send"), run }, pause, cancel]);
    }
  }
}

function written(note) {
  if (!note.trim()) throw new Error(t("Write in the box first."));
  return note;
}
