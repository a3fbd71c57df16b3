// Which execution of an instruction stands for all: one in a steady iteration of usual length, in
// which the instruction costs what it costs on average.

import { bisect } from "page/common/numbers.js";
import { waveOfLeg } from "page/timeline/paths.js";
import { allChunks, placeOfWave, timesOf } from "page/timeline/places.js";

/** @import { Run } from "page/common/run.js" */
/** @import { Scene } from "page/timeline/paint.js" */
/** @import { Executed, Place } from "page/timeline/places.js" */

/** How many chunks that ran the instruction are searched: more, while all its runs are too cheap. */
const [USUAL_CHUNKS, MOST_CHUNKS] = [3, 32];
/** Both outweigh any difference in cycles. */
const [UNSTEADY, TOO_CHEAP] = [4e12, 1e12];
/** The least that is shown around an execution. */
const CONTEXT_CYCLES = 100;

/**
 * The iteration of the innermost loop that an execution lies in.
 * @type {(run: Run, place: Executed) => {from: number, to: number, isSteady: boolean, median: number} | null}
 */
function iterationAround(run, { detail, wave, execution }) {
  const loop = run.loopAround(detail.row[execution]);
  if (!loop) return null;
  const [headers, [first, end]] = [detail.runsOf(run.startOfLoop(loop.header)), detail.range(wave)];
  const next = bisect(0, headers.length, (at) => headers[at] <= execution);
  const [own, following] = [headers[next - 1], headers[next]];
  if (!(own >= first)) return null;
  /** Whether the loop itself led to this execution of its header. @param {number} header */
  const repeats = (header) =>
    first < header &&
    header < end &&
    loop.first <= detail.row[header - 1] &&
    detail.row[header - 1] <= loop.last;
  const from = detail.begin[own];
  const to = repeats(following)
    ? detail.begin[following]
    : Math.max(from + loop.median, detail.end(execution));
  return { from, to, isSteady: repeats(own) && repeats(following), median: loop.median };
}

/**
 * How far an execution's cost is from the mean. One that is much cheaper would hide the cost.
 * @type {(run: Run, place: Executed) => number}
 */
function misfitOfCost(run, { detail, wave, execution: at }) {
  const { total, hits } = run.rows[detail.row[at]].figures;
  const gap = at > detail.range(wave)[0] ? detail.after[at - 1] : 0;
  const [cost, usual] = [gap + detail.stall[at] + detail.issue[at], total / hits];
  return (cost < 0.9 * usual ? TOO_CHEAP : 0) + Math.abs(cost - usual);
}

/**
 * How far an execution is from typical.
 * @type {(run: Run, place: Executed) => number}
 */
export function misfitOf(run, place) {
  const [ofCost, iteration] = [misfitOfCost(run, place), iterationAround(run, place)];
  if (!iteration?.isSteady) return UNSTEADY + ofCost;
  return ofCost + Math.abs(iteration.to - iteration.from - iteration.median);
}

/**
 * The sample that the findings rest on comes first. It leaves out a launch's cold start.
 * @param {Scene} scene
 */
async function chunksToSearch(scene) {
  const sampled = new Set();
  for (const { engine, legs } of (await scene.loader.paths()?.promise) ?? []) {
    const waves = await scene.loader.waves(engine).promise;
    sampled.add(waves.chunkOf(waveOfLeg(waves, legs[0])));
  }
  return allChunks(scene).sort((a, b) => +sampled.has(b.chunk) - +sampled.has(a.chunk));
}

/**
 * Executions of an instruction, the most typical first. None if the page holds none.
 * @type {(scene: Scene, row: number) => Promise<Executed[]>}
 */
export async function typicalExecutions(scene, row) {
  /** @type {{place: Executed, misfit: number}[]} */
  const found = [];
  let [searched, showsCost] = [0, false];
  for (const { engine, chunk } of scene.run.rows[row]?.figures.hits > 0
    ? await chunksToSearch(scene)
    : []) {
    const { waves, detail } = await placeOfWave(scene, engine, chunk.first);
    scene.loader.endFrame();
    if (!detail?.runsOf(row).length) continue;
    for (const execution of detail.runsOf(row)) {
      const place = { engine, waves, wave: detail.waveOf(execution), detail, execution };
      found.push({ place, misfit: misfitOf(scene.run, place) });
      showsCost ||= misfitOfCost(scene.run, place) < TOO_CHEAP;
    }
    if (++searched >= (showsCost ? USUAL_CHUNKS : MOST_CHUNKS)) break;
  }
  return found.sort((a, b) => a.misfit - b.misfit).map(({ place }) => place);
}

/**
 * The cycles that show a wave, or an execution with the loads that it waits for.
 * @param {Place} place
 */
export function closeView(place) {
  const [{ detail, execution }, [begin, end]] = [place, timesOf(place)];
  const loads = detail?.loads.get(execution)?.map((load) => detail.begin[load]) ?? [];
  const from = loads.reduce((a, b) => Math.min(a, b), begin);
  const margin = Math.max((end - from) / (execution < 0 ? 20 : 3), CONTEXT_CYCLES);
  return [from - margin, end + margin];
}

/**
 * As `closeView`, with all of the execution's iteration.
 * @type {(run: Run, place: Executed) => number[]}
 */
export function iterationView(run, place) {
  const [[from, to], iteration] = [closeView(place), iterationAround(run, place)];
  if (!iteration) return [from, to];
  const margin = (iteration.to - iteration.from) / 20;
  return [Math.min(from, iteration.from - margin), Math.max(to, iteration.to + margin)];
}
