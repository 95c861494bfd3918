// The box to write in. Its text leaves it only once the server has the message.

import { path, post } from "../lib/api.js";
import { el, fill, icon, iconButton } from "../lib/dom.js";
import { errorLine, onSubmit } from "../lib/forms.js";
import { store } from "../store.js";
import { excerpt } from "./message.js";

export class Composer {
  #repliedTo = null;
  #replyBar = el("div.replying", { hidden: true });
  #box = el("textarea", {
    rows: 1,
    "aria-label": "Message",
    oninput: () => this.#textChanged(),
    onkeydown: (event) => this.#keyPressed(event),
  });

  constructor(roomId, placeholder, onSent) {
    Object.assign(this, { roomId, onSent, unsentKey: `unsent/${store.me.name}/${roomId}` });
    this.#box.placeholder = placeholder;
    this.#box.value = sessionStorage.getItem(this.unsentKey) ?? "";
    const error = errorLine();
    // Outside the form's one-at-a-time rule, so that a slow send never holds up a stop.
    const stop = () =>
      this.#say({ body: "/stop" }).catch((failure) => (error.textContent = failure.message));
    const stopping = { type: "button", title: "Stop the agents in this room", onclick: stop };
    const tools = el(
      "div.tools",
      el("span.hint", "Enter sends, Shift+Enter adds a line, /help lists commands"),
      el("button.button.quiet", stopping, icon("stop"), "Stop"),
      el("button.button.primary.send", { "aria-label": "Send" }, icon("send")),
    );
    const form = el("form.composer", error, el("div.box", this.#replyBar, this.#box, tools));
    this.node = onSubmit(form, () => this.#sendTyped());
  }

  focus() {
    this.#fit();
    // On a phone, focus would raise the keyboard over the messages.
    if (matchMedia("(hover: hover)").matches) this.#box.focus();
  }

  send(words) {
    this.#box.value = words;
    this.node.requestSubmit();
  }

  replyTo(message) {
    this.#repliedTo = message;
    this.#replyBar.hidden = !message;
    if (message) {
      const effect =
        message.task && el("span.hint", "Goes to this task; on a result, opens a follow-up");
      const cancel = iconButton("close", "Cancel the reply", () => this.replyTo(null));
      fill(this.#replyBar, icon("reply"), excerpt(message), effect, cancel);
    }
    this.#box.focus();
  }

  async #say(message) {
    await post(path`/rooms/${this.roomId}/messages`, message);
    this.onSent();
  }

  async #sendTyped() {
    const [body, repliedTo] = [this.#box.value, this.#repliedTo];
    if (!body.trim()) return;
    await this.#say({ body, replyTo: repliedTo?.id }).catch((failure) => {
      throw new Error(`Not sent. ${failure.message}`);
    });
    // Whatever was typed while it was on its way stays.
    if (this.#box.value.startsWith(body)) this.#box.value = this.#box.value.slice(body.length);
    if (repliedTo && repliedTo === this.#repliedTo) this.replyTo(null);
    this.#textChanged();
  }

  #keyPressed(event) {
    // During composition, as with Chinese input, these keys belong to the input method.
    if (event.isComposing) return;
    if (event.key === "Escape") this.replyTo(null);
    if (event.key === "Enter" && !event.shiftKey) {
      event.preventDefault();
      this.node.requestSubmit();
    }
  }

  #textChanged() {
    sessionStorage.setItem(this.unsentKey, this.#box.value);
    this.#fit();
  }

  #fit() {
    this.#box.style.height = "auto";
    this.#box.style.height = `${this.#box.scrollHeight}px`;
  }
}
