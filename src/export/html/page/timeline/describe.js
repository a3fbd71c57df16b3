// What the timeline says about a wave, an execution or a track.

import { largestClasses } from "page/common/cycles.js";
import { PIPES } from "page/common/data.js";
import { el } from "page/common/dom.js";
import { counted, percent, whole } from "page/common/numbers.js";
import { timesOf } from "page/timeline/places.js";

/** @import { Run } from "page/common/run.js" */
/** @import { Scene } from "page/timeline/paint.js" */
/** @import { Place } from "page/timeline/places.js" */
/** @import { PipeTrack, SeriesTrack } from "page/timeline/tracks.js" */

/**
 * @param {Run} run
 * @param {Place} place
 */
function describeWave({ classes, dispatch }, { waves, wave }) {
  const where = `SE ${waves.engine.engine}, SIMD ${waves.simd[wave]}, slot ${waves.slot[wave]}`;
  const kernel = dispatch.kernels.length > 1 ? ` of ${dispatch.kernels[waves.kernel[wave]]}` : "";
  const facts = [
    `${counted(waves.end[wave] - waves.begin[wave], "cycle")} from ${whole(waves.begin[wave])}`,
    counted(waves.instructions[wave], "instruction"),
    ...(waves.finished[wave] ? [] : ["cut off"]),
  ];
  const cycles = largestClasses(classes, [...waves.totalsOf(wave).subarray(0, classes.length)], 1);
  return el("p", "wave", el("b", {}, `Wave${kernel} on ${where}`), facts.join(", "), ...cycles);
}

/**
 * @param {Run} run
 * @param {Place} place
 */
function describeExecution({ classes, rows }, place) {
  const { detail, execution: at } = place;
  if (!detail || at < 0) return null;
  const cycles = classes.map(() => 0);
  cycles[detail.stallClass[at]] += detail.stall[at];
  cycles[detail.issueClass[at]] += detail.issue[at];
  cycles[detail.afterClass[at]] += detail.after[at];
  const [begin, end] = timesOf(place);
  const row = rows[detail.row[at]];

  const loads = detail.loads.get(at) ?? [];
  const newest = loads.reduce((a, b) => Math.max(a, b), 0);
  const lead = counted(Math.max(0, begin - detail.begin[newest] - detail.stall[newest]), "cycle");
  const waits = `waits for ${counted(loads.length, "operation")}, the last issued ${lead} before`;
  return el(
    "p",
    "execution",
    el("code", {}, row ? `${row.address} ${row.text}` : "unknown instruction"),
    `${counted(end - begin, "cycle")} from ${whole(begin)}`,
    ...largestClasses(classes, cycles, 1),
    loads.length > 0 ? el("span", {}, waits) : null,
  );
}

/**
 * @param {Scene} scene
 * @param {Place} place
 * @param {number} time Where in it, for the marker scopes.
 */
export function describePlace({ run, loader }, place, time) {
  const { track, waves } = place;
  const scopes = loader.scopes(track.engine)?.value;
  const names = [...Array(track.depth).keys()]
    .flatMap((depth) => scopes?.between(track, depth, time, time) ?? [])
    .map(({ name, begin, end }) => `${waves.engine.scope_names[name]} (${whole(end - begin)})`);
  const lines = [describeExecution(run, place), describeWave(run, place)];
  if (names.length > 0) (lines[0] ?? lines[1])?.append(el("span", {}, `in ${names.join(" › ")}`));
  return lines.filter((line) => line !== null);
}

/**
 * @param {Scene} scene
 * @param {SeriesTrack | PipeTrack} track
 * @param {number} time
 */
export function describeTrack({ busy }, track, time) {
  if (track.kind === "pipe") {
    const text = `of SIMD ${track.simd.simd} is busy for ${percent(busy.get(track) ?? 0, 1)} of the time in sight`;
    return [el("p", {}, el("b", {}, PIPES[track.pipe]), text)];
  }
  const { name, unit, from, step, values } = track.series;
  const at = Math.floor((time - from) / step);
  const when = `${step > 1 ? `mean of ${whole(step)} cycles from` : "at"} ${whole(from + at * step)}`;
  return [el("p", {}, el("b", {}, name), `${values[at] ?? 0} ${unit}, ${when}`)];
}
