// Paints one frame of the timeline.

import { PIPES } from "page/common/data.js";
import { largest, mean, whole } from "page/common/numbers.js";
import { Columns } from "page/timeline/columns.js";
import { describeEngine } from "page/timeline/coverage.js";
import { annotateWave, gatherSlot, inSight, paintScopes } from "page/timeline/paint_slot.js";
import { WAVE_HEIGHT } from "page/timeline/tracks.js";

/** @import { Simd } from "page/common/data.js" */
/** @import { Run } from "page/common/run.js" */
/** @import { Axis } from "page/timeline/axis.js" */
/** @import { Brush } from "page/timeline/brush.js" */
/** @import { Loader } from "page/timeline/loader.js" */
/** @import { Place } from "page/timeline/places.js" */
/** @import { SeriesTrack, Track } from "page/timeline/tracks.js" */

/** The names of the tracks stand left of the plot, and the ruler above it. */
export const NAMES_WIDTH = 124;
export const RULER_HEIGHT = 20;

/**
 * @typedef {object} Scene
 * @property {Run} run
 * @property {Axis} axis
 * @property {Brush} brush
 * @property {Loader} loader
 * @property {Track[]} tracks
 * @property {Set<number>} marked The selected rows of the listing.
 * @property {Place | null} selected
 * @property {Map<Track, number>} busy For each pipe, the part of the time in sight that it is in use.
 */

/**
 * @param {Scene} scene
 * @param {number} scrolled The pixels of tracks above those in sight.
 * @param {number} height
 */
export function paintTimeline(scene, scrolled, height) {
  const { axis, brush } = scene;
  const room = height - RULER_HEIGHT;
  const shown = scene.tracks.filter((t) => t.top + t.height > scrolled && t.top < scrolled + room);
  brush.begin(NAMES_WIDTH + axis.width, height);
  brush.context.translate(NAMES_WIDTH, RULER_HEIGHT);
  paintRuler(scene, room);
  brush.context.translate(0, -scrolled);
  brush.within(0, scrolled, axis.width, room, () => {
    for (const simd of new Set(shown.map((track) => ("simd" in track ? track.simd : null)))) {
      if (simd) paintSimd(scene, simd, shown);
    }
    for (const track of shown) if (track.kind === "series") paintSeries(scene, track);
    paintSelection(scene);
  });
  brush.within(-NAMES_WIDTH, scrolled, NAMES_WIDTH + axis.width, room, () => {
    for (const track of shown) paintName(scene, track);
  });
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
function paintName({ axis, brush, run, busy }, track) {
  const { top, height } = track;
  const right = /** @type {const} */ ({ align: "right", room: NAMES_WIDTH - 14 });
  const strong = { colour: "ink", font: "strong" };
  if (track.kind === "engine") {
    const engine = run.dispatch.engines[track.engine];
    brush.fill("band", -NAMES_WIDTH, top, NAMES_WIDTH + axis.width, height - 1);
    const title = `${track.folded ? "▸" : "▾"} SE ${engine.engine}`;
    brush.text(title, 8 - NAMES_WIDTH, top + height / 2, strong);
    brush.text(describeEngine(engine), 4, top + height / 2);
  } else if (track.kind === "series") {
    brush.text(track.series.name, -8, top + height / 2, right);
  } else if (track.kind === "pipe") {
    const [middle, style] = [top + height / 2 - 1, { ...right, font: "tiny" }];
    brush.text(PIPES[track.pipe], -34, middle, style);
    brush.text(`${Math.round(100 * (busy.get(track) ?? 0))}%`, -8, middle, style);
  } else {
    const middle = top + WAVE_HEIGHT / 2;
    brush.text(`slot ${track.slot}`, -8, middle, { ...right, colour: "ink" });
    if (track.slot !== track.simd.slots[0]) return;
    brush.text(`SIMD ${track.simd.simd}`, 18 - NAMES_WIDTH, middle, strong);
  }
}

/**
 * @param {Scene} scene
 * @param {Simd} simd
 * @param {Track[]} shown
 */
function paintSimd(scene, simd, shown) {
  const { axis, brush, loader } = scene;
  const tracks = scene.tracks.filter((track) => "simd" in track && track.simd === simd);
  const waves = loader.waves(tracks[0].engine).value;
  if (!waves) return;
  const columns = new Columns(axis, waves.channels);
  const layers = brush.classColours.map((colour, channel) => ({ channel, colour }));
  if (brush.isolated >= 0) layers.unshift(...layers.splice(brush.isolated, 1));
  // A pipe's use is that of all slots, also those out of sight.
  const needsAll = tracks.some((track) => track.kind === "pipe" && shown.includes(track));
  for (const track of tracks) {
    const isShown = shown.includes(track);
    if (track.kind === "slot" && (isShown || needsAll)) {
      const wide = gatherSlot(scene, track, waves, columns);
      if (!isShown) continue;
      brush.image(columns.picture(layers, WAVE_HEIGHT), track.top);
      for (const wave of wide) annotateWave(scene, track, waves, wave);
      paintScopes(scene, track);
    } else if (track.kind === "pipe" && isShown) {
      const [channel, height] = [brush.classColours.length + track.pipe, track.height - 2];
      brush.fill("well", 0, track.top, axis.width, height);
      const colour = brush.channels(scene.run.classes[track.pipe].key);
      brush.image(columns.picture([{ channel, colour }], height), track.top);
      scene.busy.set(track, columns.mean(channel));
    }
  }
}

/**
 * @param {Scene} scene
 * @param {SeriesTrack} track
 */
function paintSeries({ axis, brush }, { series: { from, step, values, unit }, top, height }) {
  const most = largest(values);
  for (let x = 0; x < axis.width && most > 0; x++) {
    const first = Math.floor((axis.time(x) - from) / step);
    const end = Math.max(first + 1, Math.floor((axis.time(x + 1) - from) / step));
    let total = 0;
    for (let at = first; at < end; at++) total += values[at] ?? 0;
    const tall = ((height - 4) * total) / (end - first) / most;
    brush.fill("series", x, top + height - 1 - tall, 1, tall);
  }
  brush.fill("line", 0, top + height - 1, axis.width, 1);
  const peak = most < 1 ? Number(most.toPrecision(2)) : mean(most);
  brush.text(`peak ${peak} ${unit}`, 4, top + height / 2 + 1, { colour: "ink", font: "tiny" });
}

/**
 * Outlines the selected wave or execution, and draws arrows from a wait to its loads.
 * @param {Scene} scene
 */
function paintSelection(scene) {
  if (!scene.selected) return;
  const { track, waves, wave, detail, execution } = scene.selected;
  if (!scene.tracks.includes(track)) return;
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
      const [x] = inSight(scene, detail.begin[load] + detail.stall[load], 0);
      path.addPath(new Path2D(`M${wait} ${track.top}v-5H${x}v9m-3 -4l3 4l3 -4`));
    }
  } else {
    outline(waves.begin[wave], waves.end[wave]);
  }
  scene.brush.stroke("surface", path, 3.5);
  scene.brush.stroke("ink", path, 1.5);
}
