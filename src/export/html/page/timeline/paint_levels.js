// Paints the tracks that show a level over time: occupancy, counters, bytes in flight, and each CU.

import { mean, percent, whole } from "page/common/numbers.js";
import { bytesInFlight } from "page/timeline/in_flight.js";
import { inSight } from "page/timeline/paint_waves.js";

/** @import { Series } from "page/common/data.js" */
/** @import { Axis } from "page/timeline/axis.js" */
/** @import { Scene } from "page/timeline/paint.js" */
/** @import { FlightTrack, SeriesTrack, Track, UnitTrack } from "page/timeline/tracks.js" */

/** @type {(levels: number[] | Float64Array) => number} */
const peakOf = (levels) => [...levels].reduce((a, b) => Math.max(a, b), 0);

/**
 * The mean of a series in each pixel column.
 * @type {(axis: Axis, series: Series) => Float64Array}
 */
function levelsOf(axis, { from, step, values }) {
  return new Float64Array(axis.width).map((_, x) => {
    const first = Math.floor((axis.time(x) - from) / step);
    const end = Math.max(first + 1, Math.floor((axis.time(x + 1) - from) / step));
    let total = 0;
    for (let at = first; at < end; at++) total += values[at] ?? 0;
    return total / (end - first);
  });
}

/**
 * @param {Scene} scene
 * @param {Float64Array} levels By pixel column.
 * @param {number} bottom
 * @param {number} scale The pixels for a level of 1.
 */
function paintLevels({ brush }, levels, bottom, scale, colour = "series") {
  for (let x = 0, left = 0; x < levels.length; x++) {
    if (levels[x + 1] === levels[x]) continue;
    const tall = levels[x] * scale;
    if (tall > 0) brush.fill(colour, left, bottom - tall, x + 1 - left, tall);
    left = x + 1;
  }
}

/** @type {(scene: Scene, track: Track, levels: Float64Array, most: number, caption: string) => void} */
function paintCaptioned(scene, { top, height }, levels, most, caption) {
  paintLevels(scene, levels, top + height - 1, (height - 4) / most);
  scene.brush.fill("line", 0, top + height - 1, scene.axis.width, 1);
  scene.brush.text(caption, 4, top + height / 2 + 1, { colour: "ink", font: "tiny" });
}

/** @type {(scene: Scene, track: SeriesTrack) => void} */
export function paintSeries(scene, track) {
  const most = peakOf(track.series.values);
  const peak = most < 1 ? Number(most.toPrecision(2)) : mean(most);
  paintCaptioned(
    scene,
    track,
    levelsOf(scene.axis, track.series),
    most,
    `peak ${peak} ${track.series.unit}`,
  );
}

/** @type {(scene: Scene, track: FlightTrack) => void} */
export function paintFlight(scene, track) {
  const waves = scene.loader.waves(track.engine).value;
  if (!waves) return;
  const levels = bytesInFlight(scene, waves);
  const most = peakOf(levels);
  scene.means.set(track, levels.reduce((a, b) => a + b, 0) / levels.length);
  paintCaptioned(scene, track, levels, most, `up to ${whole(most)} B`);
}

/**
 * The waves that a CU holds, and the time for which it stands empty while its engine still runs.
 * @type {(scene: Scene, track: UnitTrack) => void}
 */
export function paintUnit(scene, { engine, unit: { series, extent }, most, top, height }) {
  const { axis, brush, run } = scene;
  const { end } = run.dispatch.engines[engine];
  const [[left, right], [start, last]] = [inSight(scene, ...extent), inSight(scene, 0, end)];
  brush.fill("well", start, top, last - start, height - 1);
  // A step of the series is longer than the time by which a start or an end is known.
  const levels = levelsOf(axis, series).map((level, x) => (left <= x && x < right ? level : 0));
  paintLevels(scene, levels, top + height - 1, (height - 1) / most, "own-cost");
  brush.fill("empty", right, top, last - right, height - 1);
  const text = `empty for the last ${percent(end - extent[1], end)}`;
  const style = {
    colour: "ink",
    font: "tiny",
    room: height > 10 && last - right > 130 ? Infinity : 0,
  };
  brush.text(text, Math.max(right, 0) + 4, top + height / 2 - 1, style);
}
