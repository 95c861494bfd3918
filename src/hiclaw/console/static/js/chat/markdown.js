// The one place where HTML enters the page: a message's Markdown, as the server sanitised it.

import { el, fill } from "../lib/dom.js";
import { taskLink } from "../lib/parts.js";

const TASK_ID = /\[?\b(task-\d[\da-z-]*[\da-z])\b\]?/;
const rules = { createHTML: (html) => html };
const policy = window.trustedTypes?.createPolicy("server-markdown", rules) ?? rules;

export function markdown(message) {
  const prose = el("div.prose");
  prose.innerHTML = policy.createHTML(message.html);
  for (const link of prose.querySelectorAll("a")) link.target = "_blank";
  linkTaskIds(prose);
  return prose;
}

function linkTaskIds(node) {
  for (const child of [...node.childNodes]) {
    if (child instanceof Element && !child.matches("a, code")) linkTaskIds(child);
    if (child instanceof Text && TASK_ID.test(child.data)) {
      // Splitting on a pattern with one group puts the ids at the odd places.
      const pieces = child.data
        .split(TASK_ID)
        .map((piece, at) => (at % 2 ? taskLink(piece) : piece));
      child.replaceWith(fill(new DocumentFragment(), pieces));
    }
  }
}
