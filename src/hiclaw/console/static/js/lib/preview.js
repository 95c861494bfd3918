// Looking into a file without saving it. Only bitmaps are drawn; HTML and SVG show as text.

import { API, request } from "./api.js";
import { codeBlock } from "./code.js";
import { openDialog } from "./dialog.js";
import { el, fill } from "./dom.js";
import { size } from "./format.js";
import { t } from "./i18n.js";
import { loading } from "./layout.js";
import { download } from "./parts.js";
import { decoded } from "./text.js";

const MAX_TEXT_BYTES = 256 * 1024;

export const isImage = (name) => /\.(png|jpe?g|gif|webp|avif|bmp)$/i.test(name);
export const mayBeText = (name) =>
  !isImage(name) &&
  !/\.(zip|gz|tgz|tar|xz|7z|pdf|docx?|xlsx?|pptx?|mp[34]|mov|wav|ogg|whl|exe|bin)$/i.test(name);

/** `file` is `{name, url, size}`. */
export function previewFile(file) {
  const content = el("div.preview", loading());
  const actions = el("div.row", download(file));
  openDialog(file.name, el("div.stack", content, actions), { look: "wide" });
  const failed = (failure) => fill(content, el("p.notice", failure.message));
  if (isImage(file.name)) {
    const onerror = () =>
      failed(new Error(t("This file is not an image that the browser can show.")));
    fill(content, el("img", { src: file.url, alt: file.name, onerror }));
  } else textPreview(file).then((shown) => fill(content, shown), failed);
}

async function textPreview({ name, url }) {
  const { bytes, cut } = await beginning(url);
  if (!bytes.length) return el("p.notice", t("This file is empty."));
  const file = decoded(bytes, cut);
  if (!file)
    throw new Error(
      t("This file is not UTF-8 or UTF-16 text, so it has no preview. Download it to open it."),
    );
  const note = t("Only the first {size} are shown.", { size: size(MAX_TEXT_BYTES) });
  return [codeBlock(file.text, name.split(/[./]/).pop()), cut && el("p.hint", note)];
}

async function beginning(url) {
  const reader = (await request("GET", url.slice(API.length))).body.getReader();
  const chunks = [];
  let length = 0;
  for (let chunk; length <= MAX_TEXT_BYTES && !(chunk = await reader.read()).done;) {
    chunks.push(chunk.value);
    length += chunk.value.length;
  }
  reader.cancel();
  const bytes = new Uint8Array(await new Blob(chunks).slice(0, MAX_TEXT_BYTES).arrayBuffer());
  return { bytes, cut: length > MAX_TEXT_BYTES };
}
