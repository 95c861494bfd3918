// Text as people save it, and back: an edit keeps the file's encoding and line endings.

const MARKS = [
  ["utf-8", [0xef, 0xbb, 0xbf]],
  ["utf-16le", [0xff, 0xfe]],
  ["utf-16be", [0xfe, 0xff]],
];

export const NEW_TEXT = { text: "", encoding: "utf-8", marked: false, ending: "\n" };

/** Null if the bytes are not text in UTF-8 or UTF-16. With `isCut`, they may end mid-character. */
export function decoded(bytes, isCut = false) {
  const [marked] = MARKS.find(([, mark]) => mark.every((byte, at) => bytes[at] === byte)) ?? [];
  const encoding = marked ?? "utf-8";
  let text;
  try {
    text = new TextDecoder(encoding, { fatal: true }).decode(bytes, { stream: isCut });
  } catch {
    return null;
  }
  if (text.includes("\0")) return null;
  const ending = /\r\n?|\n/.exec(text)?.[0] ?? "\n";
  return { text: text.replace(/\r\n?/g, "\n"), encoding, marked: Boolean(marked), ending };
}

export function encoded(text, { encoding, marked, ending }) {
  const whole = (marked ? "\ufeff" : "") + text.replaceAll("\n", ending);
  if (encoding === "utf-8") return new Blob([whole]);
  const units = new DataView(new ArrayBuffer(whole.length * 2));
  for (let at = 0; at < whole.length; at++)
    units.setUint16(at * 2, whole.charCodeAt(at), encoding === "utf-16le");
  return new Blob([units]);
}
