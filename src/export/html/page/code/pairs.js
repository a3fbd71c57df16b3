// The instructions of two versions of a kernel, each beside its counterpart.

import { Arrangement } from "page/code/arrangement.js";
import { assembly, wrapped } from "page/code/assembly.js";
import { inProgramOrder } from "page/code/program_order.js";
import { barPart, changeCell } from "page/common/cycles.js";
import { SIDES } from "page/common/data.js";
import { button, el, onKeys, pane, statusBox } from "page/common/dom.js";
import { LongList } from "page/common/long_list.js";
import { largest, mean } from "page/common/numbers.js";
import { term } from "page/common/terms.js";

/** @import { Comparison } from "page/common/data.js" */
/** @import { SharedSelection } from "page/common/selection.js" */
/** @typedef {[section: number, pair: number]} PairEntry A section's caption has the pair -1. */

const ORDERS = ["Largest change first", "Program order"];
const HINT =
  "Enter or a double click aligns the timelines at a typical execution of the selected instruction.";
const [NOT_STORED, NO_CODE] = ["not in the baseline", "unknown without code"];

export class PairsView {
  #status = statusBox("Selected pair");
  /** @type {PairEntry[]} */
  #entries = [];
  #sections;
  #sides;
  #selection;
  #list;
  #arrangement;
  /** By section, the cycles of the costliest instruction. */
  #most;
  /** By side, why an instruction may only seem to be absent. Null if what it lacks is absent. */
  #doubts;

  /**
   * @param {Comparison} comparison
   * @param {SharedSelection} selection
   * @param {() => void} showInTimelines
   */
  constructor({ sections, sides, omissions }, selection, showInTimelines) {
    this.#sections = sections;
    this.#sides = sides;
    this.#selection = selection;
    this.#doubts = sides.map(({ is_whole }, side) => {
      const hasCode = sections.some(({ pairs }) => pairs.some((pair) => pair[side]));
      return hasCode ? (is_whole ? null : NOT_STORED) : NO_CODE;
    });
    this.#most = sections.map(
      ({ pairs }) => largest(pairs.flat().map((side) => side?.cycles ?? 0)) || 1,
    );
    const [before, after] = sides.map(({ title }, side) => [
      el("span"),
      el("span", {}, term("cycles")),
      el("span", {}, "address"),
      el("span", { class: "wraps", title }, `${SIDES[side]}: ${title}`),
    ]);
    const titles = [el("span", {}, term("change")), ...before, el("span"), ...after];
    this.#list = new LongList("Pairs", "pairs", titles, {
      rowAt: (position, columns) => this.#rowAt(position, columns),
      linesAt: (position, columns) => {
        const [section, at] = this.#entries[position];
        const pair = sections[section].pairs[at] ?? [];
        return largest([1, ...pair.map((side) => wrapped(side?.text ?? "", columns).length)]);
      },
      choose: (position, direction) => {
        while (this.#entries[position]?.[1] < 0) position += direction;
        if (this.#entries[position]) this.#select(this.#entries[position]);
      },
    });
    const { scroller } = this.#list;
    scroller.addEventListener("dblclick", showInTimelines);
    onKeys(scroller, { Enter: showInTimelines });
    this.#arrangement = new Arrangement(selection, ORDERS, scroller, () => this.#arrange());
    const { search, picker, notice } = this.#arrangement;
    this.search = search;

    const next = button("Next change", { title: "H" }, () => this.selectChange(1));
    const tools = [el("span", "extent"), search, picker, next];
    const caution = omissions === null ? null : el("p", "notice omissions", omissions);
    this.node = pane("Instructions", tools, caution, notice, this.#list.node, this.#status);
    selection.watch(["pair"], () => this.#showSelected());
    this.#arrange();
  }

  /** @param {PairEntry} pair */
  #select(pair) {
    this.#selection.set({ pair, execution: undefined, after_execution: undefined });
  }

  /** @param {PairEntry} entry */
  #changeOf([section, at]) {
    const { pairs, changed } = this.#sections[section];
    if (this.#doubts.includes(NO_CODE)) return 0;
    return at >= 0 && at < changed ? (pairs[at][1]?.cycles ?? 0) - (pairs[at][0]?.cycles ?? 0) : 0;
  }

  /**
   * Selects the next listed change, in any section. Nearly every instruction changes a little, so
   * only the changes that `sqtt diff` would print count, unless the list has none of those.
   * @param {number} step 1 or -1.
   */
  selectChange(step) {
    const sizeAt = (/** @type {number} */ at) => Math.abs(this.#changeOf(this.#entries[at]));
    const all = [...this.#entries.keys()].filter((at) => sizeAt(at) > 0);
    const large = all.filter((at) => sizeAt(at) >= this.#sections[this.#entries[at][0]].least);
    const changes = large.length > 0 ? large : all;
    if (this.#doubts.includes(NO_CODE))
      return this.#arrangement.say("Instructions are compared only if both sides have the code.");
    if (changes.length === 0) return this.#arrangement.say("No listed instruction changed.");
    if (step < 0) changes.reverse();
    const next = changes.find((at) => step * (at - this.#list.cursor) > 0) ?? changes[0];
    this.#select(this.#entries[next]);
  }

  #arrange() {
    const arrangement = this.#arrangement;
    this.#entries = this.#sections.flatMap(({ pairs }, section) => {
      const order = arrangement.isFirstOrder ? [...pairs.keys()] : inProgramOrder(pairs);
      const shown = order.filter((at) =>
        pairs[at].some((side) => side && arrangement.matches(side)),
      );
      const captioned = shown.length > 0 ? [-1, ...shown] : [];
      return captioned.map((at) => /** @type {PairEntry} */ ([section, at]));
    });
    this.#list.resize(this.#entries.length);
    this.#list.scroller.scrollTop = 0;
    this.#showSelected();
  }

  /** @type {(position: number, columns: number) => HTMLElement} */
  #rowAt(position, columns) {
    const [section, at] = this.#entries[position];
    const { title, unit, pairs, least } = this.#sections[section];
    if (at < 0) return el("div", "caption", el("span", {}, `${title}, in cycles per ${unit}`));
    const [before, after] = pairs[at].map((side, n) => {
      const doubt = side ? null : this.#doubts[n];
      return [
        el("span", "bar", side && barPart("own-cost", side.cycles / this.#most[section])),
        el("span", {}, side ? mean(side.cycles) : doubt ? "?" : "-"),
        el("span", "muted", side?.address ?? ""),
        doubt ? el("code", "muted", doubt) : assembly(side?.text ?? "", columns),
      ];
    });
    const change = changeCell("span", this.#changeOf([section, at]), least);
    return el("div", {}, change, ...before, el("span"), ...after);
  }

  #showSelected() {
    const [section, at] = this.#selection.now.pair ?? [-1, -1];
    const lines = this.#sections[section]?.pairs[at]?.map((side, n) => {
      const lack = this.#doubts[n] ?? "none";
      const facts = side
        ? [el("code", {}, side.address), assembly(side.text), side.source]
        : [lack];
      return el("p", {}, el("span", "side muted", SIDES[n]), ...facts);
    });
    const hasTimeline = this.#sides.some(({ dispatch }) => dispatch !== null);
    const hint = hasTimeline ? HINT : "Neither side has waves to draw.";
    this.#status.replaceChildren(...(lines ?? [el("p", "muted", hint)]));
    this.#list.cursor = this.#entries.findIndex((entry) => entry[0] === section && entry[1] === at);
    const isSelectionHidden = lines !== undefined && this.#list.cursor < 0;
    this.#arrangement.explain({ isSelectionHidden, isEmpty: this.#entries.length === 0 });
    this.#list.reveal(this.#list.cursor);
  }
}
