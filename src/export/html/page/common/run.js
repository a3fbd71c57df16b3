import { inflateText } from "page/common/blobs.js";
import { bisect } from "page/common/numbers.js";

/** @import { Dispatch, Index, Line } from "page/common/data.js" */
/** @import { Selected } from "page/common/selection.js" */

/**
 * @param {Line} line
 * @param {number[]} other
 */
export function isSameLine(line, other) {
  return line[0] === other[0] && line[1] === other[1];
}

/** @param {string} path */
export function fileName(path) {
  return path.split(/[/\\]/).pop() ?? path;
}

/** One dispatch, and the look-ups that its views share. */
export class Run {
  /** @type {Map<string, number> | undefined} */
  #byAddress;

  /**
   * @param {Index} index
   * @param {Dispatch} dispatch
   */
  constructor(index, dispatch) {
    this.index = index;
    this.dispatch = dispatch;
    this.classes = index.classes;
    this.rows = dispatch.listing.rows;
    this.total = dispatch.listing.total;
    this.costs = this.rows.map((row) => row.figures.total);
    /** The rows that ran, costliest first. */
    this.byCost = [...this.rows.keys()].filter((row) => this.rows[row].figures.hits > 0);
    this.byCost.sort((a, b) => this.costs[b] - this.costs[a]);
  }

  /**
   * @param {Index} index
   * @param {number} position
   */
  static async load(index, position) {
    return new Run(index, JSON.parse(await inflateText(`d${position}`)));
  }

  /** @param {number} row */
  functionOf(row) {
    const { functions } = this.dispatch.listing;
    return functions[bisect(0, functions.length, (at) => functions[at].first <= row) - 1];
  }

  /**
   * The row at an address, or -1.
   * @param {string | null} codeObject
   * @param {string} address
   */
  rowAt(codeObject, address) {
    this.#byAddress ??= new Map(
      this.rows.map((row, at) => [`${this.functionOf(at)?.code_object} ${row.address}`, at]),
    );
    return this.#byAddress.get(`${codeObject} ${address}`) ?? -1;
  }

  /**
   * The rows that come from a source line, also by inlining, costliest first.
   * @param {number[]} line
   */
  rowsOfLine(line) {
    const isOfLine = (/** @type {number} */ row) =>
      this.rows[row].source.some((frame) => isSameLine(frame, line));
    return this.byCost.filter(isOfLine);
  }

  /**
   * The selected instruction's row, or -1.
   * @param {Selected} selected
   */
  selectedRow({ instruction }) {
    return instruction && instruction[0] < this.rows.length ? instruction[0] : -1;
  }

  /**
   * All rows that count as selected.
   * @param {Selected} selected
   */
  markedRows(selected) {
    const rows = selected.line ? this.rowsOfLine(selected.line) : [this.selectedRow(selected)];
    return new Set(rows.filter((row) => row >= 0));
  }

  /** @param {Line} line */
  nameOfLine([file, number]) {
    return `${fileName(this.index.files[file].path)}:${number}`;
  }
}
