// English is the key. The Chinese is in static/zh.json.

export const language = document.documentElement.lang;
export const timeZone = knownZone(document.documentElement.dataset.timezone);

// The server may know zones that this browser does not. Then the browser's own is used.
function knownZone(name) {
  try {
    return new Intl.DateTimeFormat("en", { timeZone: name }).resolvedOptions().timeZone;
  } catch {
    return undefined;
  }
}

const catalogue = new Map(
  language.startsWith("zh") ? Object.entries(await (await fetch("/static/zh.json")).json()) : [],
);

/**
 * `t("Sent to {name}", {name})`. If a parameter is an element, the result is a list of children.
 * A suffix, as in "Review##verb", tells apart meanings that share their English.
 */
export function t(english, parameters) {
  const words = catalogue.get(english) ?? english.replace(/##\w+$/, "");
  if (!parameters) return words;
  const pieces = words.split(/\{(\w+)\}/).map((piece, at) => (at % 2 ? parameters[piece] : piece));
  if (!pieces.some((piece) => piece instanceof Node)) return pieces.join("");
  return pieces.map((piece) => (piece instanceof Node ? piece : String(piece ?? "")));
}

/** `tn(n, "{count} task", "{count} tasks")`. Only the plural needs Chinese. */
export function tn(count, one, many, parameters) {
  const english = count === 1 && !catalogue.has(many) ? one : many;
  return t(english, { count: count.toLocaleString(language), ...parameters });
}
