// Mail and webhook notifications: one channel of each kind.

import { del, get, post, put } from "../lib/api.js";
import { button, guarded } from "../lib/buttons.js";
import { el, fill } from "../lib/dom.js";
import { checkbox, field, input } from "../lib/fields.js";
import { moment } from "../lib/format.js";
import { ask } from "../lib/forms.js";
import { t } from "../lib/i18n.js";
import { secretInput } from "../lib/secrets.js";
import { toast } from "../lib/toast.js";
import { isAdmin } from "../store.js";

const KINDS = {
  email: { name: t("Mail##channel") },
  slack: {
    name: "Slack",
    example: "https://hooks.slack.com/services/…",
    where: t("In your Slack app, open Incoming Webhooks and add one to a channel."),
  },
  dingtalk: {
    name: t("DingTalk"),
    example: "https://oapi.dingtalk.com/robot/send?access_token=…",
    where: t("Add a custom bot to a group. Secure it by signing, or with the keyword HiClaw."),
    signs: true,
  },
  feishu: {
    name: t("Feishu or Lark"),
    example: "https://open.feishu.cn/open-apis/bot/v2/hook/…",
    where: t("Add a custom bot to a group. Secure it by signing, or with the keyword HiClaw."),
    signs: true,
  },
  webhook: {
    name: t("Other webhook"),
    example: "https://…",
    where: t("It receives plain JSON."),
    signs: true,
  },
};
const TOPICS = {
  waiting: t("Something waits on me, with one reminder"),
  done: t("My work is done"),
  failed: t("My work fails"),
};
const route = (kind) => `/me/notifications/${kind}`;

export async function channelList() {
  const list = el("div.stack");
  async function load() {
    const server = await get("/me/notifications");
    const mine = (kind) => server.channels.find((channel) => channel.kind === kind);
    fill(
      list,
      Object.keys(KINDS).map((kind) => row(kind, mine(kind), server, load)),
    );
  }
  await load();
  return list;
}

function whyNoMail({ sendsMail, email }) {
  if (!sendsMail) return t("This server sends no mail. The admin can set HICLAW_SMTP_HOST.");
  return !isAdmin() && !email && t("Ask the admin to give your account a mail address.");
}

function row(kind, channel, server, load) {
  const { name } = KINDS[kind];
  const obstacle = kind === "email" && whyNoMail(server);
  const edit = () => editor(kind, channel, server, load);
  async function test() {
    const { problem } = await post(`${route(kind)}/test`);
    toast(problem?.replaceAll("`", "") ?? t("The test message is sent."), problem ? "bad" : "good");
    await load();
  }
  const remove = guarded(
    t("Remove"),
    t("Stop notifications to {name}?", { name }),
    () => del(route(kind)).then(load),
    "plain",
  );
  const actions = channel
    ? [button(t("Send a test"), test), button(t("Edit"), edit), remove]
    : button(t("Set up"), edit, { disabled: Boolean(obstacle) });
  const about = el(
    "div",
    el("b", name),
    el("p.hint", channel ? standing(channel) : obstacle || t("Not set up")),
    channel?.problem && el("p.error", channel.problem.replaceAll("`", "")),
  );
  return el(
    "div.row.channel",
    { role: "group", "aria-label": name },
    about,
    el("div.row", actions),
  );
}

const standing = ({ to, sentAt, queued }) => [
  to,
  sentAt && [" · ", t("last sent {time}", { time: moment(sentAt) })],
  queued > 0 && [" · ", t("{count} to send", { count: queued })],
];

function editor(kind, channel, server, load) {
  const topics = Object.entries(TOPICS).map(([topic, label]) =>
    checkbox(topic, label, { checked: channel?.topics.includes(topic) ?? true }),
  );
  async function run({ address, secret, ...ticked }) {
    const chosen = Object.keys(ticked);
    if (!chosen.length) throw new Error(t("Choose at least one kind of news."));
    await put(route(kind), { address, secret: secret || null, topics: chosen });
    await load();
  }
  const fields = kind === "email" ? mailField(channel, server) : webhookFields(kind, channel);
  ask(KINDS[kind].name, [fields, topics], t("Save"), run);
}

function mailField(channel, server) {
  const value = channel?.to ?? server.email;
  const address = input("address", { type: "email", required: true, readonly: !isAdmin(), value });
  return field(t("Mail address"), address);
}

function webhookFields(kind, channel) {
  const { example, where, signs } = KINDS[kind];
  const kept = channel && t("It is stored, and not shown again. Leave this empty to keep it.");
  const address = input("address", { type: "url", required: !channel, placeholder: example });
  const secret = secretInput("secret");
  return [
    field(t("Webhook address"), address, kept || where),
    signs && field(t("Signing secret"), secret, t("Optional. Enter it again with a new address.")),
  ];
}
