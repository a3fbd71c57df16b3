// The instructions with their costs, in program order or costliest first.

import { Gutter } from "page/code/gutter.js";
import { barPart, swatch } from "page/common/cycles.js";
import { assembly, button, el, onKeys, pane, picker } from "page/common/dom.js";
import { LongList } from "page/common/long_list.js";
import { counted, mean, percent, whole } from "page/common/numbers.js";

/** @import { Run } from "page/common/run.js" */
/** @import { SharedSelection } from "page/common/selection.js" */
/** @typedef {number | {kind: "function" | "loop", text: string}} Entry A row, or a caption. */

const TITLES = ["cost", "share", "each", "runs", "address", "", "instruction"];
/** Further loads or waits of the selected instruction are only counted. */
const NAMED_LINKS = 4;

export class ListingView {
  search = el("input", { type: "search", placeholder: "Filter (/)", "aria-label": "Filter" });
  #order = picker("Order", ["Program order", "Costliest first"], () => this.#arrange());
  #status = el("div", { class: "status", "aria-live": "polite" });
  /** @type {Entry[]} */
  #entries = [];
  /** @type {Set<number>} */
  #marked = new Set();
  /** @type {Gutter | null} */
  #gutter = null;
  #run;
  #selection;
  #list;

  /**
   * @param {Run} run
   * @param {SharedSelection} selection
   * @param {() => void} showInTimeline
   */
  constructor(run, selection, showInTimeline) {
    this.#run = run;
    this.#selection = selection;
    const titles = [...TITLES, run.dispatch.listing.lines.length > 0 ? "source" : ""];
    const heading = el("div", {}, ...titles.map((title) => el("span", {}, title)));
    /** @type {(position: number, direction: number) => void} */
    const choose = (position, direction) => {
      while (typeof this.#entries[position] === "object") position += direction;
      const row = this.#entries[position];
      if (typeof row === "number") selection.setInstruction(row);
    };
    this.#list = new LongList("Instructions", heading, (at) => this.#rowAt(at), choose);
    this.#list.node.classList.add("listing");
    this.#list.node.addEventListener("dblclick", showInTimeline);
    onKeys(this.#list.node, { Enter: showInTimeline });
    onKeys(this.search, { Enter: () => this.#list.node.focus() });
    this.search.addEventListener("input", () => this.#arrange());

    const tools = [
      el("span", "extent muted", `${whole(run.byCost.length)} of ${whole(run.rows.length)} ran`),
      this.search,
      this.#order,
      button("Next costliest", { title: "H" }, () => this.selectByCost(1)),
    ];
    this.node = pane("Instructions", tools, this.#list.node, this.#status);
    selection.watch(["instruction", "line"], () => this.#showSelected());
    this.#arrange();
    if (!selection.now.instruction) this.#list.reveal(this.#entries.indexOf(run.byCost[0]));
  }

  /** @param {number} step 1 for the next cheaper instruction, -1 for the next costlier. */
  selectByCost(step) {
    const { byCost } = this.#run;
    const row = byCost[byCost.indexOf(this.#run.selectedRow(this.#selection.now)) + step];
    if (row !== undefined) this.#selection.setInstruction(row);
  }

  #arrange() {
    const { rows, byCost, dispatch } = this.#run;
    const wanted = this.search.value.trim().toLowerCase();
    const order = this.#order.selectedIndex === 0 ? [...rows.keys()] : byCost;
    this.#gutter?.node.remove();
    if (order === byCost || wanted !== "") {
      const text = (/** @type {number} */ row) => `${rows[row].address} ${rows[row].text}`;
      this.#entries = order.filter((row) => text(row).toLowerCase().includes(wanted));
      this.#gutter = null;
    } else {
      const positions = this.#interleaveCaptions();
      this.#gutter = new Gutter(dispatch.listing, (row) => positions[row]);
      this.#list.body.append(this.#gutter.node);
    }
    this.#list.node.style.setProperty("--gutter", `${this.#gutter?.width ?? 8}px`);
    this.#list.resize(this.#entries.length);
    this.#list.node.scrollTop = 0;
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

  /** @param {number} position */
  #rowAt(position) {
    const [run, entry] = [this.#run, this.#entries[position]];
    if (typeof entry === "object") {
      return el("div", `caption ${entry.kind}`, el("span", { title: entry.text }, entry.text));
    }
    const { address, text, source, figures } = run.rows[entry];
    const { hits, total: cost } = figures;
    const columns = [percent(cost, run.total), mean(cost / hits), whole(hits)];
    const most = Math.max(1, run.costs[run.byCost[0]] ?? 0);
    const parts = this.#parts(entry).map(({ key, cycles }) => barPart(key, cycles / most));
    const chain = source.map((line) => run.nameOfLine(line));
    const isMinor = cost < run.total / 200;
    return el(
      "div",
      this.#marked.has(entry) ? "marked" : hits > 0 ? "" : "muted",
      el("span", "bar", ...parts),
      ...columns.map((figure) => el("span", isMinor ? "muted" : "", hits > 0 ? figure : "")),
      el("span", "muted", address),
      el("span"),
      assembly(text),
      el(
        "span",
        { class: "muted", title: chain.join("\ninlined at ") },
        el("bdi", {}, chain[0] ?? ""),
      ),
    );
  }

  /**
   * An instruction's cycles in the order in which they pass, each with the key of its colour.
   * @param {number} row
   */
  #parts(row) {
    const { classes, rows } = this.#run;
    const { idle, stall, latency } = rows[row].figures;
    const [stalled, issuing] = rows[row].classes.map((at) => classes[at]?.key);
    const parts = [
      { name: "idle before", key: "idle", cycles: idle },
      { name: "stall", key: stalled, cycles: stall },
      { name: "issue", key: issuing, cycles: latency - stall },
    ];
    return parts.filter(({ cycles }) => cycles > 0);
  }

  #showSelected() {
    const row = this.#run.selectedRow(this.#selection.now);
    this.#marked = this.#run.markedRows(this.#selection.now);
    this.#gutter?.emphasize(row);
    this.#list.cursor = this.#entries.indexOf(row);
    this.#list.reveal(this.#list.cursor);
    const hint =
      this.#run.rows.length > 0
        ? "Cycles are summed over all traced waves. Arrows lead from each wait to its loads."
        : "No instruction was matched to code. Pass the code object with --code.";
    this.#status.replaceChildren(...(row < 0 ? [el("p", "muted", hint)] : this.#describe(row)));
  }

  /** @param {number} row */
  #describe(row) {
    const { rows, dispatch } = this.#run;
    const { hits, total, exposed } = rows[row].figures;
    const each = this.#parts(row).map((part) =>
      el("span", {}, swatch(part), `${part.name} ${mean(part.cycles / hits)}`),
    );
    const sums = `${counted(total, "cycle")} in ${counted(hits, "run")}`;
    const exposedShare = `${percent(exposed, total)} exposed`;
    const figures =
      hits > 0 ? [el("span", {}, `${sums}, ${exposedShare}. Each:`), ...each] : ["never ran"];
    const cost = el("p", "cost", el("code", {}, rows[row].address), ...figures);

    const arrows = dispatch.listing.arrows.filter(({ wait, load }) => wait === row || load === row);
    arrows.sort((a, b) => b.cycles - a.cycles);
    const links = arrows.slice(0, NAMED_LINKS).map(({ wait, load, lead }) => {
      const other = wait === row ? load : wait;
      const link = button(rows[other].address, "link", () => this.#selection.setInstruction(other));
      return el("span", {}, link, ` ${mean(lead)} cycles ${wait === row ? "earlier" : "later"}`);
    });
    // The list may have no room for the operands.
    if (arrows.length === 0) return [cost, el("div", {}, assembly(rows[row].text))];
    const more = arrows.length > NAMED_LINKS ? `and ${arrows.length - NAMED_LINKS} more` : null;
    const label = arrows[0].wait === row ? "Waits for" : "Awaited by";
    return [cost, el("p", "links", el("b", {}, label), ...links, more)];
  }
}
