// A bar for each day, against the daily budget.

import { el, styled } from "../lib/dom.js";
import { dateFormat } from "../lib/format.js";
import { t } from "../lib/i18n.js";

const DAY = dateFormat({ month: "short", day: "numeric", timeZone: "UTC" });
const LABELS = 6;
// Drawn to a budget far above them, the bars would be too flat to read.
const FARTHEST_BUDGET = 5;

export const dayLabel = (day) => DAY.format(new Date(day));

function roundUp(value) {
  const power = 10 ** Math.floor(Math.log10(value));
  return power * [1, 2, 4, 6, 8, 10].find((step) => step * power >= value);
}

/** `days` are `{day, value}`. `words` formats a value. */
export function bars(label, days, budget, words) {
  const peak = Math.max(...days.map(({ value }) => value));
  const showsBudget = budget !== null && (budget <= peak * FARTHEST_BUDGET || !peak);
  const top = roundUp(Math.max(peak, showsBudget ? budget : 0) || 1);
  const at = (node, value) => styled(node, { "--share": value / top });
  const every = Math.ceil(days.length / LABELS);
  const bar = ({ day, value }, index) =>
    el(
      "div.slot",
      { "data-tip": `${dayLabel(day)} · ${words(value)}` },
      value > 0 && at(el(budget !== null && value >= budget ? "div.bar.over" : "div.bar"), value),
      (days.length - 1 - index) % every === 0 && el("span.tick", dayLabel(day)),
    );
  const budgetWords = budget !== null && t("Daily budget: {amount}", { amount: words(budget) });
  return el(
    "figure.chart",
    el(
      "figcaption.row.apart",
      el("h2", label),
      budgetWords &&
        el(
          "span.hint",
          showsBudget
            ? [el("span.dashes"), budgetWords]
            : t("{budget}, far above these bars", { budget: budgetWords }),
        ),
    ),
    el(
      "div.plot",
      {
        role: "img",
        "aria-label": t("{label}. The highest day has {amount}.", { label, amount: words(peak) }),
      },
      [0, top / 2, top].map((value) => at(el("div.rule", el("span", words(value))), value)),
      days.map(bar),
      showsBudget && at(el("div.rule.limit"), budget),
    ),
  );
}
