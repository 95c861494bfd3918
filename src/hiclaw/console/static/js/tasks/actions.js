// What a person can do with a task in its present state, on its page and in the inbox.

import { patch, path, post } from "../lib/api.js";
import { el } from "../lib/dom.js";
import { choiceForm, field } from "../lib/forms.js";
import { go } from "../router.js";
import { isAdmin, store } from "../store.js";

/** While this stays the same, a form stays on screen with whatever has been typed into it. */
export const situation = (task) =>
  [task.id, task.state, task.reason, task.detail, task.attempts].join("/");

export const noteBox = (label) =>
  el("textarea", { name: "note", rows: 2, "aria-label": label, placeholder: label });

export function actionForm(task) {
  const route = path`/tasks/${task.id}`;
  const act = (action, body) => post(`${route}/${action}`, body);
  const withNote = (label, action, look) => ({
    label,
    look,
    run: ({ note }) => act(action, { note }),
  });
  const cancel = {
    ...withNote("Cancel task", "cancel", "danger"),
    confirm: `Cancel “${task.title}”? This cannot be undone.`,
  };
  const isMine = isAdmin() || task.person === store.me.name;
  const advice = noteBox("Advice for the next step (optional)");

  switch (task.state === "blocked" ? task.reason : task.state) {
    case "cancelled":
      return el("div");
    case "done": {
      const run = async ({ note }) => {
        const followUp = await act("message", { body: written(note, "what to change") });
        go(path`/tasks/${followUp.id}`);
      };
      return choiceForm(noteBox("What should change?"), [{ label: "Open a follow-up", run }]);
    }
    case "question": {
      const run = ({ note }) => act("message", { body: written(note, "your answer") });
      return choiceForm(noteBox("Your answer"), [
        { label: "Answer", look: "primary", run },
        cancel,
      ]);
    }
    case "review": {
      if (!isMine && task.reviewer !== store.me.name) return choiceForm([], [cancel]);
      const approve = ({ note }) => act("review", { approve: true, note });
      const sendBack = ({ note }) =>
        act("review", { approve: false, note: written(note, "what to change") });
      return choiceForm(noteBox("Review notes"), [
        { label: "Approve", look: "primary", run: approve },
        { label: "Request changes", run: sendBack },
        cancel,
      ]);
    }
    case "failed": {
      const accept = isMine ? [withNote("Accept as it is", "accept")] : [];
      return choiceForm(advice, [withNote("Retry", "retry", "primary"), ...accept, cancel]);
    }
    case "approval":
      return choiceForm(el("a", { href: "/inbox" }, "Answer the approval in the inbox"), [cancel]);
    case "budget": {
      // A standing budget is raised with the command that the task's detail names.
      if (!task.detail.startsWith("The budget of task"))
        return choiceForm([], [withNote("Resume", "resume", "primary"), cancel]);
      const limit = (typed) => (typed === "" ? null : Number(typed));
      const run = ({ tokens, usd }) =>
        patch(route, { budget: { tokens: limit(tokens), usd: limit(usd) } });
      const raise = { label: "Set budget", look: "primary", run };
      return choiceForm(budgetFields(task.budget), [raise, withNote("Resume", "resume"), cancel]);
    }
    default:
      if (task.state === "blocked")
        return choiceForm(advice, [withNote("Resume", "resume", "primary"), cancel]);
      return choiceForm([], [{ label: "Pause", run: () => act("pause") }, cancel]);
  }
}

function written(note, what) {
  if (!note.trim()) throw new Error(`Write ${what} first.`);
  return note;
}

function budgetFields({ tokens, usd }) {
  const number = (name, value, step) => el("input", { name, value, step, type: "number", min: 0 });
  return el(
    "div.row",
    field("Tokens", number("tokens", tokens, 1)),
    field("US dollars", number("usd", usd, "any")),
  );
}
