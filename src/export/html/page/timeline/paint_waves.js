// Paints the waves of one track: their mix of classes, and up close their instructions.

import { bisect, clamp } from "page/common/numbers.js";
import { MARK_HEIGHT, SCOPE_HEIGHT, WAVE_HEIGHT } from "page/timeline/tracks.js";

/** @import { Columns } from "page/timeline/columns.js" */
/** @import { Detail } from "page/timeline/detail.js" */
/** @import { Scene } from "page/timeline/paint.js" */
/** @import { SlotTrack, WaveTrack } from "page/timeline/tracks.js" */
/** @import { Waves } from "page/timeline/waves.js" */

/** A wave that is narrower than this is drawn from its totals, and its detail stays packed. */
const DETAIL_PIXELS = 8;
const LABEL_PIXELS = 30;
/** The width of a character of a label. */
const CODE_PIXELS = 6;
const SCOPE_COLOURS = 4;
/** The last arrivals at barriers are marked if they are this far apart on average. */
const RELEASE_PIXELS = 40;

/** @typedef {{wave: number, detail: Detail | undefined, distinct: number[]}} WideWave */

/**
 * Puts the track's waves into `columns`, and returns those that are wide enough to annotate.
 * @param {Scene} scene
 * @param {WaveTrack} track
 * @param {Waves} waves
 * @param {Columns} columns
 */
export function gatherWaves({ axis, loader, run }, track, waves, columns) {
  const launch = run.classes.findIndex(({ key }) => key === "launch");
  /** @type {WideWave[]} */
  const wide = [];
  columns.clearClasses();
  for (const wave of waves.between(waves.on(track), axis)) {
    const [begin, end] = [waves.begin[wave], waves.end[wave]];
    const isWide = (end - begin) * axis.scale >= DETAIL_PIXELS && waves.instructions[wave] > 0;
    const detail = isWide ? loader.detail(waves, wave)?.value : undefined;
    if (!detail) columns.addSums(waves.totals, wave, begin, end);
    const distinct = detail ? columns.addExecutions(detail, wave, launch, begin) : [];
    if (isWide) wide.push({ wave, detail, distinct });
  }
  return wide;
}

/**
 * @param {Scene} scene
 * @param {WaveTrack} track
 * @param {Waves} waves
 * @param {WideWave} wideWave
 */
export function annotateWave(scene, track, waves, { wave, detail, distinct }) {
  const { brush, axis } = scene;
  const [left, right] = inSight(scene, waves.begin[wave], waves.end[wave]);
  brush.fill("surface", Math.round(axis.x(waves.begin[wave])) - 1, track.top, 1, WAVE_HEIGHT);
  if (!waves.chunkOf(wave)) {
    brush.fill("veil", left, track.top, right - left, WAVE_HEIGHT);
    const style = { colour: "ink", room: right - left > 80 ? Infinity : 0 };
    brush.text("totals only", left + 4, track.top + WAVE_HEIGHT / 2, style);
  }
  const workgroups = scene.loader.workgroups(track.engine)?.value;
  if (!detail) return;
  for (const execution of distinct) labelExecution(scene, track, detail, execution);
  markExecutions(scene, track, detail, wave);
  const group = workgroups?.all[workgroups.numberOf[wave]];
  if (!group || (group.end - group.begin) * axis.scale < group.releases * RELEASE_PIXELS) return;
  const marks = new Path2D();
  for (const execution of workgroups.lastAt.get(wave) ?? []) {
    const x = Math.round(axis.x(detail.begin[detail.range(wave)[0] + execution]));
    if (-8 < x && x < axis.width + 8)
      marks.addPath(new Path2D(`M${x - 5} ${track.top - 1}h10l-5 9z`));
  }
  brush.stroke("surface", marks, 2);
  brush.fillPath("late", marks);
}

/**
 * The pixels of a stretch of time, cut to just outside the plot.
 * @param {Scene} scene
 * @param {number} begin
 * @param {number} end
 */
export function inSight({ axis }, begin, end) {
  return [begin, end].map((time) => Math.round(clamp(axis.x(time), -2, axis.width + 2)));
}

/**
 * @param {Scene} scene
 * @param {WaveTrack} track
 * @param {Detail} detail
 * @param {number} at
 */
function labelExecution(scene, { top }, detail, at) {
  const { brush, run } = scene;
  const issued = detail.issued(at);
  const edges = [detail.begin[at], issued, issued + detail.issue[at], detail.end(at)];
  const [left, right] = inSight(scene, edges[0], edges[3]);
  brush.fill("seam", left, top, 1, WAVE_HEIGHT);
  if (right - left < LABEL_PIXELS) return;

  // The label lies on the widest phase, since no one colour is legible on all three.
  const classes = [detail.stallClass[at], detail.issueClass[at], detail.afterClass[at]];
  const phases = classes.map((phase, n) => {
    const last = classes[n + 1] === phase ? n + 2 : n + 1;
    const [from, to] = inSight(scene, edges[n], edges[last]);
    return { from: Math.max(from, 0), to, phase };
  });
  const { from, to, phase } = phases.reduce((a, b) => (b.to - b.from > a.to - a.from ? b : a));
  const full = run.rows[detail.row[at]]?.text ?? run.nameWithoutCode(phase);
  // A wait's operands are what tells it from others. Half of a register's name tells nothing.
  const isShort = to - from < full.length * CODE_PIXELS + 6 && !full.startsWith("s_wait");
  const text = isShort && detail.row[at] >= 0 ? full.split(" ", 1)[0] : full;
  const style = { colour: brush.inkOn(phase), font: "code", room: to - from - 6 };
  brush.text(text, from + 4, top + WAVE_HEIGHT / 2, style);
}

/**
 * Underlines the executions of the selected instructions.
 * @param {Scene} scene
 * @param {WaveTrack} track
 * @param {Detail} detail
 * @param {number} wave
 */
function markExecutions({ axis, brush, marked }, { top }, detail, wave) {
  if (marked.size === 0) return;
  const executions = detail.executionsOf(marked);
  const [first, end] = [detail.firstAfter(wave, axis.from), detail.range(wave)[1]];
  let painted = -1;
  const start = bisect(0, executions.length, (at) => executions[at] < first);
  for (let at = start; executions[at] < end && painted < axis.width; at++) {
    const left = Math.max(painted, Math.floor(axis.x(detail.begin[executions[at]])));
    const right = Math.min(Math.ceil(axis.x(detail.end(executions[at]))), axis.width);
    if (right > left) brush.fill("ink", left, top + WAVE_HEIGHT, right - left, MARK_HEIGHT - 1);
    painted = Math.max(left, right);
  }
}

/**
 * @param {Scene} scene
 * @param {SlotTrack} track
 */
export function paintScopes(scene, track) {
  const { axis, brush, loader } = scene;
  const { scope_names: names } = scene.run.dispatch.engines[track.engine];
  const scopes = loader.scopes(track.engine)?.value;
  for (let depth = 0; scopes && depth < track.depth; depth++) {
    const top = track.top + WAVE_HEIGHT + MARK_HEIGHT + depth * SCOPE_HEIGHT;
    let painted = -2;
    for (const { name, begin, end } of scopes.between(
      track.simd.simd,
      track.slot,
      depth,
      axis.from,
      axis.to,
    )) {
      const [left, right] = inSight(scene, begin, end);
      const width = right - left > 3 ? right - left - 1 : Math.max(1, right - left);
      if (left + width <= painted) continue;
      painted = left + width;
      const colour = begin === end ? "ink" : `scope-${name % SCOPE_COLOURS}`;
      brush.fill(colour, left, top, width, SCOPE_HEIGHT - 1);
      if (width < LABEL_PIXELS) continue;
      const style = { colour: "ink", font: "tiny", room: right - Math.max(left, 0) - 5 };
      brush.text(names[name], Math.max(left, 0) + 3, top + SCOPE_HEIGHT / 2 - 1, style);
    }
  }
}
