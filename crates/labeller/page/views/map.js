// The items in two dimensions. A lasso opens those within it in Review.

import { ask } from "../api.js";
import { count, element, fill, menu, note, percent, row } from "../dom.js";
import { figure } from "../item.js";
import { classNames } from "../naming.js";
import { link, store } from "../store.js";

/**
 * @typedef {{x: number, y: number}} Place From 0 to 1.
 * @typedef {Place & {row: number, class: string | null, confidence: number | null, is_labelled: boolean}} Point
 */

const COLOURINGS = { class: "Colour by class", doubt: "Colour by doubt" };
const MARGIN = 12;
const HOVER_PIXELS = 12;
const LASSO_CORNERS = 40;
const LEGEND_CLASSES = 30;

/** The golden angle keeps any few classes far apart in hue. @param {number} place */
const classColour = (place) =>
  `oklch(${0.58 + 0.08 * (place % 3)} 0.16 ${(250 + 137.5 * place) % 360})`;
/** @param {number} doubt */
const doubtColour = (doubt) =>
  `oklch(0.65 ${0.22 * Math.sqrt(doubt)} 35 / ${0.3 + 0.7 * Math.sqrt(doubt)})`;

/** @param {string} name @param {string} colour */
function swatch(name, colour) {
  const dot = element("span", {}, "● ");
  dot.style.color = colour;
  return element("small", {}, dot, name);
}

/** @param {HTMLElement} root @param {Record<string, string>} query @returns {import("../store.js").View} */
export function mapView(root, { colour = "class" }) {
  let points = /** @type {Point[]} */ ([]);
  let lasso = /** @type {Place[]} */ ([]);
  let hovered = /** @type {Point | undefined} */ (undefined);
  const canvas = element("canvas", { role: "img", ariaLabel: "Map of the items" });
  const [preview, legend, about] = [
    element("div", { className: "card preview", hidden: true }),
    row(),
    note("Laying out the items…"),
  ];

  const size = () => [canvas.clientWidth - 2 * MARGIN, canvas.clientHeight - 2 * MARGIN];
  /** @param {Place} place @returns {[number, number]} */
  const pixels = ({ x, y }) => [MARGIN + x * size()[0], MARGIN + y * size()[1]];

  function draw() {
    [canvas.width, canvas.height] = [
      canvas.clientWidth * devicePixelRatio,
      canvas.clientHeight * devicePixelRatio,
    ];
    const pen = /** @type {CanvasRenderingContext2D} */ (canvas.getContext("2d"));
    const colours = new Map(classNames().map((name, place) => [name, classColour(place)]));
    pen.scale(devicePixelRatio, devicePixelRatio);
    pen.strokeStyle = getComputedStyle(canvas).color;
    for (const point of points) {
      pen.fillStyle =
        colour === "doubt"
          ? doubtColour(1 - (point.confidence ?? 0))
          : (colours.get(point.class ?? "") ?? "gray");
      pen.beginPath();
      pen.arc(...pixels(point), point.is_labelled ? 4 : 2.5, 0, 2 * Math.PI);
      pen.fill();
      if (point.is_labelled) pen.stroke();
    }
    pen.beginPath();
    for (const corner of lasso) pen.lineTo(...pixels(corner));
    pen.closePath();
    pen.stroke();
    const ends = [swatch("sure", doubtColour(0)), swatch("doubtful", doubtColour(1))];
    fill(
      legend,
      ...(colour === "doubt"
        ? ends
        : colours.size > LEGEND_CLASSES
          ? []
          : [...colours].map((entry) => swatch(...entry))),
    );
  }

  /** @param {PointerEvent} event */
  async function hover({ offsetX, offsetY }) {
    const [width, height] = size();
    const distance = (/** @type {Point} */ { x, y }) =>
      Math.hypot(MARGIN + x * width - offsetX, MARGIN + y * height - offsetY);
    const [nearest] = points
      .filter((point) => distance(point) < HOVER_PIXELS)
      .sort((a, b) => distance(a) - distance(b));
    if (nearest === hovered) return;
    [hovered, preview.hidden] = [nearest, true];
    // The message on top tells of a server that has gone.
    const reply = nearest && (await ask("review", { rows: [nearest.row] }).catch(() => undefined));
    if (!reply || nearest !== hovered) return;
    const sureness = nearest.is_labelled
      ? "✓"
      : nearest.confidence !== null && percent(nearest.confidence);
    fill(
      preview,
      figure(reply.items[0]),
      element(
        "p",
        { className: "tag" },
        element("strong", {}, nearest.class),
        element("small", {}, sureness),
      ),
    );
    const shift = (/** @type {number} */ share) => (share < 0.5 ? "12px" : "calc(-100% - 12px)");
    const [left, top] = pixels(nearest);
    Object.assign(preview.style, {
      left: `${left}px`,
      top: `${top}px`,
      translate: `${shift(nearest.x)} ${shift(nearest.y)}`,
    });
    preview.hidden = false;
  }

  /** @param {PointerEvent} event */
  function extendLasso({ offsetX, offsetY }) {
    lasso.push({ x: (offsetX - MARGIN) / size()[0], y: (offsetY - MARGIN) / size()[1] });
    draw();
  }

  /** A click without a drag opens the items like the one under it. */
  function closeLasso() {
    const corners = lasso.filter(
      (_, place) => place % Math.ceil(lasso.length / LASSO_CORNERS) === 0,
    );
    const thousandths = (/** @type {number} */ share) => Math.round(1000 * Math.max(0, share));
    lasso = [];
    draw();
    if (corners.length > 2)
      location.assign(
        link("review", {
          lasso: corners.map(({ x, y }) => `${thousandths(x)}-${thousandths(y)}`).join("_"),
        }),
      );
    else if (hovered) location.assign(link("review", { like: hovered.row }));
  }

  async function refresh() {
    points = await ask("map");
    const sample =
      points.length < store.state.items
        ? `${count(points.length)} of ${count(store.state.items)} items. `
        : "";
    about.textContent = `${sample}Labelled ones have a ring. Draw around some to review them.`;
    draw();
  }

  canvas.onpointerdown = (event) => {
    canvas.setPointerCapture(event.pointerId);
    extendLasso(event);
  };
  canvas.onpointermove = (event) => (lasso.length > 0 ? extendLasso(event) : hover(event));
  canvas.onpointerup = closeLasso;
  canvas.onpointerleave = () => {
    [hovered, preview.hidden] = [undefined, true];
  };
  new ResizeObserver(draw).observe(canvas);
  const colourings = menu("Colour", COLOURINGS, colour, (colour) =>
    location.replace(link("map", { colour })),
  );
  fill(
    root,
    row(colourings, about),
    element("div", { className: "plane" }, canvas, preview),
    legend,
  );
  return { refresh };
}
