// The executions of a chunk of waves, in columns. `detail.rs` writes this.

import { inflate, Numbers } from "page/common/blobs.js";
import { PIPES } from "page/common/data.js";
import { bisect } from "page/common/numbers.js";

/** @import { Chunk } from "page/common/data.js" */
/** @import { Waves } from "page/timeline/waves.js" */

/** Sums over this many executions let a wide view skip what is narrower than a pixel. */
export const BLOCK_SIZES = [16, 256, 4096];

export class Detail {
  /** @type {{rows: Set<number>, executions: number[]} | null} */
  #marked = null;
  /** @type {Map<number, number[]>} */
  #runs = new Map();
  /** Where each wave's executions start, and where the last wave's end. */
  #starts = [0];

  /**
   * @param {Chunk} chunk
   * @param {Waves} waves
   * @param {Numbers} numbers
   */
  constructor(chunk, waves, numbers) {
    this.chunk = chunk;
    this.channels = waves.channels;
    const counts = waves.instructions.subarray(chunk.first, chunk.first + chunk.waves);
    for (const [at, count] of counts.entries()) this.#starts.push(this.#starts[at] + count);
    const length = this.#starts[chunk.waves];

    /** The row of the listing, or -1 where the code is unknown. */
    this.row = new Int32Array(length);
    for (let at = 0, row = -1; at < length; at++) {
      row += numbers.signed() + 1;
      this.row[at] = row;
    }
    // An execution passes through three phases, each with a class and a length.
    this.stallClass = numbers.fill(new Uint8Array(length));
    this.issueClass = numbers.fill(new Uint8Array(length));
    this.afterClass = numbers.fill(new Uint8Array(length));
    this.stall = numbers.fill(new Float64Array(length));
    this.issue = numbers.fill(new Float64Array(length));
    this.after = numbers.fill(new Float64Array(length));
    /** For how long it holds the pipe that `issueClass` names, from the end of its stall. */
    this.pipe = numbers.fill(new Float64Array(length));

    this.begin = new Float64Array(length);
    /** @type {Map<number, number[]>} The operations that each wait retired. */
    this.loads = new Map();
    for (let wave = chunk.first; wave < chunk.first + chunk.waves; wave++) {
      this.#readWave(wave, waves.begin[wave], numbers);
    }
    this.blocks = this.#sumBlocks();
  }

  /**
   * @param {Chunk} chunk
   * @param {Waves} waves
   */
  static async load(chunk, waves) {
    return new Detail(chunk, waves, new Numbers(await inflate(chunk.blob)));
  }

  /**
   * @param {number} wave
   * @param {number} launch
   * @param {Numbers} numbers
   */
  #readWave(wave, launch, numbers) {
    const [first, end] = this.range(wave);
    for (let at = first, time = launch + numbers.next(); at < end; at++) {
      this.begin[at] = time;
      time = this.end(at);
    }
    for (let links = numbers.next(), wait = first; links > 0; links--) {
      wait += numbers.next();
      const loads = this.loads.get(wait) ?? [];
      for (let count = numbers.next(); count > 0; count--) loads.push(wait - numbers.next());
      this.loads.set(wait, loads);
    }
  }

  #sumBlocks() {
    const { channels } = this;
    const firstPipe = channels - PIPES.length;
    const levels = BLOCK_SIZES.map(
      (size) => new Float32Array(Math.ceil(this.row.length / size) * channels),
    );
    for (let at = 0, sums = levels[0]; at < this.row.length; at++) {
      const block = Math.floor(at / BLOCK_SIZES[0]) * channels;
      sums[block + this.stallClass[at]] += this.stall[at];
      sums[block + this.issueClass[at]] += this.issue[at];
      sums[block + this.afterClass[at]] += this.after[at];
      if (this.pipe[at] > 0) sums[block + firstPipe + this.issueClass[at]] += this.pipe[at];
    }
    for (let level = 1; level < levels.length; level++) {
      const [fine, coarse] = [levels[level - 1], levels[level]];
      const group = (BLOCK_SIZES[level] / BLOCK_SIZES[level - 1]) * channels;
      for (let at = 0; at < fine.length; at++) {
        coarse[Math.floor(at / group) * channels + (at % channels)] += fine[at];
      }
    }
    return levels;
  }

  /**
   * The first execution of a wave, and the one after its last.
   * @param {number} wave
   */
  range(wave) {
    return this.#starts.slice(wave - this.chunk.first, wave - this.chunk.first + 2);
  }

  /** @param {number} execution */
  waveOf(execution) {
    return (
      this.chunk.first + bisect(0, this.chunk.waves, (at) => this.#starts[at + 1] <= execution)
    );
  }

  /** @param {number} execution */
  issued(execution) {
    return this.begin[execution] + this.stall[execution];
  }

  /** @param {number} execution */
  end(execution) {
    const at = execution;
    return this.begin[at] + this.stall[at] + this.issue[at] + this.after[at];
  }

  /**
   * The first execution of a wave that ends after `time`.
   * @param {number} wave
   * @param {number} time
   */
  firstAfter(wave, time) {
    const [first, end] = this.range(wave);
    return bisect(first, end, (at) => this.end(at) <= time);
  }

  /**
   * The executions of one row, rising.
   * @param {number} row
   */
  runsOf(row) {
    let runs = this.#runs.get(row);
    if (!runs) {
      runs = [];
      for (let at = this.row.indexOf(row); at >= 0; at = this.row.indexOf(row, at + 1))
        runs.push(at);
      this.#runs.set(row, runs);
    }
    return runs;
  }

  /** @type {(wave: number, row: number) => number[]} */
  runsIn(wave, row) {
    const runs = this.runsOf(row);
    return runs.slice(
      ...this.range(wave).map((edge) => bisect(0, runs.length, (at) => runs[at] < edge)),
    );
  }

  /**
   * The executions of some rows, rising. The answer is kept until another set is asked for.
   * @param {Set<number>} rows
   */
  executionsOf(rows) {
    if (this.#marked?.rows !== rows) {
      const isWanted = new Uint8Array(this.row.reduce((a, b) => Math.max(a, b), 0) + 1);
      for (const row of rows) isWanted[row] = 1;
      const executions = [];
      for (let at = 0; at < this.row.length; at++) if (isWanted[this.row[at]]) executions.push(at);
      this.#marked = { rows, executions };
    }
    return this.#marked.executions;
  }
}
