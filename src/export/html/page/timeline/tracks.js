// The rows of the timeline, from the top.

import { hasBlob } from "page/common/blobs.js";
import { sum } from "page/common/numbers.js";

/** @import { Engine, Series, Simd, Unit } from "page/common/data.js" */
/** @import { Run } from "page/common/run.js" */
/** @import { Lane, Workgroups } from "page/timeline/workgroups.js" */

export const WAVE_HEIGHT = 16;
/** Below each wave, for the marks of the selected instructions. */
export const MARK_HEIGHT = 3;
export const SCOPE_HEIGHT = 12;
const HEIGHTS = { engine: 22, series: 24, flight: 28, pipe: 11, lane: 16, unit: 14, gap: 6 };
/** With more CUs than this, each gets a thin row without a name. */
const MOST_NAMED_UNITS = 48;
const THIN_UNIT_HEIGHT = 5;

/** @typedef {{engine: number, top: number, height: number}} Placed `engine` is a position. */
/** @typedef {Placed & {kind: "engine", folded: boolean}} EngineTrack */
/** @typedef {Placed & {kind: "series", series: Series}} SeriesTrack */
/** @typedef {Placed & {kind: "flight"}} FlightTrack */
/** @typedef {Placed & {kind: "slot", simd: Simd, slot: number, depth: number}} SlotTrack */
/** @typedef {Placed & {kind: "pipe", simd: Simd, pipe: number}} PipeTrack */
/** @typedef {Placed & {kind: "lane", lane: Lane, workgroups: Workgroups}} LaneTrack */
/** @typedef {Placed & {kind: "member", lane: Lane, member: number}} MemberTrack */
/** @typedef {Placed & {kind: "unit", unit: Unit, most: number}} UnitTrack */
/** @typedef {SlotTrack | MemberTrack} WaveTrack */
/** @typedef {EngineTrack | SeriesTrack | FlightTrack | WaveTrack | PipeTrack | LaneTrack | UnitTrack} Track */

/**
 * @typedef {object} Wanted
 * @property {Set<number>} folded The engines that show only their heading.
 * @property {boolean} withPipes
 * @property {(Workgroups | undefined)[]} [workgroups] By engine, to group the waves by.
 * @property {Unit[][]} [units] By engine, to show in place of all else.
 */

class Layout {
  /** @type {Track[]} */
  tracks = [];
  height = 0;

  /** @type {(engine: number, height: number) => Placed} */
  place(engine, height) {
    this.height += height;
    return { engine, top: this.height - height, height };
  }

  /** @type {(at: number, engine: Engine, withPipes: boolean) => void} */
  addSimds(at, engine, withPipes) {
    const depth = hasBlob(engine.scopes) ? engine.scope_depth : 0;
    const slotHeight = WAVE_HEIGHT + MARK_HEIGHT + depth * SCOPE_HEIGHT;
    for (const simd of engine.simds) {
      this.height += HEIGHTS.gap;
      for (const slot of simd.slots) {
        this.tracks.push({ kind: "slot", simd, slot, depth, ...this.place(at, slotHeight) });
      }
      for (const pipe of withPipes ? simd.pipes : []) {
        this.tracks.push({ kind: "pipe", simd, pipe, ...this.place(at, HEIGHTS.pipe) });
      }
    }
  }

  /** @type {(at: number, workgroups: Workgroups) => void} */
  addLanes(at, workgroups) {
    for (const lane of workgroups.lanes) {
      this.height += HEIGHTS.gap;
      this.tracks.push({ kind: "lane", lane, workgroups, ...this.place(at, HEIGHTS.lane) });
      for (const member of lane.rows.keys()) {
        const placed = this.place(at, WAVE_HEIGHT + MARK_HEIGHT);
        this.tracks.push({ kind: "member", lane, member, ...placed });
      }
    }
  }
}

/**
 * @param {Run} run
 * @param {Wanted} wanted
 */
export function layOutTracks(
  { dispatch: { engines }, rows },
  { folded, withPipes, workgroups, units },
) {
  const layout = new Layout();
  const { tracks } = layout;
  const hasLoads = rows.some(({ lane_bytes, figures }) => lane_bytes > 0 && figures.hits > 0);
  const isThin = sum(units?.map(({ length }) => length) ?? []) > MOST_NAMED_UNITS;
  const most = units?.flat().reduce((n, { series }) => Math.max(n, ...series.values), 1) ?? 1;
  const order = [...engines.keys()];
  if (!units) order.sort((a, b) => Math.sign(engines[b].waves) - Math.sign(engines[a].waves));
  for (const at of order) {
    const [engine, groups] = [engines[at], workgroups?.[at]];
    tracks.push({ kind: "engine", folded: folded.has(at), ...layout.place(at, HEIGHTS.engine) });
    if (folded.has(at)) continue;
    for (const unit of units?.[at] ?? []) {
      const placed = layout.place(at, isThin ? THIN_UNIT_HEIGHT : HEIGHTS.unit);
      tracks.push({ kind: "unit", unit, most, ...placed });
    }
    if (units) continue;
    for (const series of engine.series) {
      tracks.push({ kind: "series", series, ...layout.place(at, HEIGHTS.series) });
    }
    if (hasLoads && engine.waves > 0)
      tracks.push({ kind: "flight", ...layout.place(at, HEIGHTS.flight) });
    if (groups) layout.addLanes(at, groups);
    else layout.addSimds(at, engine, withPipes);
    layout.height += HEIGHTS.gap;
  }
  return layout;
}

/** @type {(track: Track) => track is WaveTrack} */
export const hasWaves = (track) => track.kind === "slot" || track.kind === "member";
