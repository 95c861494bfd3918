// Views by address, without reloading the page. A view's module is loaded on its first visit.

import { el, fill } from "./lib/dom.js";
import { t } from "./lib/i18n.js";
import { emptyState, errorState, header, setMenuOpen } from "./lib/layout.js";
import { mayBeHere } from "./places.js";

const outlet = document.getElementById("view");
let routes = [];
let visit = null;

/**
 * `table` leads from a path to "module.js#view". A view is `async (root, signal, ...parameters)`:
 * it fills `root`, and ends its subscriptions with `signal`.
 */
export function start(table) {
  routes = Object.entries(table).map(([template, view]) => {
    const source = template.replace(/\{\w+:path\}/g, "(.*)").replace(/\{\w+\}/g, "([^/]+)");
    return [new RegExp(`^${source}$`), ...view.split("#")];
  });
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
  if (!link || modified || event.defaultPrevented) return;
  if (link.getAttribute("target") || link.hasAttribute("download")) return;
  // A link inside a chart is an SVG element, which has no `pathname`.
  const url = new URL(link.getAttribute("href"), location.href);
  if (url.origin !== location.origin) return;
  if (url.hash && url.pathname === location.pathname) {
    event.preventDefault();
    document.getElementById(url.hash.slice(1))?.focus();
  } else if (routeFor(url.pathname)) {
    event.preventDefault();
    go(url, { replace: url.href === location.href });
  }
}

async function show() {
  visit?.abort();
  const { signal } = (visit = new AbortController());
  const root = el("div.view");
  setMenuOpen(false);
  dispatchEvent(new Event("navigated"));
  fill(outlet, root).focus();
  if (!mayBeHere()) return showAdminOnly(root);
  try {
    const [pattern, module, name] = routeFor(location.pathname);
    const parameters = pattern.exec(location.pathname).slice(1).map(decodeURIComponent);
    const { [name]: view } = await import(`./${module}`);
    if (!signal.aborted) await view(root, signal, ...parameters);
  } catch (failure) {
    if (root.isConnected) showFailure(root, failure);
  }
}

function showAdminOnly(root) {
  const back = el("a.button", { href: "/tasks" }, t("Go to the tasks"));
  const advice = t("Ask the admin if something here needs to change.");
  const state = emptyState("server", t("This page is for the admin"), advice, back);
  fill(root, header(t("Not available")), state);
}

export function showFailure(root, failure) {
  const state = errorState(failure, () => location.reload());
  state.append(el("a", { href: "/" }, t("Go to the Manager")));
  fill(root, header(t("Not available")), state);
  // A refusal by the server is routine. Anything else is a fault of ours.
  if (failure.constructor !== Error) reportError(failure);
}
