// The REST API. A failure is an Error whose message can be shown as it is.

export const API = "/api/v1";

/** A template tag that escapes each value as one segment of a path. */
export const path = (parts, ...values) => String.raw(parts, ...values.map(encodeURIComponent));

export const get = (route) => request("GET", route);
export const post = (route, body) => request("POST", route, body);
export const put = (route, body) => request("PUT", route, body);
export const patch = (route, body) => request("PATCH", route, body);

// On these routes 401 means a wrong password, not that the session has ended.
const CHECKS_A_PASSWORD = /^\/(login|me\/password)/;

async function request(method, route, body) {
  const response = await fetch(API + route, {
    method,
    headers: { "X-HiClaw-Console": "1", ...(body && { "Content-Type": "application/json" }) },
    body: body && JSON.stringify(body),
  }).catch(() => {
    throw new Error("The server cannot be reached. Check that it is running, then try again.");
  });
  if (response.ok) return response.status === 204 ? null : response.json();
  if (response.status === 401 && !CHECKS_A_PASSWORD.test(route)) {
    location.assign(path`/login?next=${location.pathname}`);
  }
  const refusal = await response.json().catch(() => null);
  throw new Error(refusal?.message ?? `The server answered ${response.status}. Try again.`);
}
