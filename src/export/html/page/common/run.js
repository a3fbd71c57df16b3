import { inflateText } from "page/common/blobs.js";
import { bisect } from "page/common/numbers.js";

/** @import { Dispatch, Finding, Index, Line } from "page/common/data.js" */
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
  #loopsBySize;

  /**
   * @param {Index} index
   * @param {Dispatch} dispatch
   */
  constructor(index, dispatch) {
    this.index = index;
    this.dispatch = dispatch;
    this.classes = index.classes;
    this.rows = dispatch.listing.rows;
    this.#loopsBySize = dispatch.listing.loops.toSorted(
      (a, b) => a.last - a.first - (b.last - b.first),
    );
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
    if (selected.line) return new Set(this.rowsOfLine(selected.line));
    const [[card, number] = [-1, -1], row] = [selected.finding, this.selectedRow(selected)];
    const ofFinding = this.rowsOfFinding(this.dispatch.cards[card]?.findings[number]);
    return new Set(row < 0 || ofFinding.includes(row) ? ofFinding : [row]);
  }

  /**
   * The most telling first.
   * @param {Finding | undefined} finding
   */
  rowsOfFinding(finding) {
    const rows = finding?.addresses.map((address) => this.rowAt(finding.code_object, address));
    return rows?.filter((row) => row >= 0) ?? [];
  }

  /**
   * Where the trace shows a loop's iterations to begin, or -1. The header itself may leave no record.
   * @param {number} header A row, or -1.
   */
  startOfLoop(header) {
    if (header < 0) return -1;
    for (let row = header; row < this.rows.length; row++) {
      if (this.rows[row].figures.hits > 0) return row;
    }
    return -1;
  }

  /**
   * The innermost loop around a row.
   * @param {number} row
   */
  loopAround(row) {
    return this.#loopsBySize.find(({ first, last }) => first <= row && row <= last);
  }

  /**
   * An instruction's cycles in the order in which they pass, each with the key of its colour.
   * @param {number} row
   */
  partsOf(row) {
    const { idle, stall, latency } = this.rows[row].figures;
    const [stalled, issuing] = this.rows[row].classes.map((at) => this.classes[at]?.key);
    const parts = [
      { name: "idle before", key: "idle", cycles: idle },
      { name: "stall", key: stalled, cycles: stall },
      { name: "issue", key: issuing, cycles: latency - stall },
    ];
    return parts.filter(({ cycles }) => cycles > 0);
  }

  /**
   * What to call a class's cycles in an execution whose instruction is unknown. The trace alone
   * tells no wait from another, nor a matrix instruction from others of the VALU.
   * @param {number} position
   */
  nameWithoutCode(position) {
    const { key, name } = this.classes[position];
    return key === "wait_other" ? "wait, barrier or nop" : name.replace("VALU", "VALU or matrix");
  }

  /** @param {Line} line */
  nameOfLine([file, number]) {
    return `${fileName(this.index.files[file].path)}:${number}`;
  }
}
