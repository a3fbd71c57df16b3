// Which execution of one version of a kernel corresponds to one of the other.

import { placeOfWave } from "page/timeline/places.js";
import { typicalExecutions } from "page/timeline/typical.js";

/** @import { Scene } from "page/timeline/paint.js" */
/** @import { Executed } from "page/timeline/places.js" */

/**
 * The wave that has the same engine, slot and turn in that slot. Failing that, a typical wave.
 * @type {(other: Scene, from: Executed, row: number) => Promise<Executed | undefined>}
 */
async function waveLike(other, { waves: own, wave }, row) {
  const engine = other.run.dispatch.engines.findIndex((e) => e.engine === own.engine.engine);
  if (engine >= 0) {
    const waves = await other.loader.waves(engine).promise;
    const [ours, theirs] = [own, waves].map((all) => all.ofSlot(own.simd[wave], own.slot[wave]));
    const like = theirs[Math.min(ours.indexOf(wave), theirs.length - 1)];
    const place = like === undefined ? null : await placeOfWave(other, engine, like);
    if (place?.detail?.runsIn(like, row).length) return { ...place, detail: place.detail };
  }
  return (await typicalExecutions(other, row))[0];
}

/**
 * The execution of `row` that has the same number in a like wave. If the versions run it unequally
 * often, as after unrolling, the one that is as far through the wave.
 * @type {(other: Scene, from: Executed, row: number) => Promise<Executed | null>}
 */
export async function counterpartOf(other, from, row) {
  const like = await waveLike(other, from, row);
  if (!like) return null;
  const ours = from.detail.runsIn(from.wave, from.detail.row[from.execution]);
  const theirs = like.detail.runsIn(like.wave, row);
  const part = ours.indexOf(from.execution) / Math.max(1, ours.length - 1);
  return { ...like, execution: theirs[Math.round(part * (theirs.length - 1))] };
}

/**
 * When the other version passes the place of an instruction that it lacks: after the landmark before
 * it, or else before the landmark that follows.
 * @param {Scene} other
 * @param {Executed} from
 * @param {Map<number, number>} landmarks The other version's row for each such row of this one.
 */
export async function gapOf(other, from, landmarks) {
  const [first, end] = from.detail.range(from.wave);
  for (const step of [-1, 1]) {
    for (let execution = from.execution; first <= execution && execution < end; execution += step) {
      const row = landmarks.get(from.detail.row[execution]);
      if (row === undefined) continue;
      const place = await counterpartOf(other, { ...from, execution }, row);
      if (!place) return null;
      const { detail, execution: at } = place;
      return { place, time: step < 0 ? detail.end(at) : detail.begin[at] };
    }
  }
  return null;
}
