// One item at a time: the most useful one to label, or a random one to audit.

import { ask } from "../api.js";
import { button, element, fill, keyHelp, note, percent, row } from "../dom.js";
import { figure, showWhole } from "../item.js";
import { classNames, nameField } from "../naming.js";
import { act, link, retrace, store } from "../store.js";

/**
 * @typedef {import("../api.js").Item} Item
 * @typedef {{item: Item | null, offers?: import("../api.js").Guess[], neighbours?: Item[]}} Question
 */

/** Where names begin with digits, those keys must type. */
const areDigitsFree = () => !classNames().some((name) => /^\d/.test(name));

/**
 * @param {HTMLElement} root @param {"labels" | "audit"} book @param {Record<string, string>} query
 * @returns {import("../store.js").View}
 */
export function questionView(root, book, query) {
  const isAudit = book === "audit";
  let question = /** @type {Question} */ ({ item: null });
  let wanted = query.row ? Number(query.row) : undefined;
  let lastLoad = 0;
  const [shown, offered, around] = ["item", "offers", "neighbours"].map((id) =>
    element("div", { id }),
  );
  const field = nameField("Type a label", (name) => (name ? answer(name, false) : acceptGuess()));

  /** @param {Question} next */
  function draw(next) {
    const { item, offers = [], neighbours = [] } = next;
    if (item?.row !== question.item?.row || !item) {
      fill(shown, item ? figure(item, { isLarge: true }) : note("No item is left to ask for."));
      shown.dataset.row = `${item?.row ?? ""}`;
    }
    question = next;
    const offer = (
      /** @type {import("../api.js").Guess} */ [name, chance],
      /** @type {number} */ place,
    ) => {
      const node = button(null, () => answer(name, true));
      fill(
        node,
        areDigitsFree() && element("kbd", {}, `${place + 1}`),
        element("strong", { dir: "auto" }, name),
        element("small", {}, percent(chance)),
      );
      return node;
    };
    fill(
      offered,
      item?.label && note("Labelled ", element("strong", {}, item.label)),
      row(...offers.map(offer)),
    );
    offered.classList.toggle("guessing", !item?.label);
    const near = (/** @type {Item} */ other) =>
      element("div", {}, figure(other), element("small", {}, other.label));
    const more =
      item && element("a", { href: link("review", { like: item.row }) }, "review more like it");
    fill(
      around,
      ...(neighbours.length
        ? [
            note("Its nearest neighbours · ", more),
            element("div", { className: "strip" }, ...neighbours.map(near)),
          ]
        : []),
    );
  }

  /** @param {number} [row] Without one, the server picks the next item. */
  async function load(row) {
    const own = ++lastLoad;
    const next = await ask("question", { tab: store.tab, is_audit: isAudit, row });
    if (own !== lastLoad) return;
    draw(next);
    if (!document.querySelector("dialog")) field.input.focus({ preventScroll: true });
  }

  /** The item is settled, so it goes at once, even if no next one comes. */
  async function goOn() {
    [question, wanted] = [{ item: null }, undefined];
    if (root.isConnected)
      history.replaceState(history.state, "", link(isAudit ? "audit" : "label"));
    await load().catch((error) => {
      fill(shown);
      fill(offered);
      throw error;
    });
  }

  /** @param {string} action @param {object} more @param {() => void} tidy */
  function settle(action, more, tidy) {
    const { item } = question;
    if (!item) return;
    return act(
      { action, book, row: item.row, items: [{ row: item.row, was: item.label ?? "", ...more }] },
      () => {
        tidy();
        return goOn();
      },
    );
  }

  /** @param {string} label @param {boolean} isOffered */
  const answer = (label, isOffered) =>
    settle("name", { label, is_offered: isOffered }, isOffered ? field.clear : field.clearSaved);
  const skip = () => settle("skip", {}, field.clear);
  const cannotTell = () => settle("unclear", {}, field.clear);

  function acceptGuess() {
    const label = question.item?.label ?? question.offers?.[0]?.[0];
    if (label) return answer(label, true);
  }

  /** The item stays, unless somebody else has settled it. */
  async function refresh() {
    const before = question.item;
    await load(before?.row ?? wanted);
    const now = question.item;
    if (
      before &&
      now &&
      wanted === undefined &&
      (now.label !== before.label || now.is_unclear !== before.is_unclear)
    ) {
      field.clear();
      await goOn();
    }
  }

  /** @param {import("../api.js").Outcome} outcome */
  async function onUndo(outcome) {
    if (outcome.row === null || outcome.is_audit !== isAudit) return refresh();
    field.clear();
    await load(outcome.row);
  }

  /** @param {KeyboardEvent} event */
  function onKey(event) {
    if (event.ctrlKey || event.metaKey || event.altKey) return false;
    const offer = areDigitsFree() && question.offers?.[Number(event.key) - 1];
    const { item } = question;
    /** @type {Record<string, unknown>} */
    const whenEmpty = {
      "?": cannotTell,
      " ": item && event.target === field.input && (() => showWhole(item)),
      [offer ? event.key : ""]: offer && (() => answer(offer[0], true)),
    };
    const keys = {
      ...(field.input.value ? {} : whenEmpty),
      ArrowDown: skip,
      ArrowUp: () => retrace("undo"),
    };
    const handler = /** @type {Record<string, unknown>} */ (keys)[event.key];
    if (typeof handler !== "function") return false;
    if (!event.repeat) handler();
    return true;
  }

  shown.onclick = (event) =>
    event.target instanceof HTMLImageElement && question.item && showWhole(question.item);
  fill(
    root,
    isAudit && note("Random items, with no guess. These answers only measure the accuracy."),
    shown,
    offered,
    row(
      field.input,
      button("Save", field.save, "primary"),
      button("Cannot tell", cannotTell),
      button("Skip", skip),
    ),
    field.list,
    keyHelp(
      ["Enter", isAudit ? "save" : "save, or accept the first guess"],
      ["Tab", "complete"],
      ["?", "cannot tell"],
      ["Space", "full size"],
      ["↓", "skip"],
      ["↑", "undo"],
    ),
    around,
  );
  field.input.focus();
  return { refresh, onUndo, onKey };
}
