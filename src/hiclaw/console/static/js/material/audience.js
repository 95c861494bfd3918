// Whom a host folder or a knowledge folder is for.

import { get } from "../lib/api.js";
import { picker, side } from "../lib/fields.js";
import { t } from "../lib/i18n.js";
import { chips } from "../lib/parts.js";
import { namesOf } from "../lib/values.js";

export const personNames = ({ people }) =>
  people.filter(({ role }) => role === "person").map(({ name }) => name);

export const audienceColumn = {
  label: t("For"),
  cell: ({ agents, teams, people = [] }) => chips([...teams, ...agents, ...people]),
};

/** Returns `{node, values()}`. */
export async function audiencePicker(chosen) {
  const chart = await get("/organisation");
  const agents = picker(t("Agents"), namesOf(chart.agents), chosen.agents);
  const teams = picker(t("Teams"), namesOf(chart.teams), chosen.teams);
  const people = picker(t("People"), personNames(chart), chosen.people);
  const values = () => ({
    agents: agents.values(),
    teams: teams.values(),
    people: people.values(),
  });
  return { node: side(agents.node, teams.node, people.node), values };
}
