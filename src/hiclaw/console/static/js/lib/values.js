// Between what a form holds and what the API takes.

import { t } from "./i18n.js";

export const lines = (text) =>
  text
    .split("\n")
    .map((line) => line.trim())
    .filter(Boolean);

export const amount = (typed) => (typed === "" ? null : Number(typed));

export const pairLines = (object) =>
  Object.entries(object ?? {})
    .map(([name, value]) => `${name}=${value}`)
    .join("\n");

/** `NAME=value` on each line. The error names no line, which may hold a secret. */
export function pairs(text, label) {
  const split = lines(text).map((line) => /^([^=]+?)\s*=\s*(.*)$/.exec(line)?.slice(1));
  if (split.includes(undefined))
    throw new Error(t("{label}: write NAME=value on each line.", { label }));
  return Object.fromEntries(split);
}

/** Without the fields that were left empty. */
export const filled = (values) =>
  Object.fromEntries(
    Object.entries(values).filter(
      ([, value]) =>
        value != null && value !== "" && (typeof value !== "object" || Object.keys(value).length),
    ),
  );

/** Only what was edited, so that saving undoes nobody's change to another field. */
export const edited = (before, after) =>
  Object.fromEntries(
    Object.entries(after).filter(
      ([name, value]) => JSON.stringify(value) !== JSON.stringify(before[name]),
    ),
  );

export const budgetOf = ({ tokens, usd }) => ({ tokens: amount(tokens), usd: amount(usd) });

export const namesOf = (items) => items.map(({ name }) => name);
