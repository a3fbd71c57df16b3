// What every page has around its views: the picker, the theme and the list of keys.

import { Address, selectedInAddress } from "page/common/address.js";
import { button, el, onKeys, picker } from "page/common/dom.js";
import { SharedSelection } from "page/common/selection.js";
import { hintBox } from "page/common/terms.js";

/** @import { Index } from "page/common/data.js" */
/** @import { Selected } from "page/common/selection.js" */
/** @import { Timeline } from "page/timeline/timeline.js" */
/** @typedef {{node: HTMLElement, timelines: Timeline[], keys: Record<string, () => void>}} View */
/** @typedef {(selected: Selected) => void} GoTo Opens the entry that `selected` names. */

/**
 * One launch of the picker, or its comparison.
 * @typedef {object} PickerEntry
 * @property {string} label
 * @property {number} row Its kernel's position in `Index.picker`.
 * @property {boolean} isHeld Whether the page has its views.
 * @property {"dispatch" | "kernel"} part What the address bar calls it, with `position`.
 * @property {number} position
 * @property {(selection: SharedSelection, goTo: GoTo) => Promise<View>} view
 */

const KEYS = [
  ["W S", "Zoom in and out. So do the wheel, and dragging along the ruler or with Shift."],
  ["A D", "Pan. So does dragging."],
  ["0", "Show the whole dispatch"],
  [
    "F",
    "Zoom to the selection: to the wave or execution, or to a typical execution of the instruction",
  ],
  ["← →", "On the timeline: the previous and the next instruction of the wave"],
  ["↑ ↓", "The track or the row above and below. Enter folds the shader engine that they reach."],
  [
    "N",
    "A typical execution of the selected instruction, and then the next; with Shift, the previous",
  ],
  ["R", "Waves by SIMD, waves by workgroup, or all CUs"],
  ["P", "Draw the critical path"],
  ["H", "The next costliest instruction, or the next change; with Shift, back"],
  ["C", "Show only the next class of cycles; with Shift, the previous. So does the legend."],
  ["E", "Unfold or fold all shader engines"],
  ["/", "Filter the instructions"],
  ["[ ]", "The previous and the next dispatch or comparison"],
  ["T", "Light or dark"],
  ["Esc", "Select nothing"],
];

function keysDialog() {
  const rows = KEYS.flatMap(([keys, what]) => [
    el("dt", {}, ...keys.split(" ").map((key) => el("kbd", {}, key))),
    el("dd", {}, what),
  ]);
  const dialog = el(
    "dialog",
    { "aria-label": "Keys" },
    el("h2", {}, "Keys"),
    el("dl", {}, ...rows),
    el("button", {}, "Close"),
  );
  dialog.addEventListener("click", () => dialog.close());
  dialog.addEventListener("keydown", (event) => event.stopPropagation());
  return dialog;
}

export class Frame {
  #main = el("main");
  #dialog = keysDialog();
  #isDark = matchMedia("(prefers-color-scheme: dark)");
  /** @type {View | null} */
  #view = null;
  #selection = new SharedSelection();
  #address = new Address();
  /** @type {Map<number, Selected>} By position in the picker, how each entry was left. */
  #left = new Map();
  #current = -1;
  #entries;
  #rows;
  #picker;
  /** @type {number[]} The entries of the row that the picker shows. */
  #launches = [];
  #launchPicker = picker("Launch", [], (at) => this.#revisit(this.#launches[at]));

  /**
   * @param {Index} index
   * @param {PickerEntry[]} entries
   */
  constructor(index, entries) {
    this.#entries = entries;
    this.#rows = index.picker;
    const labels = index.picker.map(({ label }) => label);
    this.#picker = picker("Kernel", labels, (row) => this.#revisit(this.#typicalOf(row)));
    const header = el(
      "header",
      {},
      el("b", { title: index.generator }, "sqtt"),
      el("h1", {}, index.title),
      this.#picker,
      this.#launchPicker,
      el("span", "extent"),
      button("Theme", { title: "Light or dark (T)" }, () => this.#toggleTheme()),
      button("Keys", { title: "?" }, () => this.#dialog.showModal()),
    );
    document.title = `${index.title} - sqtt`;
    document.getElementById("page")?.replaceChildren(header, this.#main, this.#dialog, hintBox());
    this.#isDark.addEventListener("change", () => this.#repaint());
    addEventListener("popstate", () => this.#followAddress());
    onKeys(document.body, () => this.#keys());
    this.#followAddress();
  }

  #keys() {
    const { length } = this.#entries;
    const step = (/** @type {number} */ by) => () => {
      let at = this.#current;
      do at = (at + by + length) % length;
      while (!this.#entries[at].isHeld);
      this.#revisit(at);
    };
    return {
      ...this.#view?.keys,
      "[": step(-1),
      "]": step(1),
      t: () => this.#toggleTheme(),
      "?": () => this.#dialog.showModal(),
      Escape: () => this.#selection.clear(),
    };
  }

  /**
   * The position in the picker of the entry that a selection is about.
   * @param {Selected} selected
   */
  #entryOf(selected) {
    const at = this.#entries.findIndex(({ part, position }) => selected[part]?.[0] === position);
    return at < 0 ? this.#typicalOf(0) : at;
  }

  /** @param {number} row */
  #typicalOf(row) {
    const { typical } = this.#rows[row];
    return this.#entries.findIndex((entry) => entry.row === row && entry.position === typical);
  }

  /** @param {number} at In the picker. */
  #showInPicker(at) {
    const { row } = this.#entries[at];
    if (!this.#launches.includes(at)) {
      this.#launches = [...this.#entries.keys()].filter((own) => this.#entries[own].row === row);
      this.#launchPicker.replaceChildren();
      for (const { label, isHeld } of this.#launches.map((own) => this.#entries[own]))
        this.#launchPicker.append(el("option", {}, isHeld ? label : `${label} (only listed)`));
    }
    this.#picker.selectedIndex = row;
    this.#launchPicker.selectedIndex = this.#launches.indexOf(at);
    this.#launchPicker.hidden = this.#launches.length < 2;
  }

  #followAddress() {
    const named = selectedInAddress();
    const at = this.#entryOf(named);
    const { part, position } = this.#entries[at];
    const selected = { ...named, dispatch: undefined, kernel: undefined, [part]: [position] };
    this.#address.arrive(selected);
    if (at === this.#current) this.#selection.replace(selected);
    else void this.#open(at, selected);
  }

  /** @param {number} at In the picker. */
  #revisit(at) {
    if (at !== this.#current) void this.#open(at, this.#left.get(at) ?? {});
  }

  /**
   * @param {number} at In the picker.
   * @param {Selected} selected
   */
  async #open(at, selected) {
    const { part, position, view } = this.#entries[at];
    const selection = new SharedSelection();
    this.#left.set(this.#current, this.#selection.now);
    [this.#current, this.#selection] = [at, selection];
    this.#showInPicker(at);
    this.#main.ariaBusy = "true";
    this.#address.keep(selection);
    selection.set({ ...selected, [part]: [position] });

    const opened = await view(selection, (other) => this.#open(this.#entryOf(other), other));
    await Promise.all(opened.timelines.map((timeline) => timeline.prepare()));
    if (this.#selection !== selection) return;
    this.#view = opened;
    this.#main.replaceChildren(opened.node);
    this.#main.ariaBusy = "false";
    for (const timeline of opened.timelines) void timeline.showSelected();
  }

  #toggleTheme() {
    const { style } = document.documentElement;
    const isDark = style.colorScheme ? style.colorScheme === "dark" : this.#isDark.matches;
    style.colorScheme = isDark ? "light" : "dark";
    this.#repaint();
  }

  #repaint() {
    for (const timeline of this.#view?.timelines ?? []) timeline.repaint();
  }
}
