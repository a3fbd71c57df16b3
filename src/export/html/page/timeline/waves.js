// Every traced wave of one shader engine, with its totals. `engine.rs` writes this.

import { hasBlob, inflate, Numbers } from "page/common/blobs.js";
import { PIPES } from "page/common/data.js";
import { bisect } from "page/common/numbers.js";

/** @import { Chunk, Engine } from "page/common/data.js" */
/** @import { WaveTrack } from "page/timeline/tracks.js" */

/**
 * @param {number} simd
 * @param {number} slot
 */
function slotKey(simd, slot) {
  return simd * 256 + slot;
}

export class Waves {
  /** @type {Map<number, number[]>} */
  #bySlot = new Map();

  /**
   * @param {Engine} engine
   * @param {number} classes How many there are.
   * @param {Numbers} numbers
   */
  constructor(engine, classes, numbers) {
    const count = engine.waves;
    this.engine = engine;
    /** The length of a wave's totals: its cycles by class, and then those of each pipe. */
    this.channels = classes + PIPES.length;
    this.simd = new Uint8Array(count);
    this.slot = new Uint8Array(count);
    this.finished = new Uint8Array(count);
    this.kernel = new Uint32Array(count);
    this.instructions = new Uint32Array(count);
    this.begin = new Float64Array(count);
    this.end = new Float64Array(count);
    /** One lane's bytes in flight, summed over the wave's cycles. */
    this.byteCycles = new Float64Array(count);
    this.totals = new Float64Array(count * this.channels);

    for (let wave = 0, begin = -engine.origin; wave < count; wave++) {
      for (const column of [this.simd, this.slot, this.finished, this.kernel, this.instructions]) {
        column[wave] = numbers.next();
      }
      begin += numbers.signed();
      const totals = numbers.fill(this.totalsOf(wave));
      this.byteCycles[wave] = numbers.next();
      this.begin[wave] = begin;
      this.end[wave] = totals.subarray(0, classes).reduce((end, cycles) => end + cycles, begin);
      const slotWaves = this.ofSlot(this.simd[wave], this.slot[wave]);
      slotWaves.push(wave);
      this.#bySlot.set(slotKey(this.simd[wave], this.slot[wave]), slotWaves);
    }
    for (const slotWaves of this.#bySlot.values())
      slotWaves.sort((a, b) => this.begin[a] - this.begin[b]);
  }

  /**
   * @param {Engine} engine
   * @param {number} classes
   */
  static async load(engine, classes) {
    return new Waves(engine, classes, new Numbers(await inflate(engine.table)));
  }

  /** @param {number} wave */
  totalsOf(wave) {
    return this.totals.subarray(wave * this.channels, (wave + 1) * this.channels);
  }

  /**
   * The waves of one slot, by time.
   * @param {number} simd
   * @param {number} slot
   */
  ofSlot(simd, slot) {
    return this.#bySlot.get(slotKey(simd, slot)) ?? [];
  }

  /**
   * The waves of one track, by time.
   * @param {WaveTrack} track
   */
  on(track) {
    return track.kind === "slot"
      ? this.ofSlot(track.simd.simd, track.slot)
      : track.lane.rows[track.member];
  }

  /** @type {(track: WaveTrack, wave: number) => boolean} */
  isOn(track, wave) {
    if (track.kind === "slot")
      return track.simd.simd === this.simd[wave] && track.slot === this.slot[wave];
    const own = this.on(track);
    return own[bisect(0, own.length, (at) => this.begin[own[at]] < this.begin[wave])] === wave;
  }

  /**
   * The position in `own`, which are waves by time, of the first that ends after `time`.
   * @param {number[]} own
   * @param {number} time
   */
  firstAfter(own, time) {
    return bisect(0, own.length, (at) => this.end[own[at]] <= time);
  }

  /**
   * Those of `own`, which are waves by time, that run within some cycles.
   * @type {(own: number[], cycles: {from: number, to: number}) => number[]}
   */
  between(own, { from, to }) {
    return own.slice(
      this.firstAfter(own, from),
      bisect(0, own.length, (at) => this.begin[own[at]] < to),
    );
  }

  /**
   * Where a wave's instructions are, if the page holds them.
   * @param {number} wave
   * @returns {Chunk | undefined}
   */
  chunkOf(wave) {
    const { chunks } = this.engine;
    const chunk = chunks[bisect(0, chunks.length, (at) => chunks[at].first <= wave) - 1];
    return chunk && wave < chunk.first + chunk.waves && hasBlob(chunk.blob) ? chunk : undefined;
  }
}
