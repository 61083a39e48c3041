// Each cluster with its name and its typical members.

import { ask } from "../api.js";
import { counted, element, fill, note, percent } from "../dom.js";
import { figure } from "../item.js";
import { link } from "../store.js";

/**
 * @typedef {{cluster: number, size: number, guess: import("../api.js").Guess | null,
 *   members: import("../api.js").Item[]}} Cluster
 */

const DOUBTFUL = 0.7;

/** @param {Cluster} cluster */
function card({ cluster, size, guess, members }) {
  const whole = element("a", { href: link("review", { cluster }) }, counted(size, "item"));
  const shown = members.map((item) =>
    element("a", { href: link("label", { row: item.row }) }, figure(item, { isLazy: true })),
  );
  return element(
    "div",
    { className: guess && guess[1] < DOUBTFUL ? "card suspect" : "card" },
    element(
      "p",
      { className: "tag" },
      element("strong", { dir: "auto" }, guess?.[0] ?? "?"),
      element("small", {}, guess && `${percent(guess[1])} · `, whole),
    ),
    element("div", { className: "strip" }, ...shown),
  );
}

/** @param {HTMLElement} root @returns {import("../store.js").View} */
export function clustersView(root) {
  const grid = element("div", { className: "grid" });
  fill(
    root,
    note(
      "Each cluster's name, confidence and typical members. Click a member to label it, or the size to review them all.",
    ),
    grid,
  );
  return { refresh: async () => fill(grid, ...(await ask("clusters")).map(card)) };
}
