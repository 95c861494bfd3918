// The REST API. A failure is an Error whose message can be shown as it is.

import { t } from "./i18n.js";

export const API = "/api/v1";

/** A template tag that escapes each value as one segment of a path. */
export const path = (parts, ...values) => String.raw(parts, ...values.map(encodeURIComponent));

/** A file's key as part of a path: its slashes stay. */
export const keyPath = (key) => key.split("/").map(encodeURIComponent).join("/");

/** `?a=1&b=2&b=3` from `{a: 1, b: [2, 3]}`. Empty values are left out. */
export function query(values) {
  const pairs = Object.entries(values)
    .flatMap(([name, value]) => [value].flat().map((each) => [name, each]))
    .filter(([, value]) => value != null && value !== "");
  return pairs.length ? `?${new URLSearchParams(pairs)}` : "";
}

// A body that is a Blob or a File is sent as its bytes, any other as JSON.
export const get = (route) => json("GET", route);
export const post = (route, body, headers) => json("POST", route, body, headers);
export const put = (route, body, headers) => json("PUT", route, body, headers);
export const patch = (route, body, headers) => json("PATCH", route, body, headers);
export const del = (route, body, headers) => json("DELETE", route, body, headers);

/** The header with which the server takes a repeated request only once. */
export const newKey = () => ({
  "Idempotency-Key": crypto.getRandomValues(new Uint32Array(4)).join("-"),
});

async function json(...details) {
  const response = await request(...details);
  return response.status === 204 ? null : response.json();
}

// On these routes 401 means a wrong password, not that the session has ended.
const CHECKS_A_PASSWORD = /^\/(login|me\/password)/;

/** The Response, if it is a success. A failure carries its `status`. */
export async function request(method, route, body, headers, signal) {
  const isJson = body != null && !(body instanceof Blob);
  const response = await fetch(API + route, {
    method,
    signal,
    headers: {
      "X-HiClaw-Console": "1",
      ...(isJson && { "Content-Type": "application/json" }),
      ...headers,
    },
    body: isJson ? JSON.stringify(body) : body,
  }).catch(() => {
    throw new Error(t("The server cannot be reached. Check that it is running, then try again."));
  });
  if (response.ok) return response;
  const { status } = response;
  if (status === 401 && !CHECKS_A_PASSWORD.test(route)) {
    location.assign(path`/login?next=${location.pathname + location.search}`);
  }
  const refusal = await response.json().catch(() => null);
  const words = refusal?.message ?? t("The server answered {status}. Try again.", { status });
  // The server's commonest refusals are in the catalogue.
  throw Object.assign(new Error(t(words)), { status });
}
