// The critical paths of the workgroups that `sqtt explain` samples. `workgroups.rs` writes this.

import { inflate, Numbers } from "page/common/blobs.js";

/** @import { Dispatch } from "page/common/data.js" */
/** @import { Waves } from "page/timeline/waves.js" */
/** @typedef {{simd: number, slot: number, begin: number, end: number}} Leg A stretch in one wave. */
/** @typedef {{engine: number, legs: Leg[]}} Path `engine` is a position. */

/** @param {Dispatch} dispatch */
export async function loadPaths({ engines, paths: [blob, length] }) {
  const numbers = new Numbers(await inflate(blob));
  return Array.from({ length }, () => {
    const number = numbers.next();
    const engine = engines.findIndex((other) => other.engine === number);
    let end = numbers.signed() - engines[engine].origin;
    const legs = Array.from({ length: numbers.next() }, () => {
      const [simd, slot, begin] = [numbers.next(), numbers.next(), end];
      end += numbers.signed();
      return { simd, slot, begin, end };
    });
    return { engine, legs };
  });
}

/** @type {(waves: Waves, leg: Leg) => number} */
export function waveOfLeg(waves, { simd, slot, end }) {
  const slotWaves = waves.ofSlot(simd, slot);
  return slotWaves[waves.firstAfter(slotWaves, end - 1)];
}
