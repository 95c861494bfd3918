// Starts the console.

import { drawAlerts, watchConnection } from "./alerts.js";
import { showRoom } from "./chat/room.js";
import { showInbox } from "./inbox.js";
import * as router from "./router.js";
import { showSettings, showSetup } from "./settings/settings.js";
import { drawSidebar } from "./sidebar.js";
import { homePath, isAdmin, open, store } from "./store.js";
import * as stream from "./stream.js";
import { showBoard } from "./tasks/board.js";
import { showTask } from "./tasks/task.js";

function showHome() {
  router.go(isAdmin() && !store.status.model ? "/setup" : homePath(), { replace: true });
}

try {
  watchConnection();
  await stream.start();
  await open();
  drawSidebar();
  drawAlerts();
  router.start([
    [/^\/$/, showHome],
    [/^\/rooms\/([^/]+)$/, showRoom],
    [/^\/tasks$/, showBoard],
    [/^\/tasks\/([^/]+)$/, showTask],
    [/^\/inbox$/, showInbox],
    [/^\/settings$/, showSettings],
    [/^\/setup$/, showSetup],
  ]);
} catch (failure) {
  router.showFailure(document.getElementById("view"), failure);
}
