// Opens the view that the address names, and hands it the keys.

import { byId, element, fill } from "./dom.js";
import { drawPanel } from "./panel.js";
import { keepUp, loadState, nameTab, retrace, show, store } from "./store.js";
import { clustersView } from "./views/clusters.js";
import { historyView } from "./views/history.js";
import { mapView } from "./views/map.js";
import { questionView } from "./views/question.js";
import { reviewView } from "./views/review.js";

/** @type {Record<string, (root: HTMLElement, query: Record<string, string>) => import("./store.js").View>} */
const VIEWS = {
  label: (root, query) => questionView(root, "labels", query),
  review: reviewView,
  audit: (root, query) => questionView(root, "audit", query),
  history: historyView,
  clusters: clustersView,
  map: mapView,
};

/** A view is built whole for its address, so what is on screen and where answers go always agree. */
async function open() {
  const [wanted, query] = location.hash.slice(1).split("?");
  const name = Object.hasOwn(VIEWS, wanted) ? wanted : "label";
  for (const link of document.querySelectorAll("a"))
    link.ariaCurrent = link.hash === `#${name}` ? "page" : null;
  const [root, top] = [element("section", { className: name }), history.state?.top ?? 0];
  fill(byId("view"), root);
  store.refusal = store.view.refresh ? "" : store.refusal;
  store.view = VIEWS[name](root, Object.fromEntries(new URLSearchParams(query)));
  await show(async () => store.view.refresh?.());
  if (root.isConnected) scrollTo({ top });
}

/** @param {KeyboardEvent} event */
function takeKey(event) {
  const view =
    event.altKey &&
    !event.ctrlKey &&
    Object.keys(VIEWS)[Number(event.code.replace("Digit", "")) - 1];
  const isTyping = event.target instanceof HTMLInputElement && event.target.value !== "";
  if (view) location.hash = view;
  else if ((event.ctrlKey || event.metaKey) && event.key.toLowerCase() === "z" && !isTyping) {
    if (!event.repeat) retrace(event.shiftKey ? "redo" : "undo");
  } else return store.view.onKey?.(event);
  return true;
}

store.onChange = drawPanel;
await nameTab();
// Until the server first answers, nothing is known of the items.
if (await loadState()) open();
else store.view = { refresh: open };
history.scrollRestoration = "manual";
addEventListener("hashchange", () => store.state.project && open());
addEventListener("scrollend", () => history.replaceState({ top: scrollY }, ""));
addEventListener("click", () => history.replaceState({ top: scrollY }, ""), { capture: true });
addEventListener("focus", keepUp);
addEventListener(
  "keydown",
  (event) =>
    !event.isComposing && !event.defaultPrevented && takeKey(event) && event.preventDefault(),
);
