// Everything that waits on me.

import { cardKey, itemCard } from "./cards.js";
import { button } from "./lib/buttons.js";
import { el, fill, redraw } from "./lib/dom.js";
import { t } from "./lib/i18n.js";
import { emptyState, header, page } from "./lib/layout.js";
import { canNotify, notificationsAreOn, setNotifications } from "./notifications.js";
import { store, watch } from "./store.js";

export function showInbox(root, signal) {
  const [cards, rest] = [el("div.stack"), el("p.hint")];
  const none = emptyState(
    "inbox",
    t("Nothing waits on you"),
    t("Approvals, questions, reviews and plans to confirm will appear here."),
    el("a.button", { href: "/tasks" }, t("See the tasks")),
  );
  const notify = button(t("Notify me"), () => setNotifications(true).then(() => notify.remove()), {
    look: "quiet",
    symbol: "bell",
    hidden: !canNotify || notificationsAreOn(),
  });
  fill(root, header(t("Inbox"), el("span.spacer"), notify), page(cards, rest, none));
  watch(() => {
    const count = store.inboxTotal - store.inbox.length;
    none.hidden = store.inbox.length > 0;
    rest.textContent =
      count > 0 ? t("{count} more will appear as you answer these.", { count }) : "";
    redraw(cards, store.inbox, itemCard, cardKey);
  }, signal);
}
