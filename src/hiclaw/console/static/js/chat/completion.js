// Completing @names and /commands in the composer.

import { icon } from "../lib/dom.js";
import { t } from "../lib/i18n.js";
import { avatar } from "../lib/parts.js";
import { matching, Picker } from "../lib/picker.js";
import { store } from "../store.js";

const MAX_SHOWN = 30;
const COMMANDS = [
  ["/status", t("Who is doing what")],
  ["/stop", t("Stop this agent and pause its tasks")],
  ["/pause", t("Pause a task, a project or everything")],
  ["/resume", t("Continue what was paused or blocked")],
  ["/answer", t("Answer a question, or steer a task")],
  ["/approve", t("Approve a request, a plan or a review")],
  ["/deny", t("Deny a request, a plan or a review")],
  ["/retry", t("Give a failed task new attempts")],
  ["/cancel", t("Cancel a task or a project")],
  ["/model", t("Show or switch this agent's model")],
  ["/new", t("Start this conversation afresh")],
  ["/compact", t("Summarise this conversation to free its window")],
  ["/schedules", t("List the schedules")],
  ["/yolo", t("Skip plan confirmations and routine approvals")],
  ["/help", t("List the commands")],
];
const MENTION = /(?<![\w@./-])@[\w.-]*$/;
const COMMAND = /(?<=^(?:@\S+\s+)?)\/[a-z]*$/i;

export class Completion {
  #typed = "";

  /** `members()` gives the room's members as they are now. */
  constructor(box, members) {
    Object.assign(this, { box, members, picker: new Picker(box, t("Suggestions")) });
    this.node = this.picker.node;
    box.addEventListener("input", () => this.#suggest());
    box.addEventListener("click", () => this.#suggest());
    box.addEventListener("blur", () => this.close());
  }

  close() {
    this.picker.show([]);
  }

  /** Returns whether the key was meant for the suggestions. */
  handles(event) {
    if (this.node.hidden) return false;
    if (/^(Escape|ArrowLeft|ArrowRight|Home|End)$/.test(event.key)) {
      this.close();
      return event.key === "Escape";
    }
    // A command that is typed in full is sent at once.
    const isWhole = COMMANDS.some(([name]) => name === this.#typed);
    return this.picker.handles(event, isWhole ? ["Tab"] : ["Tab", "Enter"]);
  }

  #suggest() {
    const before = this.box.value.slice(0, this.box.selectionStart).slice(-200);
    const [typed = ""] = before.match(MENTION) ?? before.match(COMMAND) ?? [];
    const end = this.box.selectionStart;
    this.#typed = typed;
    const option = (choice) => ({
      ...choice,
      symbol: choice.name ? avatar(choice.name) : icon("command"),
      run: () => {
        this.box.setRangeText(`${choice.label} `, end - typed.length, end, "end");
        this.box.dispatchEvent(new Event("input"));
      },
    });
    this.picker.show(this.#choices(typed).slice(0, MAX_SHOWN).map(option));
  }

  #choices(typed) {
    if (typed.startsWith("@")) {
      const others = this.members().filter((name) => name !== store.me.name);
      const choices = others.map((name) => ({ name, label: name }));
      return matching(choices, typed.slice(1)).map(({ name }) => ({ name, label: `@${name}` }));
    }
    const starting = COMMANDS.filter(([name]) => typed && name.startsWith(typed.toLowerCase()));
    return starting.map(([label, hint]) => ({ label, hint }));
  }
}
