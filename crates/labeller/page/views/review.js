// A screen of items with their guesses: correct the wrong ones, and confirm the rest.

import { ask } from "../api.js";
import {
  button,
  counted,
  element,
  fill,
  keyHelp,
  menu,
  note,
  pager,
  percent,
  row,
} from "../dom.js";
import { figure, hasPictures, showWhole } from "../item.js";
import { classNames, nameField } from "../naming.js";
import { act, link, store } from "../store.js";

/**
 * @typedef {import("../api.js").Item} Item
 * @typedef {{item: Item, node: HTMLElement, tag: HTMLElement, wasInView: boolean}} Card
 */

const SHOWN = {
  open: "Without a label",
  labelled: "Labelled",
  unclear: "Cannot tell",
  all: "All items",
};

/** @param {Record<string, string>} query */
function request({ cluster, like, lasso, page, ...rest }) {
  const number = (/** @type {string | undefined} */ text) => (text ? Number(text) : undefined);
  const corners = lasso
    ?.split("_")
    .map((corner) => corner.split("-").map((place) => Number(place) / 1000));
  return {
    ...rest,
    cluster: number(cluster),
    like: number(like),
    page: number(page),
    lasso: corners,
  };
}

/** @param {Record<string, string>} query */
function filters(query) {
  const go = (/** @type {Record<string, string>} */ changes) => {
    location.hash = link("review", { ...query, page: "", ...changes });
  };
  const search = element("input", {
    type: "search",
    ariaLabel: "Search",
    placeholder: "Search",
    value: query.search ?? "",
  });
  search.onkeydown = (event) => void (event.key === "Enter" && go({ search: search.value }));
  const classes = Object.fromEntries([
    ["", "All classes"],
    ...classNames().map((name) => [name, name]),
  ]);
  const scope =
    (query.cluster && `Cluster ${query.cluster}`) ||
    (query.like && "Most alike first") ||
    (query.lasso && "From the map");
  return row(
    menu("Class", classes, query.class ?? "", (name) => go({ class: name })),
    menu("Show", SHOWN, query.show ?? "open", (show) => go({ show })),
    search,
    scope && button(`${scope} ✕`, () => go({ cluster: "", like: "", lasso: "" })),
  );
}

/** @param {Card} card */
function drawTag({ item, node, tag }) {
  const [name, chance] = item.guess ?? [];
  const text = item.label ?? (item.is_unclear ? "cannot tell" : (name ?? "–"));
  const isSettled = item.label !== null || item.is_unclear;
  fill(
    tag,
    element("strong", { dir: "auto" }, text),
    element("small", {}, isSettled ? "✓" : chance !== undefined && percent(chance)),
  );
  node.classList.toggle("settled", isSettled);
}

/** A picture that failed to load has not been seen either. @param {Card} card */
const wasSeen = ({ node, wasInView }) => wasInView && node.querySelector("img")?.naturalWidth !== 0;

/** @param {HTMLElement} root @param {Record<string, string>} query @returns {import("../store.js").View} */
export function reviewView(root, query) {
  let cards = /** @type {Card[]} */ ([]);
  let cursor = 0;
  const selected = /** @type {Set<Card>} */ (new Set());
  const [top, paging] = [element("div"), element("div")];
  const grid = element("div", {
    className: hasPictures() ? "grid" : "list",
    role: "listbox",
    ariaMultiSelectable: "true",
    ariaLabel: "Items",
    tabIndex: 0,
  });
  const field = nameField("Name the selection", (name) => name && answer("name", { label: name }));
  const confirms = button("Confirm", confirm, "primary");
  // The bars at the top and the bottom hide what lies under them.
  const watcher = new IntersectionObserver(
    (entries) => {
      for (const card of cards)
        card.wasInView ||= entries.some(
          (entry) => entry.target === card.tag && entry.isIntersecting,
        );
      drawSelection();
    },
    { rootMargin: "-50px 0px -70px" },
  );

  const guessed = () => cards.filter(({ item }) => item.guess && !item.is_unclear);
  const targets = () => (selected.size > 0 ? [...selected] : cards.slice(cursor, cursor + 1));

  function drawSelection() {
    for (const [place, card] of cards.entries()) {
      card.node.ariaSelected = `${selected.has(card)}`;
      card.node.classList.toggle("cursor", place === cursor);
    }
    const [all, seen] = [guessed().length, guessed().filter(wasSeen).length];
    confirms.textContent =
      seen < all
        ? `Confirm the ${seen} seen of ${all}`
        : all
          ? `Confirm ${counted(all, "guess")}`
          : "Next screen";
    field.input.placeholder = selected.size > 1 ? `Name ${selected.size} items` : "Name this item";
  }

  /** @param {number} place @param {boolean} isRange */
  function moveTo(place, isRange) {
    const to = Math.max(0, Math.min(cards.length - 1, place));
    if (isRange)
      for (const card of cards.slice(Math.min(cursor, to), Math.max(cursor, to) + 1))
        selected.add(card);
    cursor = to;
    cards[cursor]?.node.scrollIntoView({ block: "nearest" });
    drawSelection();
  }

  function toggle() {
    if (cards[cursor] && !selected.delete(cards[cursor])) selected.add(cards[cursor]);
    drawSelection();
  }

  /** @param {Item} item @param {number} place @returns {Card} */
  function newCard(item, place) {
    const tag = element("p", { className: "tag" });
    const node = element("div", { className: "card", role: "option" }, figure(item), tag);
    node.dataset.row = `${item.row}`;
    node.onmousedown = (event) => void (event.shiftKey && event.preventDefault());
    node.onclick = (event) => {
      moveTo(place, event.shiftKey);
      if (!event.shiftKey) toggle();
      grid.focus({ preventScroll: true });
    };
    node.ondblclick = () => showWhole(item);
    node.querySelector("img")?.addEventListener("load", drawSelection);
    return { item, node, tag, wasInView: false };
  }

  async function load() {
    const screen = await ask("review", request(query));
    [cards, cursor] = [screen.items.map(newCard), 0];
    selected.clear();
    watcher.disconnect();
    fill(top, filters(query));
    fill(grid, ...cards.map(({ node }) => node), cards.length === 0 && note("No item fits."));
    fill(
      paging,
      pager(screen, cards.length, (page) => location.assign(link("review", { ...query, page }))),
    );
    for (const card of cards) {
      drawTag(card);
      watcher.observe(card.tag);
    }
    drawSelection();
    if (root.isConnected) scrollTo({ top: 0 });
    grid.focus({ preventScroll: true });
  }

  /** A guess that was shown stays while its class does, so that what is confirmed is what was read. */
  async function refresh() {
    if (cards.length === 0) return load();
    const own = cards;
    const { items } = await ask("review", { rows: own.map(({ item }) => item.row) });
    for (const [place, card] of own.entries()) {
      const { guess } = card.item;
      card.item = items[place];
      if (card.item.guess && guess && classNames().includes(guess[0])) card.item.guess = guess;
      drawTag(card);
    }
    if (!top.contains(document.activeElement)) fill(top, filters(query));
    drawSelection();
  }

  /** @param {string} action @param {object} more */
  function answer(action, more = {}) {
    const items = targets().map(({ item }) => ({ row: item.row, was: item.label ?? "", ...more }));
    return act({ action, book: "labels", items }, () => {
      field.clear();
      selected.clear();
      grid.focus({ preventScroll: true });
      return refresh();
    });
  }

  function confirm() {
    const [all, seen] = [guessed(), guessed().filter(wasSeen)];
    const unseen = all.find((card) => !seen.includes(card));
    const showRest = async () => {
      await refresh();
      unseen?.node.scrollIntoView({ block: "start" });
    };
    if (seen.length === 0) return unseen ? showRest() : load();
    const items = seen.map(({ item }) => ({
      row: item.row,
      label: item.guess?.[0],
      is_offered: true,
    }));
    return act({ action: "name", book: "labels", items }, unseen ? showRest : load);
  }

  /** @param {KeyboardEvent} event */
  function onKey(event) {
    const isCommand = event.ctrlKey || event.metaKey;
    if (isCommand && event.key === "Enter") {
      if (!event.repeat && !field.input.value) confirm();
      return true;
    }
    if (event.key === "Escape") {
      if (event.target !== field.input) selected.clear();
      field.clear();
      grid.focus({ preventScroll: true });
      drawSelection();
    }
    if (event.target !== grid && event.target !== document.body) return false;
    const across = cards.filter(({ node }) => node.offsetTop === cards[0].node.offsetTop).length;
    const step = { ArrowLeft: -1, ArrowRight: 1, ArrowUp: -across, ArrowDown: across }[event.key];
    if (step && !event.altKey) moveTo(cursor + step, event.shiftKey);
    else if (isCommand && event.key === "a") {
      for (const card of cards.filter(wasSeen)) selected.add(card);
      drawSelection();
    } else if (isCommand || event.altKey || event.repeat) return false;
    else if (event.key === " ") toggle();
    else if (event.key === "Enter" && cards[cursor]) showWhole(cards[cursor].item);
    else if (event.key === "?") answer("unclear");
    else {
      // The letter goes on into the field.
      if ([...event.key].length === 1) field.input.focus({ preventScroll: true });
      return false;
    }
    return true;
  }

  const alike = () =>
    cards[cursor] && location.assign(link("review", { like: cards[cursor].item.row }));
  const actions = row(
    field.input,
    button("Save", field.save),
    button("Cannot tell", () => answer("unclear")),
    button("More like it", alike),
    confirms,
  );
  fill(
    root,
    element("div", { className: "row spread" }, top, paging),
    grid,
    keyHelp(
      ["←↑↓→", "move"],
      ["Space", "select"],
      ["a–z", "name"],
      ["?", "cannot tell"],
      ["Enter", "full size"],
      ["Ctrl+A", "select all"],
      ["Ctrl+Enter", "confirm"],
    ),
    element("div", { className: "actions" }, field.list, actions),
  );
  return { refresh, onKey };
}
