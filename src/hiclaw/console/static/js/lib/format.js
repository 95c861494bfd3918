// Numbers and times, in the reader's language and time zone.

import { el } from "./dom.js";
import { language, t, timeZone, tn } from "./i18n.js";

// The browser knows the reader's region, and so whether their clock has 12 hours or 24.
const locale = navigator.language.startsWith(language) ? navigator.language : language;

export const dateFormat = (options) => new Intl.DateTimeFormat(locale, { timeZone, ...options });

const CLOCK = dateFormat({ timeStyle: "short" });
const DAY = dateFormat({ dateStyle: "full" });
const MOMENT = dateFormat({ dateStyle: "medium", timeStyle: "short" });
const YEAR = dateFormat({ year: "numeric" });
const THIS_YEAR = dateFormat({
  month: "short",
  day: "numeric",
  hour: "numeric",
  minute: "2-digit",
});

export const day = (at) => DAY.format(new Date(at));
export const clock = (at) => time(at, CLOCK);

/** Without the year, if it is this one. */
export function moment(at) {
  return time(at, YEAR.format(new Date(at)) === YEAR.format() ? THIS_YEAR : MOMENT);
}

export const byName = new Intl.Collator(locale, { numeric: true }).compare;

function time(at, format) {
  const date = new Date(at);
  return el("time", { datetime: at, title: MOMENT.format(date) }, format.format(date));
}

export const number = (value) => value.toLocaleString(locale);

export function size(bytes) {
  const units = ["B", "KiB", "MiB", "GiB", "TiB"];
  const step = units.findLastIndex((_, power) => !power || bytes >= 1024 ** power);
  return `${(bytes / 1024 ** step).toFixed(step && 1)} ${units[step]}`;
}

export const tokens = (count) => tn(count, "{count} token", "{count} tokens");

/** Null means that the model's price is unknown, which is not the same as free. */
export function dollars(usd) {
  if (usd === null) return t("Unpriced");
  if (usd > 0 && usd < 0.0001) return t("under $0.0001");
  return `$${usd.toFixed(usd > 0 && usd < 1 ? 4 : 2)}`;
}
