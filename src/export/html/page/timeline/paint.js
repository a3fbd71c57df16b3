// Paints one frame of the timeline.

import { PIPES } from "page/common/data.js";
import { bisect, counted, whole } from "page/common/numbers.js";
import { Columns } from "page/timeline/columns.js";
import { describeEngine } from "page/timeline/coverage.js";
import { paintFlight, paintSeries, paintUnit } from "page/timeline/paint_levels.js";
import { annotateWave, gatherWaves, inSight, paintScopes } from "page/timeline/paint_waves.js";
import { waveOfLeg } from "page/timeline/paths.js";
import { trackOf } from "page/timeline/places.js";
import { hasWaves, WAVE_HEIGHT } from "page/timeline/tracks.js";

/** @import { Run } from "page/common/run.js" */
/** @import { SharedSelection } from "page/common/selection.js" */
/** @import { Axis } from "page/timeline/axis.js" */
/** @import { Brush } from "page/timeline/brush.js" */
/** @import { Loader } from "page/timeline/loader.js" */
/** @import { Path } from "page/timeline/paths.js" */
/** @import { Place } from "page/timeline/places.js" */
/** @import { LaneTrack, Track } from "page/timeline/tracks.js" */

/** The names of the tracks stand left of the plot, and the ruler above it. */
export const NAMES_WIDTH = 124;
export const RULER_HEIGHT = 20;
/** The legs of a critical path are joined if they are this long on average. */
const JOINED_LEG_PIXELS = 12;

/**
 * @typedef {object} Scene
 * @property {Run} run
 * @property {SharedSelection} selection
 * @property {Axis} axis
 * @property {Brush} brush
 * @property {Loader} loader
 * @property {Track[]} tracks
 * @property {Set<number>} marked The selected rows of the listing.
 * @property {Place | null} selected
 * @property {Track | null} cursor The track without waves that the arrow keys have reached.
 * @property {Map<Track, number>} means Over the time in sight: a pipe's use, or the bytes in flight.
 */

/**
 * @param {Scene} scene
 * @param {number} scrolled The pixels of tracks above those in sight.
 * @param {number} height
 */
export function paintTimeline(scene, scrolled, height) {
  const { axis, brush, cursor, selection } = scene;
  const room = height - RULER_HEIGHT;
  const shown = scene.tracks.filter((t) => t.top + t.height > scrolled && t.top < scrolled + room);
  brush.begin(NAMES_WIDTH + axis.width, height);
  brush.context.translate(NAMES_WIDTH, RULER_HEIGHT);
  paintRuler(scene, room);
  brush.context.translate(0, -scrolled);
  brush.within(0, scrolled, axis.width, room, () => {
    for (const owner of new Set(shown.map(ownerOf))) if (owner) paintWaves(scene, owner, shown);
    for (const track of shown) {
      if (track.kind === "series") paintSeries(scene, track);
      if (track.kind === "flight") paintFlight(scene, track);
      if (track.kind === "unit") paintUnit(scene, track);
      if (track.kind === "lane") paintLane(scene, track);
    }
    for (const path of (selection.now.path && scene.loader.paths()?.value) || []) {
      if (shown.some(({ engine }) => engine === path.engine)) paintPath(scene, path);
    }
    const [aligned] = selection.now.aligned ?? [];
    if (aligned !== undefined)
      brush.fill("accent", Math.round(axis.x(aligned)) - 1, scrolled, 1, room);
    paintSelection(scene);
  });
  brush.within(-NAMES_WIDTH, scrolled, NAMES_WIDTH + axis.width, room, () => {
    for (const track of shown) paintName(scene, track);
    const outline = new Path2D();
    if (cursor)
      outline.rect(1 - NAMES_WIDTH, cursor.top, NAMES_WIDTH + axis.width - 2, cursor.height - 1);
    brush.stroke("accent", outline, 2);
  });
}

/**
 * The SIMD or the lane of workgroups that a track belongs to.
 * @param {Track} track
 */
function ownerOf(track) {
  return "simd" in track ? track.simd : "lane" in track ? track.lane : null;
}

/**
 * @param {Scene} scene
 * @param {number} room
 */
function paintRuler({ axis, brush }, room) {
  brush.text("cycles", -8, -RULER_HEIGHT / 2, { align: "right" });
  brush.fill("line", -NAMES_WIDTH, -1, NAMES_WIDTH + axis.width, 1);
  for (const time of axis.ticks()) {
    const x = Math.round(axis.x(time));
    brush.fill("grid", x, 0, 1, room);
    brush.fill("line", x, -RULER_HEIGHT + 5, 1, RULER_HEIGHT - 5);
    if (x + 7 * whole(time).length < axis.width) brush.text(whole(time), x + 4, -RULER_HEIGHT / 2);
  }
}

/**
 * @param {Scene} scene
 * @param {Track} track
 */
function paintName({ axis, brush, run, means }, track) {
  const { top, height } = track;
  const [engine, middle] = [run.dispatch.engines[track.engine], top + height / 2];
  const right = /** @type {const} */ ({ align: "right", room: NAMES_WIDTH - 14 });
  const strong = { colour: "ink", font: "strong" };
  if (track.kind === "engine") {
    brush.fill("band", -NAMES_WIDTH, top, NAMES_WIDTH + axis.width, height - 1);
    brush.text(`${track.folded ? "▸" : "▾"} SE ${engine.engine}`, 8 - NAMES_WIDTH, middle, strong);
    brush.text(describeEngine(engine), 4, middle);
  } else if (track.kind === "series" || track.kind === "flight") {
    brush.text(track.kind === "flight" ? "bytes in flight" : track.series.name, -8, middle, right);
  } else if (track.kind === "pipe") {
    const style = { ...right, font: "tiny" };
    brush.text(PIPES[track.pipe], -34, middle - 1, style);
    brush.text(`${Math.round(100 * (means.get(track) ?? 0))}%`, -8, middle - 1, style);
  } else if (track.kind === "unit") {
    const isTraced = track.unit.number === engine.traced_unit;
    const name = `${isTraced ? "traced: " : ""}${run.dispatch.unit} ${track.unit.number}`;
    if (height > 10) brush.text(name, -8, middle, isTraced ? { ...right, ...strong } : right);
  } else if (track.kind === "lane") {
    brush.text("Workgroups", 18 - NAMES_WIDTH, middle, strong);
  } else {
    const name = track.kind === "slot" ? `slot ${track.slot}` : `wave ${track.member}`;
    brush.text(name, -8, top + WAVE_HEIGHT / 2, { ...right, colour: "ink" });
    if (track.kind !== "slot" || track.slot !== track.simd.slots[0]) return;
    brush.text(`SIMD ${track.simd.simd}`, 18 - NAMES_WIDTH, top + WAVE_HEIGHT / 2, strong);
  }
}

/**
 * @param {Scene} scene
 * @param {ReturnType<typeof ownerOf>} owner
 * @param {Track[]} shown
 */
function paintWaves(scene, owner, shown) {
  const { axis, brush, loader } = scene;
  const tracks = scene.tracks.filter((track) => ownerOf(track) === owner);
  const waves = loader.waves(tracks[0].engine).value;
  if (!waves) return;
  const columns = new Columns(axis, waves.channels);
  const layers = brush.classColours.map((colour, channel) => ({ channel, colour }));
  if (brush.isolated >= 0) layers.unshift(...layers.splice(brush.isolated, 1));
  // A pipe's use is that of all slots, also those out of sight.
  const needsAll = tracks.some((track) => track.kind === "pipe" && shown.includes(track));
  for (const track of tracks) {
    const isShown = shown.includes(track);
    if (hasWaves(track) && (isShown || needsAll)) {
      const wide = gatherWaves(scene, track, waves, columns);
      if (!isShown) continue;
      brush.image(columns.picture(layers, WAVE_HEIGHT), track.top);
      for (const wave of wide) annotateWave(scene, track, waves, wave);
      if (track.kind === "slot") paintScopes(scene, track);
    } else if (track.kind === "pipe" && isShown) {
      const [channel, height] = [brush.classColours.length + track.pipe, track.height - 2];
      brush.fill("well", 0, track.top, axis.width, height);
      const colour = brush.channels(scene.run.classes[track.pipe].key);
      brush.image(columns.picture([{ channel, colour }], height), track.top);
      scene.means.set(track, columns.mean(channel));
    }
  }
}

/**
 * A bar for each workgroup, above its waves.
 * @type {(scene: Scene, track: LaneTrack) => void}
 */
function paintLane(scene, { lane: { groups }, workgroups, top, height }) {
  const { axis, brush } = scene;
  let at = bisect(0, groups.length, (n) => groups[n].end <= axis.from);
  for (let painted = -Infinity; groups[at]?.begin < axis.to; at++) {
    const { members, isKnown, begin, end } = groups[at];
    const [left, right] = inSight(scene, begin, end);
    if (right <= painted) continue;
    painted = right;
    brush.fill("scope-0", left, top, Math.max(1, right - left - 2), height - 3);
    if (right - left < 40) continue;
    const name = `workgroup ${workgroups.numberOf[members[0]]}: ${counted(members.length, "traced wave")}`;
    const text = isKnown
      ? `${name}, ${counted(end - begin, "cycle")}`
      : "a wave whose workgroup the trace does not tell";
    const x = Math.max(left, 0) + 3;
    brush.text(text, x, top + (height - 3) / 2, {
      colour: "ink",
      font: "tiny",
      room: right - x - 4,
    });
  }
}

/**
 * A line along the bottom of each wave while it is on the path.
 * @type {(scene: Scene, path: Path) => void}
 */
function paintPath(scene, { engine, legs }) {
  const { axis, brush, loader } = scene;
  const waves = loader.waves(engine).value;
  const first = bisect(0, legs.length, (at) => legs[at].end < axis.from);
  const shown = legs.slice(
    first,
    bisect(0, legs.length, (at) => legs[at].begin <= axis.to),
  );
  if (!waves || shown.length === 0) return;
  const pixels = (shown[shown.length - 1].end - shown[0].begin) * axis.scale;
  const isJoined = pixels >= shown.length * JOINED_LEG_PIXELS;
  /** @type {Map<number, number | undefined>} */
  const tops = new Map();
  const line = new Path2D();
  for (const [at, leg] of shown.entries()) {
    const wave = waveOfLeg(waves, leg);
    if (!tops.has(wave)) tops.set(wave, trackOf(scene, { engine, waves, wave })?.top);
    const [top, [left, right]] = [tops.get(wave), inSight(scene, leg.begin, leg.end)];
    if (top === undefined) return;
    line[isJoined && at > 0 ? "lineTo" : "moveTo"](left, top + WAVE_HEIGHT - 1);
    line.lineTo(right, top + WAVE_HEIGHT - 1);
  }
  brush.stroke("surface", line, 4);
  brush.stroke("late", line, 2);
}

/**
 * Outlines the selected wave or execution, and draws arrows from a wait to its loads.
 * @param {Scene} scene
 */
function paintSelection(scene) {
  const track = scene.selected && trackOf(scene, scene.selected);
  if (!scene.selected || !track) return;
  const { waves, wave, detail, execution } = scene.selected;
  const path = new Path2D();
  /** @type {(begin: number, end: number) => void} */
  const outline = (begin, end) => {
    const [left, right] = inSight(scene, begin, end);
    path.rect(left, track.top, Math.max(right - left, 2), WAVE_HEIGHT);
  };
  if (detail && execution >= 0) {
    outline(detail.begin[execution], detail.end(execution));
    const [wait] = inSight(scene, detail.begin[execution], 0);
    for (const load of detail.loads.get(execution) ?? []) {
      const [x] = inSight(scene, detail.issued(load), 0);
      path.addPath(new Path2D(`M${wait} ${track.top}v-5H${x}v9m-3 -4l3 4l3 -4`));
    }
  } else {
    outline(waves.begin[wave], waves.end[wave]);
  }
  scene.brush.stroke("surface", path, 3.5);
  scene.brush.stroke("ink", path, 1.5);
}
