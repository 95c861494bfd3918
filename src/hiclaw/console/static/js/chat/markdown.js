// The one place where HTML enters the page: a message's Markdown, as the server sanitised it.

import { post } from "../lib/api.js";
import { codeBlock } from "../lib/code.js";
import { el, fill } from "../lib/dom.js";
import { taskLink } from "../lib/parts.js";

const MAX_MARKDOWN_CHARS = 200_000;
const TASK_ID = /\[?\b(task-\d[\da-z-]*[\da-z])\b\]?/;
const MENTION = /(?<![\w@./-])(@[a-z\d](?:[\w.-]*[a-z\d])?)/i;
const rules = { createHTML: (html) => html };
const policy = window.trustedTypes?.createPolicy("server-markdown", rules) ?? rules;

export function markdown({ html, mentions = [] }) {
  const prose = el("div.prose");
  prose.innerHTML = policy.createHTML(html);
  for (const link of prose.querySelectorAll("a")) link.target = "_blank";
  for (const table of prose.querySelectorAll("table")) table.tabIndex = 0;
  for (const code of prose.querySelectorAll("pre > code")) {
    const language = code.className.replace("language-", "");
    code.parentNode.replaceWith(codeBlock(code.textContent.replace(/\n$/, ""), language));
  }
  decorate(prose, TASK_ID, (id) => taskLink(id));
  const isHeard = (mention) => mentions.includes(mention.slice(1).toLowerCase());
  decorate(prose, MENTION, (mention) => (isHeard(mention) ? el("span.mention", mention) : mention));
  return prose;
}

/** Replace what `pattern`, which has one group, finds in the text outside links and code. */
export function decorate(node, pattern, replacement) {
  for (const child of [...node.childNodes]) {
    if (child instanceof Element && !child.matches("a, code"))
      decorate(child, pattern, replacement);
    if (child instanceof Text && pattern.test(child.data)) {
      const pieces = child.data
        .split(pattern)
        .map((piece, at) => (at % 2 ? replacement(piece) : piece));
      child.replaceWith(fill(new DocumentFragment(), pieces));
    }
  }
  return node;
}

/** Markdown as the server sanitises it, or else as plain text. */
export function rendered(text) {
  const node = el("div.document", el("p.plain", text));
  if (text && text.length <= MAX_MARKDOWN_CHARS) {
    post("/markdown", { text }).then(
      (answer) => fill(node, markdown(answer)),
      () => {},
    );
  }
  return node;
}
