// Building blocks. All user text goes into text nodes, never into markup.

/** @typedef {Node | string | false | null | undefined} Child */

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag @param {Partial<HTMLElementTagNameMap[Tag]>} properties @param {Child[]} children
 */
export function element(tag, properties = {}, ...children) {
  const node = Object.assign(document.createElement(tag), properties);
  fill(node, ...children);
  return /** @type {HTMLElementTagNameMap[Tag]} */ (node);
}

/** @param {Element} node @param {Child[]} children */
export function fill(node, ...children) {
  node.replaceChildren(...children.map((child) => child || ""));
}

/** @param {string} id */
export const byId = (id) => /** @type {HTMLElement} */ (document.getElementById(id));

/**
 * The second click of a double-click, and a key that is held down, would settle the next item unseen.
 * @template {HTMLElement} Target
 * @param {Target} node @param {() => unknown} action
 */
export function onPress(node, action) {
  node.addEventListener("click", (event) => event.detail < 2 && action());
  node.addEventListener(
    "keydown",
    (event) => event.repeat && event.key === "Enter" && event.preventDefault(),
  );
  return node;
}

/** @param {Child} content @param {() => unknown} action */
export const button = (content, action, className = "") =>
  onPress(element("button", { type: "button", className }, content), action);

/** @param {Child[]} children */
export const row = (...children) => element("div", { className: "row" }, ...children);

/** @param {Child[]} children */
export const note = (...children) => element("p", { className: "quiet" }, ...children);

/** @param {[key: string, meaning: string][]} keys */
export function keyHelp(...keys) {
  const entries = keys.map(([key, meaning]) =>
    element("span", {}, element("kbd", {}, key), ` ${meaning}`),
  );
  return element("p", { className: "quiet keys" }, ...entries);
}

/**
 * @param {string} title @param {Record<string, string>} options Their texts, by their values.
 * @param {string} value @param {(value: string) => void} [onChange]
 */
export function menu(title, options, value, onChange) {
  const entries = Object.entries(options).map(([value, text]) =>
    element("option", { value }, text),
  );
  const node = element(
    "select",
    { ariaLabel: title, onchange: () => onChange?.(node.value) },
    ...entries,
  );
  node.value = value;
  return node;
}

/**
 * Shows a dialog until it is closed, and gives the value of the button that was pressed, if any.
 * @param {Child[]} content @param {[value: string, text: string][]} choices The first is the default.
 * @returns {Promise<string>}
 */
export function choose(content, choices) {
  const buttons = choices.map(([value, text], place) =>
    element("button", { value, className: place ? "" : "primary" }, text),
  );
  const dialog = element(
    "dialog",
    {},
    element("form", { method: "dialog" }, ...content, row(...buttons)),
  );
  dialog.onkeydown = (event) => {
    event.stopPropagation();
    if (event.repeat && event.key === "Enter") event.preventDefault();
  };
  document.body.append(dialog);
  dialog.showModal();
  return new Promise((resolve) => {
    dialog.onclose = () => {
      dialog.remove();
      resolve(dialog.returnValue);
    };
  });
}

/**
 * @param {import("./api.js").Paging} paging @param {number} shown
 * @param {(page: number) => void} turnTo
 */
export function pager({ total, page, first }, shown, turnTo) {
  const [back, on] = [
    button("Previous", () => turnTo(page - 1)),
    button("Next", () => turnTo(page + 1)),
  ];
  [back.disabled, on.disabled] = [page === 0, first + shown >= total];
  return row(
    back,
    note(total ? `${count(first + 1)}–${count(first + shown)} of ${count(total)}` : "none"),
    on,
  );
}

/** Only what is certain shows as 100%. @param {number} share */
export const percent = (share) => `${share < 1 ? Math.min(99, Math.round(100 * share)) : 100}%`;

/** @param {number} number */
export const count = (number) => number.toLocaleString("en");

/** @param {number} number @param {string} noun */
export const counted = (number, noun) =>
  `${count(number)} ${noun}${number === 1 ? "" : noun.endsWith("s") ? "es" : "s"}`;
