// All user text goes into text nodes, never into markup.

const VIEWS = ["labels", "audit", "clusters", "suspects"];
const byId = (id) => document.getElementById(id);
const percent = (share) => `${Math.round(100 * share)}%`;
const count = (number) => number.toLocaleString("en");
const input = byId("name");

// Each entry has the action that takes an answer back, and the view and row to return to.
const undoStack = JSON.parse(sessionStorage.undoStack ?? "[]");
// Rows mean other items in another project, so every request says which one this page has seen.
let project = sessionStorage.project;
let view;
let state;
let item;
let refreshTimer;

function element(tag, properties, ...children) {
  const node = Object.assign(document.createElement(tag), properties);
  node.append(...children);
  return node;
}

const address = (path) => (project ? `${path}?project=${project}` : path);

async function ask(path, options) {
  const response = await fetch(address(path), options).catch(() => {
    throw new Error("The server does not answer. Is fewlabel label still running?");
  });
  const reply = await response.json();
  if (!response.ok) throw Object.assign(new Error(reply.error), { isStale: response.status === 409 });
  return reply;
}

const send = (action) =>
  ask("/action", { method: "POST", headers: { "Content-Type": "application/json" }, body: JSON.stringify(action) });

function showError(message) {
  byId("error").textContent = message ?? "";
  byId("error").hidden = !message;
}

// Work runs in turn, so that fast typing cannot overtake a reply.
let pending = Promise.resolve();
function inTurn(work) {
  const seen = project;
  const recover = async (error) => {
    const hasShownItems = state !== undefined;
    if (error.isStale) await startAfresh();
    if (hasShownItems || !error.isStale) showError(error.message);
  };
  // Work that was queued for another project's rows is dropped.
  const guarded = () => (!seen || seen === project ? work() : undefined);
  pending = pending.then(guarded).catch(recover).catch((error) => showError(error.message));
}

async function startAfresh() {
  project = undefined;
  undoStack.length = 0;
  sessionStorage.clear();
  await open(view ?? location.hash.slice(1));
}

function figure(shown, caption) {
  const picture = state.has_images
    ? element("img", { src: address(`/image/${shown.row}`), alt: shown.name, title: shown.name, loading: "lazy" })
    : element(shown.text === null ? "strong" : "blockquote", { title: shown.name, dir: "auto" }, shown.text ?? shown.name);
  return element("figure", {}, picture, element("figcaption", {}, caption ?? ""));
}

const nameBelow = (shown) => (state.has_images || shown.text !== null ? shown.name : "");

function showFigures() {
  const { estimate } = state;
  byId("label-count").textContent = count(state.labels);
  byId("confident-title").textContent = `share of ${count(state.items)} over 90% confidence`;
  byId("confident").textContent = percent(state.confident);
  byId("confident-bar").value = state.confident;
  byId("estimate-title").textContent = estimate ? `accuracy by ${estimate.items} audited (95% interval)` : "accuracy";
  byId("estimate").textContent = estimate
    ? `${percent(estimate.accuracy)} (${Math.round(100 * estimate.low)}–${percent(estimate.high)})`
    : "not audited";
  byId("predictions").hidden = state.labels === 0;
  const row = ([name, counts]) => {
    const button = element("button", { className: "plain", title: "Rename", onclick: () => rename(name) }, name);
    return element("tr", {}, ...[button, ...counts.map(count)].map((cell) => element("td", {}, cell)));
  };
  byId("classes").replaceChildren(...state.classes.map(row));
}

function showItem() {
  const cell = ([name, value]) => element("div", {}, element("dt", {}, name), element("dd", {}, value));
  byId("item").dataset.row = item?.row ?? "";
  byId("item").replaceChildren(
    item ? figure(item, nameBelow(item)) : "No item is left to ask for.",
    item?.cells.length ? element("dl", { className: "cells" }, ...item.cells.map(cell)) : "",
  );
  const guess = item?.guess ? ["Guess: ", element("strong", {}, item.guess[0]), ` (${percent(item.guess[1])})`] : [];
  byId("guess").replaceChildren(...(item?.label ? ["Labelled ", element("strong", {}, item.label)] : guess));
  byId("around").hidden = !item?.neighbours;
  byId("neighbours").replaceChildren(...(item?.neighbours ?? []).map((other) => figure(other, other.label)));
  byId("undo").disabled = undoStack.length === 0;
}

const book = () => (view === "audit" ? "audit" : "labels");

// Without `row`, the server picks the next item. `keepItem` leaves the item and its guess as they
// are, so that Enter never accepts a guess that the user has not seen.
async function load(row, keepItem) {
  clearTimeout(refreshTimer);
  state = await ask(`/state/${book()}${row === undefined ? "" : `/${row}`}`);
  project = sessionStorage.project = state.project;
  if (!keepItem) {
    item = state.item;
    showItem();
    showError(state.error);
  }
  showFigures();
  if (!state.is_current) refreshTimer = setTimeout(() => inTurn(() => load(item?.row, true)), 200);
}

async function act(action, inverse, message) {
  await send(action).catch(async (error) => {
    // The item may have changed elsewhere: show it as it is now.
    await load(action.row).catch(() => {});
    throw error;
  });
  undoStack.push({ inverse, view: book() });
  sessionStorage.undoStack = JSON.stringify(undoStack);
  byId("saved").textContent = message;
}

function setLabel(target, label) {
  const action = { action: "set", book: book(), row: target.row, label, was: target.label ?? "" };
  return act(action, { ...action, label: action.was, was: label }, `Saved ${target.name} as ${label}`);
}

// An answer belongs to the item that was on screen when it was given.
function answer(text) {
  const target = item;
  const label = text.trim() || target?.label || target?.guess?.[0];
  if (!target || !label) return;
  item = undefined;
  input.value = "";
  showCompletions();
  inTurn(async () => {
    item = target;
    await setLabel(target, label);
    item = undefined;
    await load();
  });
}

function skip() {
  inTurn(async () => {
    if (!item) return;
    const action = { action: "skip", row: item.row, skipped: true };
    await act(action, { ...action, skipped: false }, `Skipped ${item.name}`);
    await load();
  });
}

function undo() {
  inTurn(async () => {
    const last = undoStack.pop();
    if (!last) return;
    sessionStorage.undoStack = JSON.stringify(undoStack);
    await send(last.inverse);
    byId("saved").textContent = "Undone";
    await open(last.view, last.inverse.row);
  });
}

function rename(from) {
  const to = prompt(`Rename the class "${from}" to:`, from)?.trim();
  if (!to || to === from) return;
  if (state.classes.some(([name]) => name === to) && !confirm(`Merge "${from}" into "${to}"? This cannot be undone.`)) return;
  inTurn(async () => {
    await send({ action: "rename", from, to });
    for (const { inverse } of undoStack) {
      for (const field of ["label", "was"]) if (inverse[field] === from) inverse[field] = to;
    }
    sessionStorage.undoStack = JSON.stringify(undoStack);
    await open(view);
  });
}

function completions() {
  const typed = input.value.trim();
  const starts = (name) => name !== typed && name.toLowerCase().startsWith(typed.toLowerCase());
  return typed ? (state?.classes ?? []).map(([name]) => name).filter(starts).slice(0, 8) : [];
}

function showCompletions() {
  const button = (name) => element("button", { tabIndex: -1, onclick: () => (answer(name), input.focus()) }, name);
  byId("completions").replaceChildren(...completions().map(button));
}

function clusterCard({ cluster, size, guess, members }) {
  const member = (shown) =>
    element("button", { className: "plain", onclick: () => inTurn(() => open("labels", shown.row)) }, figure(shown));
  const details = ` ${guess ? `${percent(guess[1])} · ` : ""}${count(size)} items · cluster ${cluster}`;
  return element(
    "div",
    { className: guess?.[1] < 0.7 ? "card doubtful" : "card" },
    element("p", {}, element("strong", {}, guess?.[0] ?? "?"), element("span", { className: "quiet" }, details)),
    element("div", { className: "strip" }, ...members.map(member)),
  );
}

function suspectCard(suspect) {
  const andReload = (work) => inTurn(() => work().then(() => open("suspects")));
  const field = element("input", { value: suspect.instead ?? "", ariaLabel: `New label of ${suspect.name}`, required: true });
  const keep = () => send({ action: "set", book: "confirmed", row: suspect.row, label: suspect.label, was: "" });
  const onsubmit = (event) => {
    event.preventDefault();
    const label = field.value.trim();
    andReload(label === suspect.label ? keep : () => setLabel(suspect, label));
  };
  return element(
    "div",
    { className: "card" },
    figure(suspect, nameBelow(suspect)),
    element("p", {}, "Labelled ", element("strong", {}, suspect.label), ". Its neighbours:"),
    element("div", { className: "strip" }, ...suspect.neighbours.slice(0, 5).map((other) => figure(other, other.label))),
    element(
      "form",
      { onsubmit },
      field,
      element("button", { className: "primary" }, "Change"),
      element("button", { type: "button", onclick: () => andReload(keep) }, "Keep"),
    ),
  );
}

async function open(name, row) {
  view = VIEWS.includes(name) ? name : "labels";
  history.replaceState(null, "", `#${view}`);
  for (const link of document.querySelectorAll("nav a")) link.ariaCurrent = link.hash === `#${view}`;
  const asks = view === "labels" || view === "audit";
  const cards = asks ? [] : await ask(`/${view}`);
  await load(row);
  byId("question").hidden = !asks;
  byId("overview").hidden = asks;
  byId("audit-note").hidden = view !== "audit";
  byId("accept-key").hidden = view === "audit";
  if (asks) return input.focus();
  const [card, note] =
    view === "clusters"
      ? [clusterCard, "Each cluster's typical members, name and confidence. Click a member to label it."]
      : [suspectCard, cards.length ? "The other labels contradict these." : "No label is contradicted by the others."];
  byId("overview").replaceChildren(element("p", { className: "quiet" }, note), ...cards.map(card));
}

byId("answer").onsubmit = (event) => {
  event.preventDefault();
  answer(input.value);
  input.focus();
};
byId("skip").onclick = () => (skip(), input.focus());
byId("undo").onclick = undo;
input.oninput = showCompletions;
input.onkeydown = (event) => {
  if (event.isComposing) return;
  const [completion] = completions();
  const complete = () => ((input.value = completion), showCompletions());
  const keys = { ArrowDown: skip, ArrowUp: undo, Tab: completion && !event.shiftKey ? complete : undefined };
  // A key that is held down must not answer for items that nobody has seen.
  const handler = event.repeat && event.key === "Enter" ? () => {} : keys[event.key];
  if (!handler) return;
  event.preventDefault();
  if (!event.repeat) handler();
};
document.onkeydown = (event) => {
  const chosen = event.altKey && !event.ctrlKey && VIEWS[event.code.replace("Digit", "") - 1];
  if (!chosen) return;
  event.preventDefault();
  inTurn(() => open(chosen));
};
const openFromAddress = () => inTurn(() => open(location.hash.slice(1)));
window.onhashchange = openFromAddress;
window.onfocus = () => inTurn(() => state && load(item?.row, true));
openFromAddress();
