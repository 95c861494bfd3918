// Numbers and times, in the reader's locale.

import { el } from "./dom.js";

const CLOCK = new Intl.DateTimeFormat(undefined, { timeStyle: "short" });
const DAY = new Intl.DateTimeFormat(undefined, { dateStyle: "full" });
const MOMENT = new Intl.DateTimeFormat(undefined, { dateStyle: "medium", timeStyle: "short" });

export const day = (at) => DAY.format(new Date(at));
export const clock = (at) => time(at, CLOCK);
export const moment = (at) => time(at, MOMENT);

const time = (at, format) => el("time", { datetime: at }, format.format(new Date(at)));

export const capitalised = (word) => word[0].toUpperCase() + word.slice(1);

export function size(bytes) {
  if (bytes < 1024) return `${bytes} B`;
  return bytes < 2 ** 20
    ? `${(bytes / 1024).toFixed(1)} KiB`
    : `${(bytes / 2 ** 20).toFixed(1)} MiB`;
}

export const tokens = (count) => `${count.toLocaleString()} tokens`;

/** Null means that the model's price is unknown, which is not the same as free. */
export function dollars(usd) {
  if (usd === null) return "Unpriced";
  if (usd > 0 && usd < 0.0001) return "under $0.0001";
  return `$${usd.toFixed(usd > 0 && usd < 1 ? 4 : 2)}`;
}
