// Finding waves and executions: under the pointer, in the selection, and next to one another.

import { bisect, clamp } from "page/common/numbers.js";
import { hasWaves } from "page/timeline/tracks.js";

/** @import { Selected } from "page/common/selection.js" */
/** @import { Detail } from "page/timeline/detail.js" */
/** @import { Scene } from "page/timeline/paint.js" */
/** @import { WaveTrack } from "page/timeline/tracks.js" */
/** @import { Waves } from "page/timeline/waves.js" */

/**
 * A wave, or one execution in it.
 * @typedef {object} Place
 * @property {number} engine Its position.
 * @property {Waves} waves
 * @property {number} wave
 * @property {Detail | undefined} detail
 * @property {number} execution Its position in `detail`, or -1 for the whole wave.
 */

/** @typedef {Place & {detail: Detail}} Executed */

/**
 * @param {Place | null} place
 * @returns {place is Executed}
 */
export function isExecution(place) {
  return place?.detail !== undefined && place.execution >= 0;
}

/**
 * Nothing if its engine is folded, or the timeline shows no waves.
 * @param {Scene} scene
 * @param {Pick<Place, "engine" | "waves" | "wave">} place
 */
export function trackOf({ tracks }, { engine, waves, wave }) {
  return tracks
    .filter(hasWaves)
    .find((track) => track.engine === engine && waves.isOn(track, wave));
}

/**
 * A whole wave, with all that describes it unpacked.
 * @type {(scene: Scene, engine: number, wave: number) => Promise<Place>}
 */
export async function placeOfWave({ loader }, engine, wave) {
  const besides = [loader.scopes(engine)?.promise, loader.workgroups(engine)?.promise];
  const waves = await loader.waves(engine).promise;
  const detail = await loader.detail(waves, wave)?.promise;
  await Promise.all(besides);
  return { engine, waves, wave, detail, execution: -1 };
}

/**
 * Nothing if there is no such wave.
 * @param {Scene} scene
 * @param {Selected} selected
 */
export async function placeOf(scene, { wave: [engine, wave] = [-1, 0], execution }) {
  if (!(wave < scene.run.dispatch.engines[engine]?.waves)) return null;
  const place = await placeOfWave(scene, engine, wave);
  if (!place.detail || !execution || execution[0] >= place.waves.instructions[wave]) return place;
  return { ...place, execution: place.detail.range(wave)[0] + execution[0] };
}

/**
 * @param {Place} place
 * @returns {Selected}
 */
export function selectionOf(place) {
  const wave = [place.engine, place.wave];
  if (!isExecution(place)) return { wave, execution: undefined };
  const row = place.detail.row[place.execution];
  const execution = [place.execution - place.detail.range(place.wave)[0]];
  return { wave, execution, instruction: row < 0 ? undefined : [row] };
}

/** @param {Place} place */
export function timesOf({ waves, wave, detail, execution }) {
  if (!detail || execution < 0) return [waves.begin[wave], waves.end[wave]];
  return [detail.begin[execution], detail.end(execution)];
}

/**
 * What a track's waves do at `time`, or do nearest to it.
 * @param {Scene} scene
 * @param {WaveTrack} track
 * @param {number} time
 * @returns {Promise<Place>}
 */
export async function placeNear(scene, track, time) {
  const waves = await scene.loader.waves(track.engine).promise;
  const own = waves.on(track);
  const wave = own[Math.min(waves.firstAfter(own, time), own.length - 1)];
  const place = await placeOfWave(scene, track.engine, wave);
  const [first, end] = place.detail?.range(wave) ?? [0, 0];
  if (!place.detail || first === end) return place;
  return { ...place, execution: Math.min(place.detail.firstAfter(wave, time), end - 1) };
}

/**
 * The execution before or after, on the same track. Without detail, the wave.
 * @param {Scene} scene
 * @param {Place} place
 * @param {number} step 1 or -1.
 * @returns {Promise<Place>}
 */
export async function placeBeside(scene, place, step) {
  const [{ waves, wave, detail, execution }, track] = [place, trackOf(scene, place)];
  const [first, end] = detail?.range(wave) ?? [0, 0];
  const next = execution < 0 ? first : execution + step;
  if (next >= first && next < end) return { ...place, execution: next };
  const own = track ? waves.on(track) : [wave];
  const other = own[clamp(own.indexOf(wave) + step, 0, own.length - 1)];
  if (!track || other === wave) return place;
  return placeNear(scene, track, step > 0 ? waves.begin[other] : waves.end[other] - 1);
}

/**
 * The chunks of all engines, each with its engine's position.
 * @param {Scene} scene
 */
export function allChunks({ run }) {
  return run.dispatch.engines.flatMap(({ chunks }, engine) =>
    chunks.map((chunk) => ({ engine, chunk })),
  );
}

/**
 * The next execution of a selected instruction: in this wave, or in any that has detail.
 * @param {Scene} scene
 * @param {Executed} current
 * @param {number} step 1 or -1.
 * @returns {Promise<Executed>}
 */
export async function nextMarked(scene, current, step) {
  const chunks = allChunks(scene);
  const found = chunks.findIndex(({ chunk }) => chunk === current.detail.chunk);
  // The last turn comes back to the first chunk, for what lies on the other side of the start.
  for (let turn = 0; turn <= chunks.length; turn++) {
    const { engine, chunk } = chunks[(found + step * turn + chunks.length) % chunks.length];
    const { waves, detail } = await placeOfWave(scene, engine, chunk.first);
    scene.loader.endFrame();
    if (!detail) continue;

    const from = turn === 0 ? current.execution : -step * Infinity;
    const executions = detail.executionsOf(scene.marked);
    const after = bisect(0, executions.length, (at) => executions[at] < from + Math.max(step, 0));
    const execution = executions[step > 0 ? after : after - 1];
    if (execution === undefined) continue;
    return { engine, waves, wave: detail.waveOf(execution), detail, execution };
  }
  return current;
}
