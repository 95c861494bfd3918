// What model calls have cost, against the daily budgets.

import { del, get, path, put, query } from "../lib/api.js";
import { button, guarded, quiet } from "../lib/buttons.js";
import { el, fill, redraw } from "../lib/dom.js";
import { budgetFields, field, select } from "../lib/fields.js";
import { filterBar } from "../lib/filters.js";
import { dollars, moment, number } from "../lib/format.js";
import { ask } from "../lib/forms.js";
import { language, t, tn } from "../lib/i18n.js";
import { layOut, part } from "../lib/layout.js";
import { meter, taskLink } from "../lib/parts.js";
import { actionsColumn, table } from "../lib/table.js";
import { attempt } from "../lib/toast.js";
import { budgetOf, edited, filled } from "../lib/values.js";
import { about, keepFresh, newest } from "../live.js";
import { isAdmin, store } from "../store.js";
import { bars, dayLabel } from "./bars.js";
import { cost, usageColumns } from "./usage.js";

const DAY_MS = 86_400_000;
const COMPACT = new Intl.NumberFormat(language, { notation: "compact", maximumFractionDigits: 1 });
const WORDS = {
  usd: (usd) => dollars(usd).replace(/\.00$|(\.\d\d)00$/, "$1"),
  tokens: COMPACT.format,
};
const GROUPS = {
  agent: t("Agent"),
  task: t("Task"),
  model: t("Model"),
  team: t("Team"),
  person: t("Person"),
  day: t("Day"),
};
const WIDE = {
  system: t("The whole system"),
  "agent:*": t("Each agent"),
  "team:*": t("Each Team"),
  "person:*": t("Each person"),
};

const place = ({ scope }) => Object.keys(WIDE).reverse().indexOf(scope);

function scopeLabel(scope) {
  const [kind, name] = scope.split(":");
  return WIDE[scope] ?? `${GROUPS[kind]} ${name}`;
}

export async function showSpend(root, signal) {
  const { agents, teams, people } = await get("/organisation");
  const named = Object.entries({
    team: teams,
    person: isAdmin() ? people : [],
    agent: agents,
  }).flatMap(([kind, all]) => all.map(({ name }) => `${kind}:${name}`));
  const own = isAdmin() ? "system" : `person:${store.me.name}`;
  const choice = (name, label, options, value) =>
    select(name, options, { "aria-label": label, value });
  const filters = filterBar(
    [
      choice(
        "scope",
        t("Whose spend"),
        [own, ...named].map((scope) => [scope, scopeLabel(scope)]),
      ),
      choice(
        "days",
        t("Period"),
        [7, 30, 90].map((days) => [days, tn(days, "Last {count} day", "Last {count} days")]),
        30,
      ),
      choice("measure", t("Measure"), [
        ["", t("Dollars if priced")],
        ["usd", t("US dollars")],
        ["tokens", t("Tokens")],
      ]),
      choice(
        "by",
        t("Break down by"),
        Object.entries(GROUPS).map(([name, label]) => [name, t("By {group}", { group: label })]),
      ),
    ],
    () => attempt(load),
  );
  const [tiles, chart, renewal, breakdown] = [el("div"), el("div"), el("span"), el("div")];
  const budgets = budgetTable();
  let usage;

  async function fetch() {
    const chosen = filters.values();
    const limits = await get("/budgets");
    const days = Array.from({ length: chosen.days }, (_, back) =>
      new Date(Date.parse(limits.day) - back * DAY_MS).toISOString().slice(0, 10),
    ).reverse();
    const [kind, name] = chosen.scope.split(":");
    const report = (by) => get(`/usage${query({ by, since: days[0], [kind]: name })}`);
    const [daily, grouped] = await Promise.all([report("day"), report(chosen.by)]);
    return { chosen, limits, days, daily, grouped };
  }

  function draw({ chosen, limits, days, daily, grouped }) {
    const rule = (scope) => limits.budgets.find((each) => each.scope === scope);
    const { budget } = rule(chosen.scope) ?? rule(chosen.scope.replace(/:.*/, ":*")) ?? {};
    const measure = chosen.measure || (daily.sum.pricedUsd || !daily.sum.tokens ? "usd" : "tokens");
    const byDay = new Map(daily.usage.map((row) => [row.day, row]));
    const values = days.map((day) => ({
      day,
      value: byDay.get(day)?.[measure === "usd" ? "pricedUsd" : "tokens"] ?? 0,
    }));
    const title = measure === "usd" ? t("Cost each day") : t("Tokens each day");
    redraw(tiles, [{ sum: daily.sum, today: byDay.get(limits.day) }], totals);
    redraw(chart, [[title, values, budget?.[measure] ?? null]], (shown) =>
      bars(...shown, WORDS[measure]),
    );
    redraw(breakdown, [chosen.by], (by) => (usage = usageTable(by)).node);
    usage.show(grouped.usage);
    budgets.show(limits.budgets.toSorted((one, other) => place(other) - place(one)));
    fill(
      renewal,
      t("A call that would pass one is not sent. They start afresh on {time}.", {
        time: moment(limits.renewsAt),
      }),
    );
  }

  const load = newest(fetch, draw);
  await keepFresh(load, about("budget", "turn", "task"), signal);
  const add =
    isAdmin() && button(t("Set a budget"), () => setBudget([...Object.keys(WIDE), ...named]));
  layOut(root, t("Spend"), [
    el("div.stack", filters.node, tiles, chart),
    breakdown,
    part(t("Daily budgets"), renewal, add, budgets.node),
  ]);
}

function totals({ sum, today = { usd: 0 } }) {
  const tile = (label, value) => el("div.card", el("dt.hint", label), el("dd", value));
  const advice = t("Some calls have no known price, so their cost is left out.");
  return el(
    "div.stack",
    el(
      "dl.tiles",
      tile(t("Today"), cost(today)),
      tile(t("This period"), cost(sum)),
      tile(t("Tokens"), COMPACT.format(sum.tokens)),
      tile(t("Calls"), number(sum.calls)),
    ),
    sum.usd === null &&
      el("p.callout", advice, " ", isAdmin() && el("a", { href: "/models" }, t("Set prices"))),
  );
}

function usageTable(by) {
  function name(row) {
    if (!row[by]) return el("span.hint", t("None"));
    return by === "task"
      ? taskLink(row.task, row.title ?? row.task)
      : by === "day"
        ? dayLabel(row.day)
        : row[by];
  }
  const empty = el("p.hint", t("No model call was made in this period."));
  return table(
    t("Usage"),
    [{ label: GROUPS[by], cell: name, sort: (row) => row[by] ?? "" }, ...usageColumns],
    { empty },
  );
}

function budgetTable() {
  const column = (label, measure, secondary) => ({
    label,
    secondary,
    sort: ({ usage, budget }) => (usage?.[measure] ?? 0) / budget[measure] || 0,
    cell({ usage, budget, isDefault }) {
      const limit = WORDS[measure](budget[measure]);
      if (usage?.[measure] === null)
        return [limit, " ", el("span.hint", t("(its use has no known price)"))];
      if (!usage) return [limit, " ", isDefault[measure] && el("span.hint", t("(default)"))];
      const share = usage[measure] / budget[measure] || 0;
      const tone = share >= 1 ? "bad" : share >= 0.8 ? "warn" : "busy";
      return [
        t("{used} of {limit}", { used: WORDS[measure](usage[measure]), limit }),
        meter(share, tone),
      ];
    },
  });
  const buttons = ({ scope, budget, isSet }) => [
    isSet &&
      guarded(
        t("Reset"),
        t("Return this budget to its default: {scope}?", { scope: scopeLabel(scope) }),
        () => del(path`/budgets/${scope}`),
      ),
    quiet(t("Edit"), () => setBudget([scope], budget)),
  ];
  const columns = [
    { label: t("For"), cell: ({ scope }) => scopeLabel(scope) },
    column(t("Dollars today"), "usd"),
    column(t("Tokens today"), "tokens", true),
  ];
  return table(t("Daily budgets"), isAdmin() ? [...columns, actionsColumn(buttons)] : columns);
}

function setBudget(scopes, budget = {}) {
  const fields = [
    field(
      t("For"),
      select(
        "scope",
        scopes.map((scope) => [scope, scopeLabel(scope)]),
      ),
    ),
    budgetFields(budget),
    el("p.hint", t("For one day. A limit that you leave empty stays as it is.")),
  ];
  ask(t("Set a budget"), fields, t("Save"), (values) =>
    put(path`/budgets/${values.scope}`, filled(edited(budget, budgetOf(values)))),
  );
}
