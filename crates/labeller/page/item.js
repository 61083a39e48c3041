// An item as a person looks at it: a picture, a text or a row.

import { address } from "./api.js";
import { choose, element } from "./dom.js";
import { store } from "./store.js";

/** @typedef {import("./api.js").Item} Item */

export const hasPictures = () => ["photos", "glyphs"].includes(store.state.form);

/** @param {Item} item @param {"image" | "original"} source */
const picture = (item, source) =>
  element("img", { src: address(`/${source}/${item.row}`), alt: item.name, draggable: false });

/** @param {Item} item */
function cells(item) {
  const entries = item.cells.map(([name, value]) =>
    element("div", {}, element("dt", {}, name), element("dd", { dir: "auto" }, value)),
  );
  return entries.length > 0 && element("dl", { className: "cells" }, ...entries);
}

/** @param {Item} item @param {{isLarge?: boolean, isLazy?: boolean}} options */
export function figure(item, { isLarge = false, isLazy = false } = {}) {
  const image =
    hasPictures() && picture(item, isLarge && store.state.form === "photos" ? "original" : "image");
  if (image && isLazy) image.loading = "lazy";
  const text = item.text !== null && element("blockquote", { dir: "auto" }, item.text || "(empty)");
  const shown = [image, text, (isLarge || !text) && cells(item)];
  const name = (isLarge || !shown.some(Boolean)) && element("figcaption", {}, item.name);
  return element("figure", { title: item.name }, ...shown, name);
}

/** @param {Item} item */
export function showWhole(item) {
  const whole = element("div", { className: "whole" }, figure(item, { isLarge: true }));
  return choose([whole], [["", "Close"]]);
}
