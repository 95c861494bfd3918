// Everything that waits on me. A card leaves when the server's events say that it is settled.

import { path, post } from "./lib/api.js";
import { el, fill, redraw } from "./lib/dom.js";
import { moment } from "./lib/format.js";
import { choiceForm } from "./lib/forms.js";
import { emptyState, header, page, taskLink } from "./lib/parts.js";
import { store, watch } from "./store.js";
import { actionForm, noteBox, situation } from "./tasks/actions.js";
import { stateBadge } from "./tasks/state.js";
import { fileList } from "./tasks/task.js";

export function showInbox(root, signal) {
  const cards = el("div.stack");
  const advice = "Approvals, questions, reviews and plans to confirm will appear here.";
  const none = emptyState(
    "inbox",
    "Nothing waits on you",
    advice,
    el("a.button", { href: "/tasks" }, "See the tasks"),
  );
  fill(root, header("Inbox"), page(cards, none));
  watch(() => {
    none.hidden = store.inbox.length > 0;
    redraw(cards, store.inbox, itemCard, (item) =>
      item.task ? situation(item.task) : JSON.stringify(item),
    );
  }, signal);
}

function itemCard({ approval, plan, task }) {
  if (approval) return approvalCard(approval);
  return plan ? planCard(plan) : taskCard(task);
}

const card = (badge, title, at, ...content) =>
  el("article.card.stack", el("div.row", badge, el("h2", title), moment(at)), content);

const kindBadge = (label) => el("span.badge.state-review", label);

function approvalCard({ id, action, agent, person, summary, task, createdAt, arguments: exact }) {
  const answer =
    (verb) =>
    ({ note }) =>
      post(path`/approvals/${id}/${verb}`, { note });
  const wider = action === "egress" && agent !== "hiclaw" ? ["project", "always"] : [];
  const allow = (note) => ({
    label: note === "always" ? "Always allow" : "Allow for the project",
    run: () => answer("approve")({ note }),
  });
  return card(
    kindBadge("Approval"),
    `${agent} asks, for ${person}`,
    createdAt,
    el("p.plain", `May it ${summary}`),
    task && el("p", "For ", taskLink(task)),
    el(
      "details.step",
      el("summary", "Exactly what will be done"),
      el("pre", JSON.stringify(exact, null, 2)),
    ),
    choiceForm(noteBox("Note (optional)"), [
      { label: "Approve", look: "primary", run: answer("approve") },
      ...wider.map(allow),
      { label: "Deny", look: "danger", run: answer("deny") },
    ]),
  );
}

function planCard({ id, title, tasks, createdAt }) {
  const titles = new Map(tasks.map((task) => [task.id, task.title]));
  const line = (task) => {
    const after = task.dependsOn.map((needed) => titles.get(needed) ?? needed).join(", ");
    return el(
      "li",
      taskLink(task.id, task.title),
      " ",
      el("span.hint", task.assignee, after && `, after ${after}`),
    );
  };
  const act = (action) => () => post(path`/projects/${id}/${action}`);
  return card(
    kindBadge("Plan"),
    title,
    createdAt,
    el("ol", tasks.filter(({ state }) => state !== "cancelled").map(line)),
    choiceForm(
      [],
      [
        { label: "Confirm plan", look: "primary", run: act("confirm") },
        {
          label: "Cancel project",
          look: "danger",
          confirm: `Cancel “${title}”?`,
          run: act("cancel"),
        },
      ],
    ),
  );
}

function taskCard(task) {
  const inReview = task.state === "review";
  const inItsOwnWords = inReview || task.reason === "question";
  return card(
    stateBadge(task),
    taskLink(task.id, task.title),
    task.updatedAt,
    el(
      "p.plain",
      inItsOwnWords && el("b", `${task.heldBy}: `),
      inReview ? task.summary : task.detail,
    ),
    inReview && fileList(task),
    actionForm(task),
  );
}
