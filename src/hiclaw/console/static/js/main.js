// Starts the console.

import { drawAlerts, watchConnection } from "./alerts.js";
import { followUnread } from "./chat/unread.js";
import { startNotifications } from "./notifications.js";
import { ROUTES } from "./places.js";
import * as router from "./router.js";
import { watchKeys } from "./shortcuts.js";
import { drawSidebar } from "./sidebar.js";
import { open } from "./store.js";
import * as stream from "./stream.js";

try {
  watchConnection();
  await stream.start();
  await open();
  await followUnread();
  drawSidebar();
  drawAlerts();
  watchKeys();
  startNotifications();
  router.start(ROUTES);
} catch (failure) {
  router.showFailure(document.getElementById("view"), failure);
}
