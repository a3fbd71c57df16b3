// The margin of the listing: a bracket around each loop, and arrows from each wait to its loads.

import { svg } from "page/common/dom.js";
import { ROW_HEIGHT } from "page/common/long_list.js";
import { largest, sum } from "page/common/numbers.js";

/** @import { Listing } from "page/common/data.js" */
/** @typedef {(middleOf: (row: number) => number) => string} Shape A line, given where rows stand. */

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
  /** @type {{path: SVGPathElement, rows: number[], shape: Shape}[]} */
  #lines = [];

  /** @param {Listing} listing */
  constructor(listing) {
    const loops = listing.loops.toSorted((a, b) => b.last - b.first - (a.last - a.first));
    const waits = waitSpans(listing);
    const [loopColumns, waitColumns] = [assignColumns(loops), assignColumns(waits)];
    const columns = [loopColumns, waitColumns].map((all) =>
      all.length > 0 ? largest(all) + 1 : 0,
    );
    this.width = sum(columns) * COLUMN_WIDTH + TIP_WIDTH + 14;
    this.node = svg("svg", { class: "gutter", width: this.width, "aria-hidden": "true" });

    for (const [at, { first, last }] of loops.entries()) {
      const x = 2 + loopColumns[at] * COLUMN_WIDTH;
      this.#add(
        "loop",
        [],
        (middle) => `M${x + 4} ${middle(first) - 8}H${x}V${middle(last) + 8}h4`,
      );
    }
    for (const [at, { rows, first, last, cycles }] of waits.entries()) {
      const tip = this.width - 9;
      const x = tip - TIP_WIDTH - waitColumns[at] * COLUMN_WIDTH - 0.5;
      this.#add(cycles > listing.total / 100 ? "wait costly" : "wait", rows, (middle) => {
        const [wait, ...loads] = rows.map((row) => middle(row) + 0.5);
        const heads = loads.map((y) => `M${x} ${y}H${tip}m-3 -3l3 3l-3 3`).join("");
        return `M${tip} ${wait}H${x}M${x} ${middle(first)}V${middle(last) + 1}${heads}`;
      });
    }
  }

  /** @type {(kind: string, rows: number[], shape: Shape) => void} */
  #add(kind, rows, shape) {
    this.#lines.push({ path: this.node.appendChild(svg("path", { class: kind })), rows, shape });
  }

  /** @param {(row: number) => number} topOf Where a row begins in the list. */
  place(topOf) {
    for (const { path, shape } of this.#lines) {
      path.setAttribute(
        "d",
        shape((row) => topOf(row) + ROW_HEIGHT / 2),
      );
    }
  }

  /**
   * Brings the arrows that begin or end at a row to the front.
   * @param {number} row
   */
  emphasize(row) {
    for (const { path, rows } of this.#lines) {
      if (path.classList.toggle("chosen", rows.includes(row))) this.node.append(path);
    }
  }
}
