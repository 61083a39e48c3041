// All around the view: the figures, the classes, the messages, and undo and export.

import { send } from "./api.js";
import {
  button,
  byId,
  choose,
  count,
  counted,
  element,
  fill,
  menu,
  note,
  onPress,
  percent,
} from "./dom.js";
import { classNames, settle } from "./naming.js";
import { act, exclusively, link, retrace, store } from "./store.js";

/** With so many labels a class, a screen of guesses is worth more than another question. */
const LABELS_BEFORE_REVIEW = 4;
const GOOD_ENOUGH = 0.985;
const ENOUGH_AUDITED = 100;

/** A button that is built anew between press and release loses its click. */
const drawn = new Map();

/** @param {string} id @param {unknown} key @param {() => import("./dom.js").Child[]} build */
function redraw(id, key, build) {
  if (drawn.get(id) !== JSON.stringify(key)) fill(byId(id), ...build());
  drawn.set(id, JSON.stringify(key));
}

/** @returns {[text: string, address: string]} */
function advice() {
  const { labels, classes, rough, suspects, audit } = store.state;
  const isEarly = labels < Math.max(20, LABELS_BEFORE_REVIEW * classes.length);
  if (labels === 0) return ["Name the first items", link("label")];
  if (rough?.lacks_classes) return ["Label on: some classes seem to be missing", link("label")];
  if (rough && isEarly) return ["Label on: each answer still teaches much", link("label")];
  if (rough && rough.accuracy < GOOD_ENOUGH && suspects < labels / 5)
    return ["Review the least sure items", link("review")];
  if (suspects > 0)
    return [`Check ${counted(suspects, "suspect label")}`, link("history", { order: "suspect" })];
  if (rough && (audit?.items ?? 0) < ENOUGH_AUDITED)
    return ["Audit random items to measure the accuracy", link("audit")];
  return ["Export the data set", ""];
}

/** @param {import("./api.js").Estimate} estimate */
const withRange = ({ accuracy, low, high }) => [
  percent(accuracy),
  element("small", {}, ` (${parseInt(percent(low), 10)}–${percent(high)})`),
];

/** @param {string} from */
async function rename(from) {
  const input = element("input", {
    value: from,
    ariaLabel: "New name",
    maxLength: 200,
    onfocus: () => input.select(),
  });
  if (
    !(await choose(
      [element("p", {}, `Rename the class “${from}” to`), input],
      [
        ["yes", "Rename"],
        ["", "Cancel"],
      ],
    ))
  )
    return;
  const to = await settle(input.value, from);
  if (!to || to === from) return;
  const merge = () =>
    choose(
      [element("p", {}, `Merge “${from}” into “${to}”?`)],
      [
        ["yes", "Merge"],
        ["", "Cancel"],
      ],
    );
  if (!classNames().includes(to) || (await merge())) await act({ action: "rename", from, to });
}

/** @param {import("./api.js").ClassCounts} counts */
function classRow({ name, labels, items }) {
  const renames = Object.assign(
    button("✎", () => rename(name), "plain"),
    { ariaLabel: `Rename ${name}`, title: "Rename or merge" },
  );
  const cells = [
    element("a", { href: link("review", { class: name }), dir: "auto" }, name),
    count(labels),
    count(items),
    renames,
  ];
  return element("tr", {}, ...cells.map((cell) => element("td", {}, cell)));
}

/** @param {Response} response @param {string} name */
async function download(response, name) {
  const href = URL.createObjectURL(await response.blob());
  element("a", { href, download: name }).click();
  URL.revokeObjectURL(href);
  store.status = `Downloaded ${name}`;
}

async function exportData() {
  const formats = { csv: "CSV", xlsx: "Excel", parquet: "Parquet" };
  const hasFiles = !["table", "vectors"].includes(store.state.form);
  const to = menu(
    "Export to",
    hasFiles ? { ...formats, folders: "A folder for each class" } : formats,
    store.state.form === "photos" ? "folders" : "csv",
  );
  const least = menu(
    "Items",
    { 0: "All items", 0.5: "Over 50% confidence", 0.9: "Over 90% confidence" },
    "0",
  );
  const help = note(
    "A table has your own rows, and then the predictions. Folders go into the project's folder.",
  );
  const choice = await choose(
    [to, least, help],
    [
      ["export", "Export"],
      ["labels", "Labels only"],
      ["predictions", "Predictions only"],
      ["", "Cancel"],
    ],
  );
  if (!choice) return;
  await exclusively(async () => {
    store.refusal = "";
    if (choice !== "export") return download(await send(`/${choice}.csv`), `${choice}.csv`);
    const response = await send("/api/export", {
      to: to.value,
      min_confidence: Number(least.value),
    });
    if (to.value === "folders") store.status = (await response.json()).title;
    else await download(response, `export.${to.value}`);
  });
}

function drawMessages() {
  const { lost, file, is_file_gone } = store.state;
  byId("error").textContent = store.outage || store.refusal;
  byId("error").hidden = !(store.outage || store.refusal);
  byId("status").textContent = byId("status").title = store.status;
  byId("lost").hidden = !(lost || is_file_gone);
  redraw("lost", [lost, is_file_gone], () => [
    is_file_gone
      ? `${file} is gone. Move it back, or go on without it. `
      : `${file} or a file beside it was changed from outside. `,
    lost > 0 && `${counted(lost, "answer")} from this page went missing. `,
    lost > 0 && button("Restore", () => act({ action: "restore" })),
    lost > 0 && button("Leave as it is", () => act({ action: "accept" })),
  ]);
}

export function drawPanel() {
  document.body.ariaBusy = `${store.isBusy}`;
  drawMessages();
  if (!store.state.project) return;
  const { labels, items, classes, confident, rough, audit, undo, redo, form } = store.state;
  document.body.dataset.form = form;
  Object.assign(byId("undo"), { disabled: !undo, title: undo ? `Undo: ${undo} (Ctrl+Z)` : "" });
  Object.assign(byId("redo"), {
    disabled: !redo,
    title: redo ? `Redo: ${redo} (Ctrl+Shift+Z)` : "",
  });
  Object.assign(byId("export"), { disabled: labels === 0 });
  const [text, href] = advice();
  redraw("advice", text, () => [
    "Next: ",
    href ? element("a", { href }, text) : button(text, exportData, "plain"),
  ]);
  byId("rough-title").textContent = `rough accuracy on the other ${count(items - labels)}`;
  fill(byId("rough"), ...(rough ? withRange(rough) : ["–"]));
  Object.assign(byId("rough-bar"), { value: rough?.accuracy ?? 0 });
  byId("estimate-title").textContent = audit
    ? `accuracy by ${count(audit.items)} audited (95% interval)`
    : "measured accuracy";
  fill(byId("estimate"), ...(audit ? withRange(audit) : [element("small", {}, "no audit yet")]));
  byId("label-count").textContent = count(labels);
  byId("confident").textContent = percent(confident / items);
  redraw("classes", classes, () => classes.map(classRow));
}

onPress(byId("undo"), () => retrace("undo"));
onPress(byId("redo"), () => retrace("redo"));
onPress(byId("export"), exportData);
