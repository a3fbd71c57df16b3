// What the timeline says about a wave, an execution or a track.

import { largestClasses } from "page/common/cycles.js";
import { PIPES } from "page/common/data.js";
import { el } from "page/common/dom.js";
import { counted, percent, whole } from "page/common/numbers.js";
import { describeEngine } from "page/timeline/coverage.js";
import { isExecution, timesOf } from "page/timeline/places.js";

/** @import { Series } from "page/common/data.js" */
/** @import { Scene } from "page/timeline/paint.js" */
/** @import { Executed, Place } from "page/timeline/places.js" */
/** @import { Track } from "page/timeline/tracks.js" */

/** @type {(scene: Scene, place: Place) => HTMLElement} */
function describeWave({ run: { classes, dispatch }, loader }, place) {
  const { engine, waves, wave } = place;
  const workgroups = loader.workgroups(engine)?.value;
  const number = workgroups?.numberOf[wave] ?? -1;
  const group = workgroups?.all[number].isKnown ? `, workgroup ${number}` : "";
  const where = `SE ${waves.engine.engine}, SIMD ${waves.simd[wave]}, slot ${waves.slot[wave]}${group}`;
  const kernel = dispatch.kernels.length > 1 ? ` of ${dispatch.kernels[waves.kernel[wave]]}` : "";
  const name = el("b", {}, `Wave${kernel} on ${where}`);
  if (isExecution(place)) return el("p", "wave", name);
  const facts = [
    `${counted(waves.end[wave] - waves.begin[wave], "cycle")} from ${whole(waves.begin[wave])}`,
    counted(waves.instructions[wave], "instruction"),
    ...(waves.finished[wave] ? [] : ["cut off"]),
  ];
  const cycles = largestClasses(classes, [...waves.totalsOf(wave).subarray(0, classes.length)], 1);
  return el("p", "wave", name, el("span", {}, facts.join(", ")), ...cycles);
}

/** @type {(scene: Scene, place: Executed) => HTMLElement} */
function describeExecution({ run, loader }, place) {
  const { engine, wave, detail, execution: at } = place;
  const row = run.rows[detail.row[at]];
  const classes = run.classes.map(({ key, name }, n) => ({
    key,
    name: row ? name : run.nameWithoutCode(n),
  }));
  const cycles = classes.map(() => 0);
  cycles[detail.stallClass[at]] += detail.stall[at];
  cycles[detail.issueClass[at]] += detail.issue[at];
  cycles[detail.afterClass[at]] += detail.after[at];
  const [begin, end] = timesOf(place);

  const loads = detail.loads.get(at) ?? [];
  const newest = loads.reduce((a, b) => Math.max(a, b), 0);
  const lead = counted(Math.max(0, begin - detail.issued(newest)), "cycle");
  const waits = `waits for ${counted(loads.length, "operation")}, the last issued ${lead} before`;
  const isLast = loader
    .workgroups(engine)
    ?.value?.lastAt.get(wave)
    ?.includes(at - detail.range(wave)[0]);
  return el(
    "p",
    "execution",
    el("code", {}, row ? `${row.address} ${row.text}` : "unknown instruction"),
    el("span", {}, `${counted(end - begin, "cycle")} from ${whole(begin)}`),
    ...largestClasses(classes, cycles, 1),
    loads.length > 0 ? el("span", {}, waits) : null,
    isLast ? el("span", {}, "the last of its workgroup's traced waves to arrive") : null,
  );
}

/**
 * @param {Scene} scene
 * @param {Place} place
 * @param {number} time Where in it, for the marker scopes.
 */
export function describePlace(scene, place, time) {
  const { engine, waves, wave } = place;
  const scopes = scene.loader.scopes(engine)?.value;
  const names = [...Array(waves.engine.scope_depth).keys()]
    .flatMap(
      (depth) => scopes?.between(waves.simd[wave], waves.slot[wave], depth, time, time) ?? [],
    )
    .map(({ name, begin, end }) => `${waves.engine.scope_names[name]} (${whole(end - begin)})`);
  const lines = [describeWave(scene, place)];
  if (isExecution(place)) {
    const row = place.detail.row[place.execution];
    const runs = row < 0 ? [] : place.detail.runsIn(wave, row);
    const number = `run ${whole(runs.indexOf(place.execution) + 1)} of ${whole(runs.length)}`;
    if (runs.length > 1) lines[0].append(el("span", "run", number));
    lines.unshift(describeExecution(scene, place));
  }
  if (names.length > 0) lines[0].append(el("span", {}, `in ${names.join(" › ")}`));
  return lines;
}

/** @type {(series: Series, time: number) => string} */
function describeLevel({ unit, from, step, values }, time) {
  const at = Math.floor((time - from) / step);
  const when = `${step > 1 ? `mean of ${whole(step)} cycles from` : "at"} ${whole(from + at * step)}`;
  return `${values[at] ?? 0} ${unit}, ${when}`;
}

/** @type {(scene: Scene, track: Track, time: number) => [name: string, text: string] | null} */
function wordsOfTrack({ run: { dispatch }, means }, track, time) {
  const [engine, mean] = [dispatch.engines[track.engine], means.get(track) ?? 0];
  switch (track.kind) {
    case "engine":
      return [
        `SE ${engine.engine}`,
        `${describeEngine(engine)}. A click or Enter ${track.folded ? "unfolds" : "folds"} it.`,
      ];
    case "series":
      return [track.series.name, describeLevel(track.series, time)];
    case "pipe":
      return [
        PIPES[track.pipe],
        `of SIMD ${track.simd.simd} is busy for ${percent(mean, 1)} of the time in sight`,
      ];
    case "flight":
      return [
        "Bytes in flight",
        `At most ${whole(mean)} B on average in the time in sight. These are the traced waves' vector ` +
          "loads until a wait retires them, with every lane taken as active. They may arrive earlier.",
      ];
    case "lane":
      return [
        "These rows",
        `hold ${counted(track.lane.groups.length, "workgroup")}, one at a time.`,
      ];
    case "unit": {
      const { number, waves, extent, series } = track.unit;
      const empty = engine.end - extent[1];
      return [
        `${dispatch.unit} ${number} of SE ${engine.engine}`,
        `ran ${counted(waves, "wave")}, and stands empty for the last ${counted(empty, "cycle")} ` +
          `(${percent(empty, engine.end)}). Here it holds about ${describeLevel(series, time)}.`,
      ];
    }
    default:
      return null;
  }
}

/** @type {(scene: Scene, track: Track, time: number) => HTMLElement[]} */
export function describeTrack(scene, track, time) {
  const words = wordsOfTrack(scene, track, time);
  return words ? [el("p", {}, el("span", {}, el("b", {}, words[0]), ` ${words[1]}`))] : [];
}
