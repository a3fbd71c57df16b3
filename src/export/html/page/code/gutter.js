// The margin of the listing: a bracket around each loop, and arrows from each wait to its loads.

import { svg } from "page/common/dom.js";
import { ROW_HEIGHT } from "page/common/long_list.js";
import { largest, sum } from "page/common/numbers.js";

/** @import { Listing } from "page/common/data.js" */

const COLUMN_WIDTH = 6;
/** Further lines share the outermost column. */
const MOST_COLUMNS = 8;
const TIP_WIDTH = 8;

/**
 * Gives each span the first column that is free along all of it.
 * @param {{first: number, last: number}[]} spans
 */
function assignColumns(spans) {
  /** @type {typeof spans[]} */
  const columns = Array.from({ length: MOST_COLUMNS }, () => []);
  return spans.map((span) => {
    const isFree = (/** @type {typeof spans} */ column) =>
      column.every(({ first, last }) => last < span.first || first > span.last);
    const free = columns.findIndex(isFree);
    columns[free]?.push(span);
    return free < 0 ? MOST_COLUMNS - 1 : free;
  });
}

/** @param {Listing} listing */
function waitSpans({ arrows }) {
  const byWait = Map.groupBy(arrows, ({ wait }) => wait);
  const spans = [...byWait].map(([wait, arrows]) => {
    const rows = [wait, ...arrows.map(({ load }) => load)];
    const [first, last] = [rows.reduce((a, b) => Math.min(a, b)), largest(rows)];
    return { rows, first, last, cycles: sum(arrows.map(({ cycles }) => cycles)) };
  });
  return spans.sort((a, b) => a.last - a.first - (b.last - b.first));
}

export class Gutter {
  /** @type {{path: SVGPathElement, rows: number[]}[]} */
  #arrows = [];

  /**
   * @param {Listing} listing
   * @param {(row: number) => number} positionOf Where a row stands in the list.
   */
  constructor(listing, positionOf) {
    const middle = (/** @type {number} */ row) => (positionOf(row) + 0.5) * ROW_HEIGHT;
    const loops = listing.loops.toSorted((a, b) => b.last - b.first - (a.last - a.first));
    const waits = waitSpans(listing);
    const [loopColumns, waitColumns] = [assignColumns(loops), assignColumns(waits)];
    const columns = [loopColumns, waitColumns].map((all) =>
      all.length > 0 ? largest(all) + 1 : 0,
    );
    this.width = sum(columns) * COLUMN_WIDTH + TIP_WIDTH + 14;
    this.node = svg("svg", { class: "gutter", width: this.width, "aria-hidden": "true" });

    for (const [at, { first, last }] of loops.entries()) {
      const [x, top, bottom] = [2 + loopColumns[at] * COLUMN_WIDTH, middle(first), middle(last)];
      const d = `M${x + 4} ${top - 8}H${x}V${bottom + 8}h4`;
      this.node.append(svg("path", { class: "loop", d }));
    }
    for (const [at, { rows, first, last, cycles }] of waits.entries()) {
      const tip = this.width - 9;
      const x = tip - TIP_WIDTH - waitColumns[at] * COLUMN_WIDTH - 0.5;
      const [wait, ...loads] = rows.map((row) => middle(row) + 0.5);
      const heads = loads.map((y) => `M${x} ${y}H${tip}m-3 -3l3 3l-3 3`).join("");
      const d = `M${tip} ${wait}H${x}M${x} ${middle(first)}V${middle(last) + 1}${heads}`;
      const path = svg("path", { class: cycles > listing.total / 100 ? "wait costly" : "wait", d });
      this.#arrows.push({ path, rows });
      this.node.append(path);
    }
  }

  /**
   * Brings the arrows that begin or end at a row to the front.
   * @param {number} row
   */
  emphasize(row) {
    for (const { path, rows } of this.#arrows) {
      if (path.classList.toggle("chosen", rows.includes(row))) this.node.append(path);
    }
  }
}
