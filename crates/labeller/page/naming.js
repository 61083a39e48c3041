// Typing a class's name: completions, and a question before a class is spelt in a second way.

import { button, choose, element, fill } from "./dom.js";
import { store } from "./store.js";

const COMPLETIONS = 8;

export const classNames = () => store.state.classes.map(({ name }) => name);

/** The same for names that differ only in case, spaces and such marks. @param {string} name */
const folded = (name) =>
  name
    .normalize("NFKC")
    .toLowerCase()
    .replace(/(?<=\p{L})[\s_.-]+|[\s_]+/gu, "");

/**
 * The name to save for what was typed, or nothing if the user thinks again.
 * @param {string} typed @param {string} [renamed] A class that does not count.
 */
export async function settle(typed, renamed) {
  const [name, names] = [typed.trim().normalize("NFC"), classNames()];
  const twin = names.find((other) => other !== renamed && folded(other) === folded(name));
  if (!name || names.includes(name) || twin === undefined) return name;
  const question = element("p", {}, `There is a class “${twin}”. Is “${name}” the same?`);
  return choose(
    [question],
    [
      [twin, `Use “${twin}”`],
      [name, `Add “${name}” beside it`],
      ["", "Cancel"],
    ],
  );
}

/** Those that begin with it come first. @param {string} typed */
function completions(typed) {
  const start = folded(typed);
  const fits = classNames().filter(
    (name) => start && name !== typed.trim() && folded(name).includes(start),
  );
  const rank = (/** @type {string} */ name) => Number(!folded(name).startsWith(start));
  return fits.sort((a, b) => rank(a) - rank(b)).slice(0, COMPLETIONS);
}

/**
 * A field for a label. Enter and `save` hand over its text as a settled name, or "" if it is empty.
 * @param {string} title @param {(name: string) => unknown} onName
 */
export function nameField(title, onName) {
  const input = element("input", {
    ariaLabel: title,
    placeholder: title,
    autocomplete: "off",
    autocapitalize: "off",
    spellcheck: false,
    maxLength: 200,
  });
  const list = element("div", { className: "row completions" });
  /** What Tab goes through, and where it is. */
  let [offered, place] = [/** @type {string[]} */ ([]), -1];
  let handedOver = "";

  function offer() {
    [offered, place] = [completions(input.value), -1];
    const pick = (/** @type {string} */ name) => {
      [input.value, handedOver] = [name, name];
      input.focus();
      return onName(name);
    };
    fill(
      list,
      ...offered.map((name) =>
        Object.assign(
          button(name, () => pick(name)),
          { tabIndex: -1 },
        ),
      ),
    );
  }

  async function save() {
    if (store.isBusy) return;
    handedOver = input.value;
    const name = await settle(input.value);
    if (name || !input.value) await onName(name);
    else if (!input.value.trim()) input.value = "";
  }

  input.oninput = offer;
  input.onkeydown = (event) => {
    if (event.isComposing || event.ctrlKey || event.metaKey) return;
    if (event.key === "Enter") {
      event.preventDefault();
      if (!event.repeat) save();
    } else if (event.key === "Tab" && !event.shiftKey && offered.length > 0) {
      event.preventDefault();
      place = (place + 1) % offered.length;
      input.value = offered[place];
    }
  };

  /** Once it is saved. What was typed while that took stays. */
  function clearSaved() {
    if (input.value.startsWith(handedOver)) input.value = input.value.slice(handedOver.length);
    handedOver = "";
    offer();
  }

  function clear() {
    input.value = "";
    offer();
  }

  return { input, list, save, clearSaved, clear };
}
