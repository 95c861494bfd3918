// Hiring and changing Workers, Managers and Teams.

import { get, patch, path, post } from "../lib/api.js";
import { el } from "../lib/dom.js";
import {
  checkbox,
  code,
  field,
  input,
  more,
  nameField,
  picker,
  select,
  side,
  suggesting,
  textarea,
} from "../lib/fields.js";
import { ask, editDialog } from "../lib/forms.js";
import { t } from "../lib/i18n.js";
import { agentPath, twoLines } from "../lib/parts.js";
import { filled, lines, namesOf, pairLines, pairs } from "../lib/values.js";
import { personNames } from "../material/audience.js";
import { go } from "../router.js";

async function modelField(value) {
  const { models, default: usual } = await get("/models");
  const placeholder = usual && t("The default, {model}", { model: usual });
  return suggesting(t("Model"), "model", namesOf(models), { value, placeholder });
}

async function runtimeField(value = "native") {
  const label = ({ name, state }) => [
    name,
    state === "installed" ? name : t("{name} (not installed)", { name }),
  ];
  const options = new Map([
    [value, value],
    ["native", "native"],
    ...(await get("/runtimes")).runtimes.map(label),
  ]);
  return field(t("Runtime"), select("runtime", [...options], { value }));
}

const remoteBox = (checked) => checkbox("remote", t("It works on a remote machine"), { checked });

/** An emptied field is removed, and so takes its default again. */
const orNull = (changes) => ({
  ...Object.fromEntries(Object.keys(changes).map((name) => [name, null])),
  ...filled(changes),
});

export async function newWorker(preset = {}) {
  const placeholder = t(
    "What it is good at, and how it should work. The Manager chooses by the first line.",
  );
  const fields = [
    nameField(),
    field(t("Soul"), textarea("soul", { placeholder })),
    side(await modelField(), await runtimeField()),
    remoteBox(preset.remote),
    more(
      field(
        t("Package"),
        input("package"),
        t("The address of a Worker package, if it starts from one."),
      ),
    ),
  ];
  async function hire({ runtime, remote, ...values }) {
    // Left unsaid, the runtime is that of the package, if there is one.
    const spec = {
      ...values,
      runtime: runtime === "native" ? null : runtime,
      containerManaged: remote && false,
    };
    const { name } = await post("/workers", filled(spec));
    go(remote ? "/runtimes" : agentPath(name));
  }
  ask(t("New Worker"), fields, t("Hire"), hire);
}

/** `agent` is its line of the chart, and `route` that of its resource. */
export async function editAgent(agent, route) {
  const [{ items }, resource] = await Promise.all([
    get(`/manifests${route.replace(/\/([^/]+)$/, "?name=$1")}`),
    get(route),
  ]);
  const [{ spec }] = items;
  const isManager = agent.role === "manager";
  const config = spec.config ?? {};
  const duration = (label, name, value, placeholder) =>
    field(label, input(name, { value, placeholder }));
  const fields = [
    side(await modelField(spec.model), await runtimeField(resource.runtime)),
    isManager
      ? side(
          duration(
            t("Looks over the work every"),
            "heartbeatInterval",
            config.heartbeatInterval,
            "15m",
          ),
          duration(t("Workers sleep after"), "workerIdleTimeout", config.workerIdleTimeout, "720m"),
        )
      : side(
          duration(t("Sleeps after"), "idleTimeout", spec.idleTimeout, "720m"),
          field(t("Image##container"), input("image", { value: spec.image })),
        ),
    field(t("Assigned skills"), code("skills", spec.skills?.join("\n")), t("One name a line.")),
    field(
      t("Tool rules"),
      code("toolRules", pairLines(spec.toolRules), { placeholder: "bash=ask" }),
      t("TOOL=allow, ask or deny, one a line."),
    ),
    field(
      t("Variables"),
      code("env", pairLines(oneLine(spec.env))),
      t("NAME=value, one a line. The agent can read these, so put no secret here."),
    ),
    !isManager && remoteBox(spec.containerManaged === false),
  ];
  const read = ({
    skills,
    toolRules,
    env,
    heartbeatInterval,
    workerIdleTimeout,
    remote,
    ...plain
  }) => ({
    ...plain,
    containerManaged: !remote,
    skills: lines(skills),
    toolRules: pairs(toolRules, t("Tool rules")),
    env: { ...oneLine(spec.env, false), ...pairs(env, t("Variables")) },
    ...(isManager && { config: filled({ ...config, heartbeatInterval, workerIdleTimeout }) }),
  });
  editDialog(t("Edit {name}", agent), fields, read, (changes) => patch(route, orNull(changes)));
}

/** The variables that fit on a line as they are, or else the others, which an edit leaves alone. */
const oneLine = (env = {}, wanted = true) =>
  Object.fromEntries(
    Object.entries(env).filter(([, value]) => !/\n|^\s|\s$/.test(value) === wanted),
  );

const freeWorkers = (agents) =>
  agents.filter(({ role, team }) => role === "worker" && !team).map(({ name }) => name);
const member = (name) => ({ name, role: "worker" });
const descriptionField = (value) =>
  field(
    t("Description"),
    textarea("description", { value, rows: 2 }),
    t("The Manager reads this to decide what the Team gets."),
  );
const hiresField = () =>
  field(t("New Workers"), code("hires", ""), t("One name a line. Each is hired into this Team."));
const hired = (text) => lines(text).map((name) => ({ name }));

export async function newTeam() {
  const joining = picker(t("Workers who join"), freeWorkers((await get("/organisation")).agents));
  const leader = field(
    t("Leader's name"),
    input("leader"),
    t("If empty, the Team's name with -lead."),
  );
  async function create({ name, description, leader: given, hires }) {
    const staff = {
      leader: { name: given || `${name}-lead` },
      workers: hired(hires),
      workerMembers: joining.values().map(member),
    };
    await post("/teams", filled({ name, description, ...staff }));
    go(path`/teams/${name}`);
  }
  ask(
    t("New Team"),
    [side(nameField(), leader), descriptionField(), hiresField(), joining.node],
    t("Create Team"),
    create,
  );
}

export async function editTeam(name) {
  const route = path`/teams/${name}`;
  const [team, { agents, people }] = await Promise.all([get(route), get("/organisation")]);
  const listed = team.workerMembers ?? [];
  const staying = picker(t("Members"), freeWorkers(agents), team.workerNames);
  const coordinators = picker(
    t("People who coordinate it"),
    personNames({ people }),
    namesOf(team.humanMembers ?? []),
  );
  const fields = [
    descriptionField(team.description),
    staying.node,
    el("p.hint", t("A member who leaves stays on as a Worker without a Team.")),
    hiresField(),
    coordinators.node,
    checkbox("peerMentions", t("Its Workers can mention each other"), {
      checked: team.peerMentions ?? true,
    }),
  ];
  function read({ description, hires, peerMentions }) {
    const names = staying.values();
    const own = (team.workers ?? []).filter((each) => names.includes(each.name));
    const leaders = listed.filter(({ role }) => role === "team_leader");
    const others = names.filter((each) => !own.some((worker) => worker.name === each));
    const human = (each) =>
      team.humanMembers?.find((known) => known.name === each) ?? { name: each };
    return {
      description,
      workers: [...own, ...hired(hires)],
      workerMembers: [...leaders, ...others.map(member)],
      humanMembers: coordinators.values().map(human),
      peerMentions: Boolean(peerMentions),
    };
  }
  const save = (changes) =>
    patch(`${route}?generation=${team.observedGeneration}`, orNull(changes));
  editDialog(t("Edit {name}", team), fields, read, save);
}

export async function fromTemplate() {
  const { templates, message } = await get("/templates");
  const option = ({ name, description, members }, at) =>
    el(
      "label.card.offer",
      el("input", { type: "radio", name: "template", value: name, checked: !at }),
      el("div", twoLines(name, description), members && el("span.hint", members.join(" · "))),
    );
  const fields = [
    el("fieldset.stack", el("legend.unseen", t("Template")), templates.map(option)),
    message && el("p.callout", message),
    side(nameField({ required: false }), await modelField()),
  ];
  async function hire(values) {
    const { kind, name } = await post("/templates/apply", filled(values));
    go(kind === "Team" ? path`/teams/${name}` : agentPath(name));
  }
  ask(t("From a template"), fields, t("Hire"), hire);
}
