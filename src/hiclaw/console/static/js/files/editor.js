// Reading and editing one stored text file. A save never silently replaces someone else's.

import { rendered } from "../chat/markdown.js";
import { keyPath, put, request } from "../lib/api.js";
import { quiet } from "../lib/buttons.js";
import { confirmDialog } from "../lib/dialog.js";
import { el, fill } from "../lib/dom.js";
import { code } from "../lib/fields.js";
import { choiceForm } from "../lib/forms.js";
import { t } from "../lib/i18n.js";
import { decoded, encoded, NEW_TEXT } from "../lib/text.js";
import { toast } from "../lib/toast.js";
import { keepFresh } from "../live.js";

const MAX_BYTES = 2 << 20;

// Unsaved edits by key. They outlive a visit to another tab or page.
const drafts = new Map();
addEventListener("beforeunload", (event) => drafts.size && event.preventDefault());

export const fileRoute = (key) => `/files/${keyPath(key)}`;

/** Headers that let a write through only while the file has this hash, or is still absent. */
export const unlessChanged = (hash) => (hash ? { "If-Match": hash } : { "If-None-Match": "*" });

/** Its text with its `etag`, which a missing file lacks; or else `problem`. */
async function fetched(key) {
  let response;
  try {
    response = await request("GET", fileRoute(key));
  } catch (failure) {
    if (failure.status === 404) return NEW_TEXT;
    throw failure;
  }
  if (response.headers.get("Content-Length") > MAX_BYTES) {
    await response.body.cancel();
    return { problem: t("This file is too large to show here. Download it instead.") };
  }
  const file = decoded(new Uint8Array(await response.arrayBuffer()));
  if (!file) return { problem: t("This is not text in UTF-8 or UTF-16. Download it to open it.") };
  return { ...file, etag: response.headers.get("ETag") };
}

/** `live` is `[matters, signal]`. `template` starts a file that does not exist yet. */
export async function fileEditor(key, { writable, hint, live, template = "", onSaved } = {}) {
  let file;
  const node = el("section.editor", { "aria-label": key });
  const name = key.split("/").at(-1);
  const frame = (buttons, content) =>
    fill(node, el("div.editor-top", el("b.name", name), buttons), el("div.editor-body", content));

  async function load() {
    const [earlier, latest] = [file, await fetched(key)];
    file = latest;
    const isEditing = node.querySelector("form");
    if (!isEditing && (!earlier || earlier.etag !== file.etag)) read();
  }

  function read() {
    const editing =
      writable &&
      !file.problem &&
      quiet(t("Edit"), () => edit({ text: file.text || template, base: file }));
    const nothing = el("p.hint", file.problem ?? t("It is empty so far."));
    const isProse = /\.(md|markdown)$/i.test(key);
    // The markers around built-in rules are for the server.
    const prose = () =>
      rendered(
        file.text
          .replace(/^<!-- hiclaw-.*-->$/gm, "")
          .replace(/^---\n([^]*?)\n---\n/, "```\n$1\n```\n"),
      );
    frame(editing, !file.text ? nothing : isProse ? prose() : el("pre.source", file.text));
  }

  function edit({ text, base }) {
    const remember = () =>
      box.value === base.text ? drafts.delete(key) : drafts.set(key, { text: box.value, base });
    const box = code("text", text, {
      rows: 18,
      "aria-label": name,
      oninput: remember,
      onkeydown: saveOnKey,
    });
    async function close() {
      file = await fetched(key);
      drafts.delete(key);
      read();
      node.querySelector(".editor-top button:last-child")?.focus();
    }
    async function save() {
      const now = await fetched(key);
      const question = t("{name} changed while you edited it. Replace that version with yours?", {
        name,
      });
      if (
        now.etag !== base.etag &&
        !(await confirmDialog(question, { label: t("Replace"), look: "danger" }))
      )
        return;
      await put(fileRoute(key), encoded(box.value, base), unlessChanged(now.etag));
      await close();
      toast(t("Saved {name}", { name }));
      await onSaved?.();
    }
    const form = choiceForm(
      [box, hint && el("p.hint", hint)],
      [
        { label: t("Save"), look: "primary", run: save },
        { label: t("Discard changes"), run: close },
      ],
    );
    function saveOnKey(event) {
      if (!(event.ctrlKey || event.metaKey) || event.key !== "s") return;
      event.preventDefault();
      form.requestSubmit(form.querySelector("button"));
    }
    frame([], form);
    box.focus();
  }

  await (live ? keepFresh(load, ...live) : load());
  if (writable && drafts.has(key)) edit(drafts.get(key));
  else if (writable && template && !file.etag) edit({ text: template, base: file });
  return node;
}
