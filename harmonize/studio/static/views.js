// Schedules view updates. One request is in flight at a time; the next is built from the current
// state for the first stale view in priority order, so intermediate drag steps never queue up.

import { showToast } from "./dom.js";
import { sendRequest } from "./server.js";
import { isGestureActive, onChange } from "./state.js";

const IDLE_DELAY_MS = 150;
export const [ORIGINAL_PRIORITY, LIVE_PRIORITY, IDLE_PRIORITY, TILE_PRIORITY] = [0, 1, 2, 3];

const views = [];
let [running, idle, idleTimer] = [false, true, null];

/**
 * `getRequest()` returns [path, body] for the current state, or undefined if the view is inactive.
 * `render(response, isCurrent)` draws the response, and `onError(error)` handles a failure.
 * Returns a function that invalidates the view.
 */
export function addView(priority, view) {
  const entry = { priority, renderedKey: null, ...view };
  views.push(entry);
  views.sort((a, b) => a.priority - b.priority);
  return () => (entry.renderedKey = null);
}

const getRequestKey = (view) => view.getRequest()?.join();
const isStale = (view) => ![undefined, view.renderedKey].includes(getRequestKey(view));
const isDue = (view) =>
  isStale(view) && (view.priority < IDLE_PRIORITY || (idle && !isGestureActive()));

export async function refreshViews() {
  if (running) return;
  running = true;
  document.body.ariaBusy = true;
  for (let view; (view = views.find(isDue));) {
    const requestKey = (view.renderedKey = getRequestKey(view));
    const isCurrent = () => getRequestKey(view) === requestKey;
    try {
      await view.render(await sendRequest(...view.getRequest()), isCurrent);
    } catch (error) {
      if (!isCurrent()) continue;
      showToast(error);
      view.onError?.(error);
    }
  }
  running = false;
  document.body.ariaBusy = views.some(isStale);
}

onChange(() => {
  idle = false;
  clearTimeout(idleTimer);
  idleTimer = setTimeout(() => {
    idle = true;
    refreshViews();
  }, IDLE_DELAY_MS);
  refreshViews();
});
