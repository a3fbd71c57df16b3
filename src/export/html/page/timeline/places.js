// Finding waves and executions: under the pointer, in the selection, and next to one another.

import { bisect, clamp } from "page/common/numbers.js";

/** @import { Selected } from "page/common/selection.js" */
/** @import { Detail } from "page/timeline/detail.js" */
/** @import { Scene } from "page/timeline/paint.js" */
/** @import { SlotTrack } from "page/timeline/tracks.js" */
/** @import { Waves } from "page/timeline/waves.js" */

/**
 * A wave, or one execution in it.
 * @typedef {object} Place
 * @property {SlotTrack} track
 * @property {Waves} waves
 * @property {number} wave
 * @property {Detail | undefined} detail
 * @property {number} execution Its position in `detail`, or -1 for the whole wave.
 */

/** @param {Scene} scene */
export function slotTracks({ tracks }) {
  return tracks.filter((track) => track.kind === "slot");
}

/**
 * Nothing if there is no such wave, or if its engine is folded.
 * @param {Scene} scene
 * @param {Selected} selected
 * @returns {Promise<Place | null>}
 */
export async function placeOf(scene, { wave: [engine, wave] = [-1, 0], execution }) {
  if (!(wave < scene.run.dispatch.engines[engine]?.waves)) return null;
  const waves = await scene.loader.waves(engine).promise;
  const detail = await scene.loader.detail(waves, wave)?.promise;
  await scene.loader.scopes(engine)?.promise;
  const track = slotTracks(scene).find(
    (t) => t.engine === engine && t.simd.simd === waves.simd[wave] && t.slot === waves.slot[wave],
  );
  const exists = detail && execution && execution[0] < waves.instructions[wave];
  const at = exists ? detail.range(wave)[0] + execution[0] : -1;
  return track ? { track, waves, wave, detail, execution: at } : null;
}

/**
 * @param {Place} place
 * @returns {Selected}
 */
export function selectionOf({ track, wave, detail, execution }) {
  if (!detail || execution < 0) return { wave: [track.engine, wave], execution: undefined };
  const row = detail.row[execution];
  return {
    wave: [track.engine, wave],
    execution: [execution - detail.range(wave)[0]],
    instruction: row < 0 ? undefined : [row],
  };
}

/** @param {Place} place */
export function timesOf({ waves, wave, detail, execution }) {
  if (!detail || execution < 0) return [waves.begin[wave], waves.end[wave]];
  return [detail.begin[execution], detail.end(execution)];
}

/**
 * What a slot does at `time`, or does nearest to it.
 * @param {Scene} scene
 * @param {SlotTrack} track
 * @param {number} time
 * @returns {Promise<Place>}
 */
export async function placeNear({ loader }, track, time) {
  const waves = await loader.waves(track.engine).promise;
  const slotWaves = waves.ofSlot(track.simd.simd, track.slot);
  const wave = slotWaves[Math.min(waves.firstAfter(slotWaves, time), slotWaves.length - 1)];
  const detail = await loader.detail(waves, wave)?.promise;
  const [first, end] = detail?.range(wave) ?? [0, 0];
  const at = detail && first < end ? Math.min(detail.firstAfter(wave, time), end - 1) : -1;
  return { track, waves, wave, detail, execution: at };
}

/**
 * The execution before or after, in the same slot. Without detail, the wave.
 * @param {Scene} scene
 * @param {Place} place
 * @param {number} step 1 or -1.
 * @returns {Promise<Place>}
 */
export async function placeBeside(scene, place, step) {
  const { track, waves, wave, detail, execution } = place;
  const [first, end] = detail?.range(wave) ?? [0, 0];
  const next = execution < 0 ? first : execution + step;
  if (next >= first && next < end) return { ...place, execution: next };
  const slotWaves = waves.ofSlot(track.simd.simd, track.slot);
  const other = slotWaves[clamp(slotWaves.indexOf(wave) + step, 0, slotWaves.length - 1)];
  if (other === wave) return place;
  return placeNear(scene, track, step > 0 ? waves.begin[other] : waves.end[other] - 1);
}

/**
 * The next execution of a selected instruction: in this wave, or in any that has detail.
 * @param {Scene} scene
 * @param {number} step 1 or -1.
 * @returns {Promise<Selected | null>}
 */
export async function nextMarked({ run, loader, marked, selected }, step) {
  const chunks = run.dispatch.engines.flatMap(({ chunks }, engine) =>
    chunks.map((chunk) => ({ engine, chunk })),
  );
  const current = selected?.detail;
  const found = chunks.findIndex(({ chunk }) => chunk === current?.chunk);
  // The last turn comes back to the first chunk, for what lies on the other side of the start.
  for (let turn = 0; turn <= chunks.length && chunks.length > 0 && marked.size > 0; turn++) {
    const position = (Math.max(found, 0) + step * turn + chunks.length) % chunks.length;
    const { engine, chunk } = chunks[position];
    const waves = await loader.waves(engine).promise;
    const detail = await loader.detail(waves, chunk.first)?.promise;
    loader.endFrame();
    if (!detail) continue;

    let from = step > 0 ? -1 : Infinity;
    if (turn === 0 && selected && current) {
      from = selected.execution >= 0 ? selected.execution : current.range(selected.wave)[0] - 1;
    }
    const executions = detail.executionsOf(marked);
    const after = bisect(0, executions.length, (at) => executions[at] < from + Math.max(step, 0));
    const at = executions[step > 0 ? after : after - 1];
    if (at === undefined) continue;
    const wave = bisect(chunk.first, chunk.first + chunk.waves, (w) => detail.range(w)[1] <= at);
    const execution = [at - detail.range(wave)[0]];
    return { wave: [engine, wave], execution, instruction: [detail.row[at]] };
  }
  return null;
}
