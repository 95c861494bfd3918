// Keeping fetched data fresh without a request for every event.

import { listen } from "./stream.js";

const BURST_MS = 200;
const RETRY_MS = 3000;

/**
 * Run `load` now, and again after events that `matters` picks. Runs never overlap and a burst
 * costs one. Only the first run's failure reaches the caller; later ones are retried.
 */
export async function keepFresh(load, matters, signal) {
  let stale = false;
  let running = true;

  async function catchUp() {
    if (running) return;
    running = true;
    for (let pause = BURST_MS; stale;) {
      await new Promise((resolve) => setTimeout(resolve, pause));
      if (signal?.aborted) return;
      stale = false;
      try {
        const started = performance.now();
        await load();
        // On a busy system, a slow query must not keep the server occupied.
        pause = Math.min(BURST_MS + 4 * (performance.now() - started), RETRY_MS);
      } catch {
        [stale, pause] = [true, RETRY_MS];
      }
    }
    running = false;
  }

  function refresh() {
    stale = true;
    catchUp();
  }

  listen("event", (event) => matters(event) && refresh(), signal);
  listen("connected", refresh, signal);
  await load();
  running = false;
  catchUp();
}

/** A test for events whose type starts with one of these words, such as "task". */
export const about =
  (...subjects) =>
  (event) =>
    subjects.includes(event.type.split(".")[0]);

/** Wraps `fetch` and `draw`, so that an answer that a later one has overtaken is never drawn. */
export function newest(fetch, draw) {
  let [asked, drawn] = [0, 0];
  return async () => {
    const mine = ++asked;
    const answer = await fetch();
    if (mine < drawn) return;
    drawn = mine;
    draw(answer);
  };
}
