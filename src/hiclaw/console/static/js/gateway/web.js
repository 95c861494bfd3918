// Web search and the package cache, as the admin's part of the network page.

import { del, get } from "../lib/api.js";
import { guarded } from "../lib/buttons.js";
import { el, fill } from "../lib/dom.js";
import { number, size } from "../lib/format.js";
import { t } from "../lib/i18n.js";
import { part } from "../lib/layout.js";
import { badge } from "../lib/parts.js";

export async function webParts() {
  const usage = el("span");
  async function measure() {
    const { bytes, maxBytes, hits, downloads } = await get("/package-cache");
    const figures = {
      used: size(bytes),
      limit: size(maxBytes),
      hits: number(hits),
      downloads: number(downloads),
    };
    fill(usage, t("{used} of {limit}. Served from it: {hits}. Downloaded: {downloads}.", figures));
  }
  const [{ provider }] = await Promise.all([get("/web-search"), measure()]);
  const how = t("Start the server with {url} for a SearXNG, or with {provider} and {key}.", {
    url: el("code", "HICLAW_SEARCH_URL"),
    provider: el("code", "HICLAW_SEARCH_PROVIDER=brave"),
    key: el("code", "HICLAW_SEARCH_API_KEY"),
  });
  const clear = guarded(
    t("Clear"),
    t("Clear the package cache? Packages are downloaded again when needed."),
    () => del("/package-cache").then(measure),
    "plain",
  );
  return [
    el(
      "div.card",
      part(
        t("Web search"),
        provider ? t("Agents can search the web.") : how,
        provider ? badge(provider, "good") : badge(t("Not set up")),
      ),
    ),
    el("div.card", part(t("Package cache"), usage, clear)),
  ];
}
