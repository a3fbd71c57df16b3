// The rows of the timeline, from the top.

import { hasBlob } from "page/common/blobs.js";

/** @import { Engine, Series, Simd } from "page/common/data.js" */

export const WAVE_HEIGHT = 16;
/** Below each wave, for the marks of the selected instructions. */
export const MARK_HEIGHT = 3;
export const SCOPE_HEIGHT = 12;
const HEIGHTS = { engine: 22, series: 24, pipe: 11, gap: 6 };

/** @typedef {{engine: number, top: number, height: number}} Placed `engine` is a position. */
/** @typedef {Placed & {kind: "engine", folded: boolean}} EngineTrack */
/** @typedef {Placed & {kind: "series", series: Series}} SeriesTrack */
/** @typedef {Placed & {kind: "slot", simd: Simd, slot: number, depth: number}} SlotTrack */
/** @typedef {Placed & {kind: "pipe", simd: Simd, pipe: number}} PipeTrack */
/** @typedef {EngineTrack | SeriesTrack | SlotTrack | PipeTrack} Track */

/**
 * @param {Engine[]} engines
 * @param {Set<number>} folded The engines that show only their heading.
 * @param {boolean} withPipes
 */
export function layOutTracks(engines, folded, withPipes) {
  /** @type {Track[]} */
  const tracks = [];
  let bottom = 0;
  /** @type {(engine: number, height: number) => Placed} */
  const place = (engine, height) => {
    bottom += height;
    return { engine, top: bottom - height, height };
  };
  const tracedFirst = [...engines.keys()];
  tracedFirst.sort((a, b) => Math.sign(engines[b].waves) - Math.sign(engines[a].waves));
  for (const at of tracedFirst) {
    tracks.push({ kind: "engine", folded: folded.has(at), ...place(at, HEIGHTS.engine) });
    if (folded.has(at)) continue;
    for (const series of engines[at].series) {
      tracks.push({ kind: "series", series, ...place(at, HEIGHTS.series) });
    }
    const depth = hasBlob(engines[at].scopes) ? engines[at].scope_depth : 0;
    const slotHeight = WAVE_HEIGHT + MARK_HEIGHT + depth * SCOPE_HEIGHT;
    for (const simd of engines[at].simds) {
      bottom += HEIGHTS.gap;
      for (const slot of simd.slots) {
        tracks.push({ kind: "slot", simd, slot, depth, ...place(at, slotHeight) });
      }
      for (const pipe of withPipes ? simd.pipes : []) {
        tracks.push({ kind: "pipe", simd, pipe, ...place(at, HEIGHTS.pipe) });
      }
    }
    bottom += HEIGHTS.gap;
  }
  return { tracks, height: bottom };
}
