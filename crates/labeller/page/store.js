// The page's one copy of what the server has said. Nothing in it changes before the server replies.

import { ask, Failure, seen, silence } from "./api.js";

/**
 * @typedef {object} View
 * @property {() => Promise<void>} [refresh] The answers were changed from outside the view.
 * @property {(event: KeyboardEvent) => boolean | undefined} [onKey] It says if it took the key.
 * @property {(outcome: import("./api.js").Outcome) => Promise<void>} [onUndo] In place of `refresh`.
 */

const POLL_MS = 1500;
const REFIT_POLL_MS = 150;
/** A server that is suspended keeps its connections open, and says nothing. */
const SILENCE_MS = 4000;

export const store = {
  state: /** @type {import("./api.js").State} */ ({}),
  view: /** @type {View} */ ({}),
  tab: "",
  status: "",
  /** Why the last action failed. It stays until another succeeds. */
  refusal: "",
  /** Why the server cannot be used. It ends by itself. */
  outage: "",
  isBusy: false,
  onChange: () => {},
};

/** The answers that the view shows. It is empty if the view could not be loaded. */
let shownVersion = "";
/** The last action that got no reply. It may have been done, so it is sent again under its id. */
let unanswered = { body: "", id: "" };
let pollTimer = 0;
let lastPoll = 0;

/** A tab keeps its undo over a reload. A copy of a tab starts with its name, which is then taken. */
export async function nameTab() {
  const name = sessionStorage.getItem("tab") ?? crypto.randomUUID();
  const isFree = await new Promise((resolve) => {
    navigator.locks
      .request(name, { signal: AbortSignal.timeout(500) }, () => new Promise(() => resolve(true)))
      .catch(() => resolve(false));
  });
  store.tab = isFree ? name : crypto.randomUUID();
  sessionStorage.setItem("tab", store.tab);
  store.refusal = sessionStorage.getItem("refusal") ?? "";
  sessionStorage.removeItem("refusal");
}

/** @param {unknown} error @param {"refusal" | "outage"} kind */
function report(error, kind) {
  if (!(error instanceof Failure)) throw error;
  if (error.status === 409) {
    sessionStorage.setItem("refusal", error.message);
    history.replaceState(null, "", "/");
    location.reload();
  }
  store[error.status === 0 ? "outage" : kind] = error.message;
  store.onChange();
}

/** Gets the figures, and says whether that worked. */
export async function loadState() {
  const poll = ++lastPoll;
  clearTimeout(pollTimer);
  const silent = setTimeout(() => report(silence(), "outage"), SILENCE_MS);
  try {
    const state = await ask("state", { tab: store.tab });
    if (poll === lastPoll) {
      Object.assign(store, { state, outage: state.error ?? "" });
      seen.project = state.project;
      store.onChange();
    }
    return true;
  } catch (error) {
    report(error, "outage");
    return false;
  } finally {
    clearTimeout(silent);
    if (poll === lastPoll)
      pollTimer = setTimeout(
        keepUp,
        store.state.is_current === false && !store.outage ? REFIT_POLL_MS : POLL_MS,
      );
  }
}

export async function keepUp() {
  if ((await loadState()) && !store.isBusy && store.state.version !== shownVersion) {
    await show(async () => store.view.refresh?.());
  }
}

/** Runs what loads a view. If that fails, the view is refreshed when the server is back. @param {() => Promise<unknown>} load */
export async function show(load) {
  shownVersion = store.state.version;
  await load().catch((error) => {
    shownVersion = "";
    report(error, "outage");
  });
}

/** Other work waits for no reply: while one runs, the next is dropped. @param {() => Promise<unknown>} work */
export async function exclusively(work) {
  if (store.isBusy) return;
  store.isBusy = true;
  store.onChange();
  try {
    await work();
  } catch (error) {
    report(error, "refusal");
  } finally {
    store.isBusy = false;
    store.onChange();
  }
}

/**
 * Changes the answers. `then` runs only once the change is on disk.
 * @param {object} action @param {(outcome: import("./api.js").Outcome) => Promise<unknown>} [then]
 */
export function act(action, then = async () => store.view.refresh?.()) {
  return exclusively(async () => {
    const body = JSON.stringify(action);
    if (unanswered.body !== body) unanswered = { body, id: crypto.randomUUID() };
    const outcome = await ask("action", { ...action, id: unanswered.id, tab: store.tab }).catch(
      (error) => {
        // What was refused may have changed elsewhere.
        if (error.status) shownVersion = "";
        throw error;
      },
    );
    unanswered = { body: "", id: "" };
    Object.assign(store, { status: outcome.title, refusal: "" });
    await loadState();
    await show(() => then(outcome));
  });
}

/** @param {"undo" | "redo"} action */
export function retrace(action) {
  const { onUndo, refresh } = store.view;
  return act({ action }, async (outcome) =>
    action === "undo" && onUndo ? onUndo(outcome) : refresh?.(),
  );
}

/** The address of a view. @param {string} view @param {Record<string, string | number>} query */
export function link(view, query = {}) {
  const given = Object.entries(query).filter(([, value]) => value !== "");
  const text = new URLSearchParams(given.map(([name, value]) => [name, `${value}`])).toString();
  return text ? `#${view}?${text}` : `#${view}`;
}
