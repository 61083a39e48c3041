// Every answer so far, each open to change.

import { ask } from "../api.js";
import { button, element, fill, menu, note, pager, percent, row } from "../dom.js";
import { figure, showWhole } from "../item.js";
import { nameField } from "../naming.js";
import { act, link } from "../store.js";

/**
 * @typedef {{item: import("../api.js").Item, book: import("../api.js").Book, label: string,
 *   time: number | null, is_kept: boolean, instead: import("../api.js").Guess | null}} Answer
 */

const ORDERS = { newest: "Newest first", suspect: "Most suspect first" };

/** @param {Answer} answer */
function entry({ item, book, label, time, is_kept, instead }) {
  const isUnclear = book === "unclear";
  const change = (/** @type {string} */ name) =>
    name &&
    act({
      action: "name",
      book: isUnclear ? "labels" : book,
      items: [{ row: item.row, was: isUnclear ? (item.label ?? "") : label, label: name }],
    });
  const items = [{ row: item.row, was: label }];
  const field = nameField("Another label", change);
  const when =
    time &&
    new Date(1000 * time).toLocaleString(undefined, { dateStyle: "medium", timeStyle: "short" });
  const facts = [item.name, book === "audit" && "audit", is_kept && "kept", when]
    .filter(Boolean)
    .join(" · ");
  const shown = figure(item, { isLazy: true });
  shown.onclick = (event) => event.target instanceof HTMLImageElement && showWhole(item);
  const node = element(
    "div",
    { className: instead ? "card suspect" : "card" },
    shown,
    element(
      "div",
      {},
      element(
        "p",
        {},
        element("strong", { dir: "auto" }, isUnclear ? "cannot tell" : label),
        element("small", {}, ` ${facts}`),
      ),
      instead &&
        row(
          note(`${percent(instead[1])} likely to be wrong.`),
          button(`Change to ${instead[0]}`, () => change(instead[0]), "primary"),
          button("Keep", () => act({ action: "keep", items })),
        ),
      row(
        field.input,
        button("Save", field.save),
        button("Remove", () => act({ action: "remove", book, items })),
      ),
      field.list,
    ),
  );
  node.dataset.row = `${item.row}`;
  return { node, input: field.input };
}

/** @param {HTMLElement} root @param {Record<string, string>} query @returns {import("../store.js").View} */
export function historyView(root, { order = "newest", page = "0" }) {
  let entries = /** @type {Map<string, ReturnType<typeof entry>>} */ (new Map());
  const [paging, list] = [element("div"), element("div", { className: "list" })];

  /** What is being typed beside an answer stays as long as that answer does. */
  async function refresh() {
    const screen = await ask("history", { by_suspicion: order === "suspect", page: Number(page) });
    const [before, focused] = [entries, document.activeElement];
    const key = (/** @type {Answer} */ { book, item, label }) => `${book} ${item.row} ${label}`;
    entries = new Map(
      screen.answers.map((/** @type {Answer} */ answer) => [key(answer), entry(answer)]),
    );
    fill(
      paging,
      pager(screen, entries.size, (page) => location.assign(link("history", { order, page }))),
    );
    fill(
      list,
      ...[...entries.values()].map(({ node }) => node),
      entries.size === 0 && note("There are no answers yet."),
    );
    for (const [key, { input }] of entries) {
      input.value = before.get(key)?.input.value ?? "";
      if (before.get(key)?.input === focused) input.focus({ preventScroll: true });
    }
  }

  const orders = menu("Order", ORDERS, order, (order) =>
    location.assign(link("history", { order })),
  );
  fill(root, element("div", { className: "row spread" }, orders, paging), list);
  return { refresh };
}
