// Views by address, without reloading the page.

import { el, fill } from "./lib/dom.js";
import { emptyState, header, setMenuOpen } from "./lib/parts.js";

const outlet = document.getElementById("view");
let routes = [];
let visit = null;

/**
 * Each route is `[pattern, view]`. A view is `async (root, signal, id)`: it fills `root`, and
 * ends its subscriptions with `signal`.
 */
export function start(table) {
  routes = table;
  addEventListener("popstate", show);
  document.addEventListener("click", followLink);
  show();
}

export function go(address, { replace = false } = {}) {
  history[replace ? "replaceState" : "pushState"](null, "", address);
  show();
}

const routeFor = (pathname) => routes.find(([pattern]) => pattern.test(pathname));

function followLink(event) {
  const link = event.target.closest("a[href]");
  const modified = event.ctrlKey || event.metaKey || event.shiftKey || event.altKey;
  if (!link || modified || link.target || link.origin !== location.origin) return;
  if (link.hash) {
    event.preventDefault();
    document.getElementById(link.hash.slice(1)).focus();
  } else if (routeFor(link.pathname)) {
    event.preventDefault();
    go(link.pathname, { replace: link.pathname === location.pathname });
  }
}

async function show() {
  visit?.abort();
  visit = new AbortController();
  const root = el("div.view");
  setMenuOpen(false);
  fill(outlet, root).focus();
  dispatchEvent(new Event("navigated"));
  try {
    const [pattern, view] = routeFor(location.pathname);
    await view(
      root,
      visit.signal,
      ...pattern.exec(location.pathname).slice(1).map(decodeURIComponent),
    );
  } catch (failure) {
    if (root.isConnected) showFailure(root, failure);
  }
}

export function showFailure(root, failure) {
  const again = el("button.button", { onclick: () => location.reload() }, "Try again");
  const ways = el("div.row", again, el("a.button", { href: "/" }, "Go to the Manager"));
  fill(
    root,
    header("Not available"),
    emptyState("close", "This cannot be shown", failure.message, ways),
  );
}
