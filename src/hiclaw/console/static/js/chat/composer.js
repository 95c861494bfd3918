// The box to write in. Text and files leave it only once the server has them.

import { newKey, patch, path, post, query } from "../lib/api.js";
import { button } from "../lib/buttons.js";
import { el, fill, icon, iconButton } from "../lib/dom.js";
import { errorLine, onSubmit } from "../lib/forms.js";
import { t } from "../lib/i18n.js";
import { store } from "../store.js";
import { Completion } from "./completion.js";
import { excerpt } from "./message.js";
import { Tray } from "./tray.js";

// A caption travels in the address, whose length proxies limit.
const MAX_CAPTION_BYTES = 3000;
const hasKeyboard = () => !matchMedia("(pointer: coarse)").matches;

export class Composer {
  #repliedTo = null;
  #edited = null;
  #unanswered = null;
  #bar = el("div.replying", { hidden: true });
  #box = el("textarea", {
    rows: 1,
    "aria-label": t("Message"),
    oninput: () => this.#textChanged(),
    onkeydown: (event) => this.#keyPressed(event),
  });
  tray = new Tray(() => this.focus());

  /** `room` has `members()`, `lastOfMine()` and `sent()`. */
  constructor(roomId, placeholder, room) {
    Object.assign(this, {
      room,
      route: path`/rooms/${roomId}`,
      unsentKey: `unsent/${store.me.name}/${roomId}`,
    });
    this.completion = new Completion(this.#box, room.members);
    this.#box.placeholder = placeholder;
    this.#box.value = sessionStorage.getItem(this.unsentKey) ?? "";
    // Outside the form's one-at-a-time rule, so that a slow upload never holds up a stop.
    const stop = () => post(`${this.route}/messages`, { body: "/stop" }).then(room.sent);
    const tools = el(
      "div.tools",
      iconButton("attach", t("Attach files"), () => this.tray.chooser.click()),
      this.tray.chooser,
      el("span.hint.name", t("@ mentions, / lists commands, Shift+Enter adds a line")),
      button(t("Stop"), stop, {
        look: "quiet",
        symbol: "stop",
        title: t("Stop the agents in this room"),
      }),
      el("button.button.primary.send", { "aria-label": t("Send") }, icon("send")),
    );
    const box = el("div.box", this.completion.node, this.#bar, this.#box, this.tray.node, tools);
    this.node = onSubmit(el("form.composer", errorLine(), box), () => this.#submit());
  }

  focus() {
    this.#fit();
    // On a phone, focus would raise the keyboard over the messages.
    if (hasKeyboard()) this.#box.focus();
  }

  send(words) {
    this.#box.value = words;
    this.node.requestSubmit();
  }

  mention(name) {
    this.#box.value = `@${name} ${this.#box.value}`;
    this.#textChanged();
    this.#box.focus();
  }

  reply(message) {
    this.#reset();
    this.#repliedTo = message;
    const effect =
      message.task && el("span.hint", t("Goes to this task; on a result, opens a follow-up"));
    this.#showBar(t("Cancel the reply"), icon("reply"), excerpt(message), effect);
  }

  edit(message) {
    this.#reset();
    this.#edited = message;
    this.#box.value = message.body;
    this.#showBar(t("Cancel the edit"), icon("edit"), el("span.name", t("Editing your message")));
  }

  #showBar(cancelLabel, ...content) {
    const cancel = () => {
      this.#reset();
      this.#box.focus();
    };
    fill(this.#bar, content, iconButton("close", cancelLabel, cancel)).hidden = false;
    this.#fit();
    this.#box.focus();
  }

  /** An edit borrows the box, so what was being written comes back after it. */
  #reset() {
    if (this.#edited) this.#box.value = sessionStorage.getItem(this.unsentKey) ?? "";
    this.#repliedTo = this.#edited = null;
    this.#bar.hidden = true;
    this.#fit();
  }

  async #submit() {
    this.completion.close();
    try {
      await (this.#edited ? this.#saveEdit() : this.#sendTyped());
    } catch (failure) {
      throw new Error(t("Not sent. {reason}", { reason: failure.message }));
    }
  }

  async #saveEdit() {
    await patch(`${this.route}/messages/${this.#edited.id}`, { body: this.#box.value });
    this.#reset();
  }

  async #sendTyped() {
    const [body, repliedTo, files] = [this.#box.value, this.#repliedTo, [...this.tray.files]];
    if (!body.trim() && !files.length) return;
    const relation = { replyTo: repliedTo?.id, thread: repliedTo?.thread };
    const isCaption = files.length > 0 && query({ body }).length <= MAX_CAPTION_BYTES;
    for (const file of files) {
      // The words go with the last file, so that whoever they address has all the files by then.
      const caption = isCaption && file === files.at(-1) ? body.trim() : "";
      const more = file !== files.at(-1) || !isCaption;
      await this.#postOnce(
        `${this.route}/files${query({ name: file.name, body: caption, more, ...relation })}`,
        file,
      );
      this.tray.remove(file);
    }
    if (!isCaption) await this.#postOnce(`${this.route}/messages`, { body, ...relation });
    // Whatever was typed while it was on its way stays.
    if (this.#box.value.startsWith(body)) this.#box.value = this.#box.value.slice(body.length);
    if (repliedTo && repliedTo === this.#repliedTo) this.#reset();
    this.#textChanged();
    this.room.sent();
  }

  /** A second press after a lost answer must not say it twice. Emptying the box starts anew. */
  async #postOnce(route, body) {
    const content = body instanceof Blob ? body : JSON.stringify(body);
    if (this.#unanswered?.route !== route || this.#unanswered.content !== content) {
      this.#unanswered = { route, content, key: newKey() };
    }
    await post(route, body, this.#unanswered.key);
    this.#unanswered = null;
  }

  #keyPressed(event) {
    // During composition, as with Chinese input, keys belong to the input method. Safari ends
    // the composition before its last key, and marks that key with this code.
    if (event.isComposing || event.keyCode === 229 || this.completion.handles(event)) return;
    const { key, shiftKey, altKey } = event;
    const last = key === "ArrowUp" && !altKey && !this.#box.value && this.room.lastOfMine();
    if (key === "Escape" && this.#bar.hidden) this.#box.blur();
    else if (key === "Escape") this.#reset();
    else if (last) this.edit(last);
    else if (key === "Enter" && !shiftKey && hasKeyboard()) this.node.requestSubmit();
    else return;
    event.preventDefault();
  }

  #textChanged() {
    if (!this.#box.value) this.#unanswered = null;
    if (!this.#edited) sessionStorage.setItem(this.unsentKey, this.#box.value);
    this.#fit();
  }

  #fit() {
    this.#box.style.height = "auto";
    this.#box.style.height = `${this.#box.scrollHeight}px`;
  }
}
