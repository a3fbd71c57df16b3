// The instructions with their costs, in program order or costliest first.

import { Arrangement } from "page/code/arrangement.js";
import { assembly, wrapped } from "page/code/assembly.js";
import { Gutter } from "page/code/gutter.js";
import { barPart } from "page/common/cycles.js";
import { button, el, onKeys, pane } from "page/common/dom.js";
import { LongList } from "page/common/long_list.js";
import { mean, percent, whole } from "page/common/numbers.js";
import { term } from "page/common/terms.js";

/** @import { Run } from "page/common/run.js" */
/** @import { SharedSelection } from "page/common/selection.js" */
/** @typedef {number | {kind: "function" | "loop", text: string}} Entry A row, or a caption. */

const TITLES = ["cost", "share", "each", "runs", "address", ""];
const ORDERS = ["Program order", "Costliest first"];

export class ListingView {
  /** @type {Entry[]} */
  #entries = [];
  /** @type {Set<number>} */
  #marked = new Set();
  /** @type {Gutter | null} */
  #gutter = null;
  /** @type {number[]} Where each row stands, if all are listed. */
  #positions = [];
  #run;
  #selection;
  #list;
  #arrangement;

  /**
   * @param {Run} run
   * @param {SharedSelection} selection
   * @param {() => void} showInTimeline
   */
  constructor(run, selection, showInTimeline) {
    this.#run = run;
    this.#selection = selection;
    const hasSource = run.dispatch.listing.lines.length > 0;
    const titles = [
      ...TITLES.map((title) => el("span", {}, term(title))),
      el("span", "wraps", "instruction"),
      el("span", {}, "source"),
    ];
    this.#list = new LongList(
      "Instructions",
      hasSource ? "listing with-source" : "listing",
      titles,
      {
        rowAt: (position, columns) => this.#rowAt(position, columns),
        linesAt: (position, columns) => this.#linesAt(position, columns),
        laidOut: () => this.#gutter?.place((row) => this.#list.topOf(this.#positions[row])),
        choose: (position, direction) => {
          while (typeof this.#entries[position] === "object") position += direction;
          const row = this.#entries[position];
          if (typeof row === "number") selection.setInstruction(row);
        },
      },
    );
    const { scroller } = this.#list;
    scroller.addEventListener("dblclick", showInTimeline);
    onKeys(scroller, { Enter: showInTimeline });
    this.#arrangement = new Arrangement(selection, ORDERS, scroller, () => this.#arrange());
    this.search = this.#arrangement.search;

    const tools = [
      el("span", "extent muted", `${whole(run.byCost.length)} of ${whole(run.rows.length)} traced`),
      this.search,
      this.#arrangement.picker,
      button("Next costliest", { title: "H" }, () => this.selectByCost(1)),
    ];
    this.node = pane("Instructions", tools, this.#arrangement.notice, this.#list.node);
    selection.watch(["instruction", "line", "finding"], () => this.#showSelected());
    this.#arrange();
    if (this.#list.cursor < 0) this.#list.reveal(this.#entries.indexOf(run.byCost[0]));
  }

  /** @param {number} step 1 for the next cheaper instruction that is listed, -1 for the costlier. */
  selectByCost(step) {
    const listed = this.#run.byCost.filter((row) => this.#arrangement.matches(this.#run.rows[row]));
    const row = listed[listed.indexOf(this.#run.selectedRow(this.#selection.now)) + step];
    if (row !== undefined) this.#selection.setInstruction(row);
  }

  #arrange() {
    const [{ rows, byCost, dispatch }, arrangement] = [this.#run, this.#arrangement];
    this.#gutter?.node.remove();
    if (arrangement.isFirstOrder && !arrangement.isFiltered) {
      this.#positions = this.#interleaveCaptions();
      this.#gutter = new Gutter(dispatch.listing);
      this.#list.body.append(this.#gutter.node);
    } else {
      const order = arrangement.isFirstOrder ? [...rows.keys()] : byCost;
      this.#entries = order.filter((row) => arrangement.matches(rows[row]));
      this.#gutter = null;
    }
    this.#list.node.style.setProperty("--gutter", `${this.#gutter?.width ?? 8}px`);
    this.#list.resize(this.#entries.length);
    this.#list.scroller.scrollTop = 0;
    this.#showSelected();
  }

  /** Lists all rows, with captions before functions and loops. Returns where each row stands. */
  #interleaveCaptions() {
    const { functions, loops, rows } = this.#run.dispatch.listing;
    const functionsAt = Map.groupBy(functions, ({ first }) => first);
    const loopsAt = Map.groupBy(loops, ({ header }) => header);
    this.#entries = [];
    return rows.map((_, row) => {
      for (const { name } of functionsAt.get(row) ?? []) {
        this.#entries.push({ kind: "function", text: name });
      }
      for (const { caption } of loopsAt.get(row) ?? []) {
        this.#entries.push({ kind: "loop", text: caption });
      }
      return this.#entries.push(row) - 1;
    });
  }

  /** @type {(position: number, columns: number) => number} */
  #linesAt(position, columns) {
    const entry = this.#entries[position];
    if (typeof entry === "number") return wrapped(this.#run.rows[entry].text, columns).length;
    return entry.kind === "loop" ? wrapped(entry.text, columns).length : 1;
  }

  /** @type {(position: number, columns: number) => HTMLElement} */
  #rowAt(position, columns) {
    const [run, entry] = [this.#run, this.#entries[position]];
    if (typeof entry === "object") {
      if (entry.kind === "loop") return el("div", "loop", assembly(entry.text, columns));
      return el("div", "caption", el("span", { title: entry.text }, entry.text));
    }
    const { address, text, source, figures } = run.rows[entry];
    const { hits, total: cost } = figures;
    const cells = [percent(cost, run.total), mean(cost / hits), whole(hits)];
    const most = Math.max(1, run.costs[run.byCost[0]] ?? 0);
    const parts = run.partsOf(entry).map(({ key, cycles }) => barPart(key, cycles / most));
    const isMinor = cost < run.total / 200;
    return el(
      "div",
      this.#marked.has(entry) ? "marked" : hits > 0 ? "" : "muted",
      el("span", "bar", ...parts),
      ...cells.map((figure) => el("span", isMinor ? "muted" : "", hits > 0 ? figure : "")),
      el("span", "muted", address),
      el("span"),
      assembly(text, columns),
      el("span", "muted", el("bdi", {}, source.length > 0 ? run.nameOfLine(source[0]) : "")),
    );
  }

  #showSelected() {
    const row = this.#run.selectedRow(this.#selection.now);
    this.#marked = this.#run.markedRows(this.#selection.now);
    this.#gutter?.emphasize(row);
    this.#list.cursor = this.#entries.indexOf(row);
    const isSelectionHidden = row >= 0 && this.#list.cursor < 0;
    this.#arrangement.explain({ isSelectionHidden, isEmpty: this.#entries.length === 0 });
    this.#list.reveal(this.#list.cursor);
  }
}
