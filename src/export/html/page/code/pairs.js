// The instructions of two versions of a kernel, each beside its counterpart.

import { barPart, changeCell } from "page/common/cycles.js";
import { SIDES } from "page/common/data.js";
import { assembly, button, el, onKeys, pane, picker } from "page/common/dom.js";
import { LongList } from "page/common/long_list.js";
import { bisect, largest, mean, sum } from "page/common/numbers.js";

/** @import { Compared, Pair, Section, Side } from "page/common/data.js" */
/** @import { SharedSelection } from "page/common/selection.js" */
/** @typedef {[section: number, pair: number]} PairEntry A section's caption has the pair -1. */

/**
 * The positions of `pairs` in the order of the later program. What is gone follows what it followed.
 * @param {Pair[]} pairs
 */
function inProgramOrder(pairs) {
  /** @type {(side: number) => (at: number) => number} */
  const addressOn = (side) => (at) => Number(pairs[at][side]?.address);
  const [earlier, later] = [addressOn(0), addressOn(1)];
  const all = [...pairs.keys()];
  const kept = all.filter((at) => pairs[at].every(Boolean)).sort((a, b) => earlier(a) - earlier(b));
  const places = all.map((at) => {
    if (pairs[at][1]) return [later(at), 0];
    const previous = kept[bisect(0, kept.length, (k) => earlier(kept[k]) < earlier(at)) - 1];
    return [previous === undefined ? -1 : later(previous), 1 + earlier(at)];
  });
  return all.sort((a, b) => places[a][0] - places[b][0] || places[a][1] - places[b][1]);
}

export class PairsView {
  search = el("input", { type: "search", placeholder: "Filter (/)", "aria-label": "Filter" });
  #order = picker("Order", ["Largest change first", "Program order"], () => this.#arrange());
  #status = el("div", { class: "status", "aria-live": "polite" });
  /** @type {PairEntry[]} */
  #entries = [];
  #sections;
  #selection;
  #list;
  /** By section, the cycles of the costliest instruction, and of all before and after. */
  #scales;

  /**
   * @param {Section[]} sections
   * @param {Side[]} sides
   * @param {SharedSelection} selection
   * @param {() => void} showInTimelines
   */
  constructor(sections, sides, selection, showInTimelines) {
    this.#sections = sections;
    this.#selection = selection;
    this.#scales = sections.map(({ pairs }) => {
      const cycles = [0, 1].map((side) => pairs.map((pair) => pair[side]?.cycles ?? 0));
      return { most: largest(cycles.flat()) || 1, sums: cycles.map(sum) };
    });
    const [before, after] = sides.map(({ title }, side) => {
      return ["", "cycles", "address", `${SIDES[side]}: ${title}`];
    });
    const titles = ["change", ...before, "", ...after].map((title) => el("span", {}, title));
    /** @type {(position: number, direction: number) => void} */
    const choose = (position, direction) => {
      while (this.#entries[position]?.[1] < 0) position += direction;
      if (this.#entries[position]) selection.set({ pair: this.#entries[position] });
    };
    this.#list = new LongList("Pairs", el("div", {}, ...titles), (at) => this.#rowAt(at), choose);
    this.#list.node.classList.add("pairs");
    this.#list.node.addEventListener("dblclick", showInTimelines);
    onKeys(this.#list.node, { Enter: showInTimelines });
    onKeys(this.search, { Enter: () => this.#list.node.focus() });
    this.search.addEventListener("input", () => this.#arrange());

    const next = button("Next change", { title: "H" }, () => this.selectByChange(1));
    const tools = [el("span", "extent"), this.search, this.#order, next];
    this.node = pane("Instructions", tools, this.#list.node, this.#status);
    selection.watch(["pair"], () => this.#showSelected());
    this.#arrange();
  }

  /** @param {number} step 1 for the next smaller change of the section, -1 for the next larger. */
  selectByChange(step) {
    const [section, pair] = this.#selection.now.pair ?? [0, -1];
    if (this.#sections[section]?.pairs[pair + step]) {
      this.#selection.set({ pair: [section, pair + step] });
    }
  }

  #arrange() {
    const wanted = this.search.value.trim().toLowerCase();
    const matches = (/** @type {Compared | null} */ side) =>
      side !== null && `${side.address} ${side.text}`.toLowerCase().includes(wanted);
    this.#entries = this.#sections.flatMap(({ pairs }, section) => {
      const order = this.#order.selectedIndex === 0 ? [...pairs.keys()] : inProgramOrder(pairs);
      const shown = [-1, ...order.filter((at) => pairs[at].some(matches))];
      return shown.map((at) => /** @type {PairEntry} */ ([section, at]));
    });
    this.#list.resize(this.#entries.length);
    this.#list.node.scrollTop = 0;
    this.#showSelected();
  }

  /** @param {number} position */
  #rowAt(position) {
    const [section, at] = this.#entries[position];
    const { title, unit, pairs, changed } = this.#sections[section];
    if (at < 0) return el("div", "caption", el("span", {}, `${title}, in cycles per ${unit}`));
    const { most, sums } = this.#scales[section];
    const [before, after] = pairs[at].map((side) => [
      el("span", "bar", side && barPart("own-cost", side.cycles / most)),
      el("span", {}, side ? mean(side.cycles) : "-"),
      el("span", "muted", side?.address ?? ""),
      assembly(side?.text ?? ""),
    ]);
    const change = at < changed ? (pairs[at][1]?.cycles ?? 0) - (pairs[at][0]?.cycles ?? 0) : 0;
    return el("div", {}, changeCell("span", change, sums[0]), ...before, el("span"), ...after);
  }

  #showSelected() {
    const [section, at] = this.#selection.now.pair ?? [-1, -1];
    this.#list.cursor = this.#entries.findIndex((entry) => entry[0] === section && entry[1] === at);
    this.#list.reveal(this.#list.cursor);
    const lines = this.#sections[section]?.pairs[at]?.map((side, n) => {
      const facts = side ? [el("code", {}, `${side.address} ${side.text}`), side.source] : ["none"];
      return el("p", {}, el("span", "muted", SIDES[n]), ...facts);
    });
    const hint = "Enter or a double click aligns the two timelines at the selected instruction.";
    this.#status.replaceChildren(...(lines ?? [el("p", "muted", hint)]));
  }
}
