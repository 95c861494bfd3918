// MCP servers, their tools, and who may use which.

import { del, get, path, post, put } from "../lib/api.js";
import { addButton, button, guarded, quiet } from "../lib/buttons.js";
import { openDialog } from "../lib/dialog.js";
import { el, redraw } from "../lib/dom.js";
import {
  code,
  field,
  follow,
  input,
  nameField,
  picker,
  select,
  side,
  suggesting,
} from "../lib/fields.js";
import { moment } from "../lib/format.js";
import { ask } from "../lib/forms.js";
import { t, tn } from "../lib/i18n.js";
import { emptyState, layOut, part } from "../lib/layout.js";
import { badge, chips, person, twoLines } from "../lib/parts.js";
import { SECRET_ADVICE, secretInput } from "../lib/secrets.js";
import { actionsColumn, table } from "../lib/table.js";
import { decoded } from "../lib/text.js";
import { toast } from "../lib/toast.js";
import { filled, namesOf, pairs } from "../lib/values.js";
import { tablePage } from "../live-table.js";
import { keepFresh } from "../live.js";
import { go } from "../router.js";

const matters = ({ type }) => /^(mcp|worker|account)\./.test(type) && type !== "mcp.called";
const serverPath = (name) => path`/mcp/${name}`;

export async function showServers(root, signal) {
  const holders = ({ grants }) => Object.keys(grants).length;
  await tablePage(root, {
    label: t("MCP servers"),
    columns: [
      {
        label: t("Server"),
        cell: ({ name, address }) => twoLines(el("a", { href: serverPath(name) }, name), address),
        sort: ({ name }) => name,
      },
      { label: t("Kind"), cell: ({ kind }) => badge(kind), secondary: true },
      { label: t("Tools"), cell: ({ toolCount }) => toolCount, numeric: true },
      { label: t("Grants"), cell: holders, sort: holders, numeric: true },
      { label: t("Updated"), cell: ({ updatedAt }) => moment(updatedAt), secondary: true },
    ],
    empty: emptyState(
      "plug",
      t("No MCP servers yet"),
      t("Add one to give agents tools such as GitHub. Its credential stays on this server."),
    ),
    load: async () => (await get("/mcp-servers")).servers,
    matters,
    signal,
    actions: addButton(t("Add a server"), () => register()),
  });
}

/** With `existing`, replaces that server's connection. Its grants stay. */
export function register(existing) {
  const sources = [
    ["url", t("A remote server")],
    ["command", t("A command, run in a sandbox")],
    ["preset", "GitHub"],
    ["openapi", t("An OpenAPI document")],
    ["template", t("A REST template")],
  ];
  const source = select("source", sources, {
    value: existing?.kind === "stdio" ? "command" : "url",
  });
  const list = (label, name, hint = t("NAME=value, one a line.")) =>
    field(label, code(name, ""), hint);
  const credential = field(t("Credential"), secretInput("credential"), SECRET_ADVICE);
  const [headers, file] = [
    list(t("Headers"), "headers"),
    field(t("File"), input("file", { type: "file", required: true })),
  ];
  const apiUrl = field(t("The API's address, if it differs"), input("apiUrl"));
  const fields = [
    existing &&
      el(
        "p.hint",
        t("Nothing stored can be read back, so give the whole connection again. Its grants stay."),
      ),
    side(
      nameField({ value: existing?.name, readonly: Boolean(existing) }),
      field(t("Kind"), source),
    ),
    follow(source, {
      url: [
        side(
          field(t("Address"), input("url", { required: true, placeholder: "https://…/mcp" })),
          field(
            t("Transport"),
            select("transport", [
              ["http", "HTTP"],
              ["sse", "SSE"],
            ]),
          ),
        ),
        credential,
        headers,
      ],
      command: [
        field(t("Command"), code("command", "", { required: true })),
        list(t("Variables"), "env"),
        list(t("Secret variables"), "secrets", SECRET_ADVICE),
      ],
      preset: [credential, apiUrl],
      openapi: [file, credential, apiUrl, headers],
      template: [file, credential, apiUrl, headers, list(t("Settings"), "config")],
    }),
  ];
  async function run({ name, source: kind, file: chosen, ...body }) {
    if (
      !existing &&
      (await get("/mcp-servers")).servers.some(
        (server) => server.name === name.replace(/^mcp-/, ""),
      )
    ) {
      throw new Error(t("{name} exists already. Choose another name.", { name }));
    }
    const labels = {
      headers: t("Headers"),
      env: t("Variables"),
      secrets: t("Secret variables"),
      config: t("Settings"),
    };
    for (const [key, label] of Object.entries(labels)) body[key] &&= pairs(body[key], label);
    if (kind === "preset") body.preset = "github";
    if (chosen) body[kind] = decoded(new Uint8Array(await chosen.arrayBuffer()))?.text;
    if (chosen && !body[kind])
      throw new Error(t("{name} is empty, or is not text in UTF-8 or UTF-16.", chosen));
    const server = await put(path`/mcp-servers/${name}`, filled(body));
    if (!existing) go(serverPath(server.name));
    if (server.notes.length)
      openDialog(
        server.name,
        el(
          "ul",
          server.notes.map((note) => el("li", note)),
        ),
      );
  }
  ask(existing ? t("Edit {name}", existing) : t("Add a server"), fields, t("Connect"), run);
}

export async function showServer(root, signal, name) {
  let server;
  const route = path`/mcp-servers/${name}`;
  const heading = el("div");
  const buttons = (grant) => [
    quiet(t("Edit"), () => editGrant(server, grant)),
    guarded(
      t("Revoke"),
      t("Take {server} away from {agent}?", { server: name, agent: grant.agent }),
      () => del(route + path`/grants/${grant.agent}`),
    ),
  ];
  const grants = table(
    t("Grants"),
    [
      { label: t("Agent"), cell: ({ agent }) => person(agent) },
      {
        label: t("Tools"),
        cell: ({ tools }) => (tools.includes("*") ? t("All tools") : chips(tools)),
      },
      actionsColumn(buttons),
    ],
    { empty: el("p.hint", t("Nobody can use it yet. Grant it to an agent.")) },
  );
  const tools = table(t("Tools"), [
    {
      label: t("Tool"),
      cell: (tool) => twoLines(tool.name, tool.description),
      sort: (tool) => tool.name,
    },
  ]);

  async function load() {
    server = await get(route);
    redraw(heading, [[server.kind, server.address]], ([kind, address]) =>
      el("div.stack", el("h2.title", name), el("div.row", badge(kind), el("span.hint", address))),
    );
    grants.show(Object.entries(server.grants).map(([agent, held]) => ({ agent, tools: held })));
    tools.show(server.tools);
  }

  await keepFresh(load, matters, signal);
  const refresh = async () =>
    toast(
      tn(
        (await post(`${route}/refresh`)).toolCount,
        "It has {count} tool.",
        "It has {count} tools.",
      ),
    );
  const actions = [
    guarded(
      t("Remove"),
      t("Remove {name} with its credential and grants?", { name }),
      () => del(route).then(() => go("/mcp")),
      "danger",
    ),
    button(t("Edit"), () => register(server)),
  ];
  const content = [
    heading,
    part(
      t("Grants"),
      null,
      addButton(t("Grant"), () => editGrant(server)),
      grants.node,
    ),
    part(t("Tools"), null, button(t("List them again"), refresh), tools.node),
  ];
  layOut(root, name, content, { actions, parent: ["/mcp", t("MCP servers")] });
}

async function editGrant(server, { agent, tools = ["*"] } = {}) {
  const { agents } = await get("/organisation");
  const isAll = tools.includes("*");
  const some = picker(t("Tools"), namesOf(server.tools), isAll ? [] : tools);
  const reach = select(
    null,
    [
      ["all", t("All tools, also those added later")],
      ["some", t("Only some tools")],
    ],
    { value: isAll ? "all" : "some" },
  );
  const fields = [
    suggesting(t("Agent or key"), "holder", namesOf(agents), {
      value: agent,
      required: true,
      readonly: Boolean(agent),
    }),
    field(t("Access"), reach),
    follow(reach, { all: [], some: [some.node] }),
  ];
  function run({ holder }) {
    if (reach.value === "some" && !some.values().length)
      throw new Error(t("Choose at least one tool."));
    return put(path`/mcp-servers/${server.name}/grants/${holder}`, {
      tools: reach.value === "all" ? null : some.values(),
    });
  }
  ask(t("Grant"), fields, t("Save"), run);
}
