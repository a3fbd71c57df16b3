// The bytes of the traced waves' vector loads that no wait has retired yet.

import { clamp } from "page/common/numbers.js";

/** @import { Run } from "page/common/run.js" */
/** @import { Detail } from "page/timeline/detail.js" */
/** @import { Scene } from "page/timeline/paint.js" */
/** @import { Waves } from "page/timeline/waves.js" */

/** A wave that is narrower than this counts with its mean. */
const DETAIL_PIXELS = 48;

/** @type {WeakMap<Detail, Map<number, number[]>>} By wave, each load's begin, end and lane bytes. */
const known = new WeakMap();

/** @type {(run: Run, detail: Detail, wave: number) => number[]} */
function loadsOf({ rows }, detail, wave) {
  const ofWaves = known.get(detail) ?? new Map();
  known.set(detail, ofWaves);
  if (ofWaves.has(wave)) return ofWaves.get(wave);
  /** @type {number[]} */
  const loads = [];
  const [[first, end], seen] = [detail.range(wave), new Set()];
  // A flat load is retired from two counters, and counts until the later wait.
  for (let wait = end - 1; wait >= first; wait--) {
    for (const load of detail.loads.get(wait) ?? []) {
      const bytes = rows[detail.row[load]]?.lane_bytes;
      if (!bytes || seen.has(load)) continue;
      seen.add(load);
      loads.push(detail.issued(load), detail.issued(wait) + detail.issue[wait], bytes);
    }
  }
  ofWaves.set(wave, loads);
  return loads;
}

/**
 * The mean bytes in each pixel column.
 * @param {Scene} scene
 * @param {Waves} waves
 */
export function bytesInFlight({ axis, loader, run }, waves) {
  const { from, scale, width } = axis;
  const levels = new Float64Array(width + 2);
  /** @type {(time: number, bytes: number) => void} */
  const rise = (time, bytes) => {
    const x = clamp((time - from) * scale, 0, width);
    const column = Math.floor(x);
    levels[column] += bytes * (column + 1 - x);
    levels[column + 1] += bytes * (x - column);
  };
  for (const { simd, slots } of waves.engine.simds) {
    for (const wave of slots.flatMap((slot) => waves.between(waves.ofSlot(simd, slot), axis))) {
      const [begin, end] = [waves.begin[wave], waves.end[wave]];
      if (waves.byteCycles[wave] === 0) continue;
      const isWide = (end - begin) * scale >= DETAIL_PIXELS;
      const detail = isWide ? loader.detail(waves, wave)?.value : undefined;
      const loads = detail
        ? loadsOf(run, detail, wave)
        : [begin, end, waves.byteCycles[wave] / (end - begin)];
      const lanes = run.dispatch.lanes[waves.kernel[wave]];
      for (let at = 0; at < loads.length; at += 3) {
        rise(loads[at], lanes * loads[at + 2]);
        rise(loads[at + 1], -lanes * loads[at + 2]);
      }
    }
  }
  for (let column = 1; column < width; column++) levels[column] += levels[column - 1];
  return levels.subarray(0, width).map((level) => Math.max(0, Math.round(level)));
}
