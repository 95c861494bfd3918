// Small things that views show: links, avatars, badges and gauges.

import { keyPath, path } from "./api.js";
import { el, icon, styled } from "./dom.js";
import { size } from "./format.js";
import { t } from "./i18n.js";
import { toast } from "./toast.js";

const AVATAR_HUES = 6;

export function copy(text) {
  // The clipboard API is withheld from pages served over plain HTTP on a LAN.
  const offer = (event) => {
    event.clipboardData.setData("text/plain", text);
    event.preventDefault();
  };
  document.addEventListener("copy", offer, { once: true });
  document.execCommand("copy");
  toast(t("Copied"));
}

export const taskLink = (id, label = id) => el("a", { href: path`/tasks/${id}` }, label);

export function avatar(name) {
  const letters = [...name];
  const hash = letters.reduce((sum, letter) => (sum * 41 + letter.codePointAt(0)) % 997, 0);
  const hue = hash % AVATAR_HUES;
  return el(`span.avatar.hue-${hue}`, { "aria-hidden": "true" }, letters[0].toUpperCase());
}

export function download({ name, url, size: bytes }) {
  const weight = bytes !== undefined && el("small", size(bytes));
  return el("a.file", { href: url, download: true }, icon("download"), el("bdi", name), weight);
}

/** `tone` is plain, busy, good, warn or bad. */
export const badge = (label, tone = "plain") => el(`span.badge.tone-${tone}`, label);

export const person = (name) => el("span.person", avatar(name), el("span.name", name));

export const agentPath = (name) => path`/agents/${name}`;

export const filePath = (key) => `/files/${keyPath(key)}`;

export const agentLink = (name) => el("a", { href: agentPath(name) }, name);

export const chips = (names) =>
  el(
    "span.chips",
    names.map((name) => el("code", name)),
  );

export const twoLines = (first, second) =>
  el("div.two-lines", el("b", first), second && el("span.hint", second));

/** Each fact is `[name, value]`. One without a value is left out. */
export const factList = (facts) =>
  el(
    "dl.facts",
    facts.map(([name, value]) => value && [el("dt", name), el("dd", value)]),
  );

export const meter = (share, tone = "busy") =>
  styled(el(`span.gauge.tone-${tone}`, { "aria-hidden": "true" }), {
    "--share": Math.min(share, 1),
  });
