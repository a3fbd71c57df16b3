// The workgroups of one shader engine's traced waves. `workgroups.rs` writes this.

import { inflate, Numbers } from "page/common/blobs.js";
import { largest } from "page/common/numbers.js";

/** @import { Waves } from "page/timeline/waves.js" */

/**
 * @typedef {object} Workgroup
 * @property {number[]} members Its traced waves, by SIMD and slot.
 * @property {boolean} isKnown Otherwise it is one wave, whose fellows the trace does not tell.
 * @property {number} begin
 * @property {number} end
 * @property {number} releases How often its barriers opened.
 */

/**
 * Workgroups that follow one another, and so can share rows.
 * @typedef {{groups: Workgroup[], rows: number[][]}} Lane `rows` has each n-th member.
 */

export class Workgroups {
  /** @type {Workgroup[]} By rising begin. */
  all = [];
  /** @type {Map<number, number[]>} By wave, the executions of the barriers that waited for it. */
  lastAt = new Map();
  /** @type {Lane[] | undefined} */
  #lanes;

  /**
   * @param {Waves} waves
   * @param {Numbers} numbers
   */
  constructor(waves, numbers) {
    for (let left = waves.engine.workgroups[1], wave = 0; left > 0; left--) {
      const isKnown = numbers.next() > 0;
      const members = Array.from({ length: numbers.next() }, () => {
        wave += numbers.signed();
        return wave;
      });
      const releases = numbers.next();
      for (let release = 0, execution = 0; release < releases; release++) {
        const last = members[numbers.next()];
        execution += numbers.signed();
        if (!this.lastAt.get(last)?.push(execution)) this.lastAt.set(last, [execution]);
      }
      const [begin, end] = [waves.begin[members[0]], largest(members.map((w) => waves.end[w]))];
      members.sort((a, b) => waves.simd[a] - waves.simd[b] || waves.slot[a] - waves.slot[b]);
      this.all.push({ members, isKnown, begin, end, releases });
    }
    this.all.sort((a, b) => a.begin - b.begin);
    /** By wave, its workgroup's position in `all`. */
    this.numberOf = new Uint32Array(waves.engine.waves);
    for (const [number, { members }] of this.all.entries()) {
      for (const wave of members) this.numberOf[wave] = number;
    }
  }

  /** @param {Promise<Waves>} waves @param {string} blob */
  static async load(waves, blob) {
    const bytes = await inflate(blob);
    return new Workgroups(await waves, new Numbers(bytes));
  }

  get lanes() {
    if (this.#lanes) return this.#lanes;
    /** @type {Lane[]} */
    const lanes = [];
    for (const group of this.all) {
      const free = lanes.find(({ groups }) => groups[groups.length - 1].end <= group.begin);
      const lane = free ?? { groups: [], rows: [] };
      if (!free) lanes.push(lane);
      lane.groups.push(group);
      for (const [at, wave] of group.members.entries()) {
        if (!lane.rows[at]?.push(wave)) lane.rows[at] = [wave];
      }
    }
    this.#lanes = lanes;
    return lanes;
  }
}
