// The order of two versions' instructions in one list, although a compiler moves them about.

import { bisect } from "page/common/numbers.js";

/** @import { Pair } from "page/common/data.js" */

/** Each includes the one before. A compiler moves arithmetic across a barrier, but no access. */
const FIRMEST_FIRST = [/^s_barrier/, /^s_barrier|^s_c?branch|^ds_|^\w+_(load|store|atomic)/, /^/];

/** @type {(pairs: Pair[], side: number) => (at: number) => number} */
const addressOn = (pairs, side) => (at) => Number(pairs[at][side]?.address);

/**
 * The most of `positions` that stand in the same order on both sides, in that order.
 * @type {(pairs: Pair[], positions: number[]) => number[]}
 */
function longestRun(pairs, positions) {
  const [earlier, later] = [addressOn(pairs, 0), addressOn(pairs, 1)];
  /** @type {number[]} For each length, the last pair of the rising run that ends lowest. */
  const ends = [];
  /** @type {Map<number, number | undefined>} */
  const previous = new Map();
  for (const at of positions.toSorted((a, b) => earlier(a) - earlier(b))) {
    const length = bisect(0, ends.length, (n) => later(ends[n]) < later(at));
    previous.set(at, ends[length - 1]);
    ends[length] = at;
  }
  const run = [];
  for (let at = ends.at(-1); at !== undefined; at = previous.get(at)) run.push(at);
  return run.reverse();
}

/**
 * For each of `FIRMEST_FIRST`, the positions of its pairs that have kept their order, in that order.
 * @param {Pair[]} pairs
 */
function unmoved(pairs) {
  const kept = [...pairs.keys()].filter((at) => pairs[at].every(Boolean));
  const sides = [addressOn(pairs, 0), addressOn(pairs, 1)];
  /** @type {number[]} */
  let fixed = [];
  return FIRMEST_FIRST.map((kind) => {
    const crossesNone = (/** @type {number} */ at) => {
      const [before, after] = sides.map((of) =>
        bisect(0, fixed.length, (n) => of(fixed[n]) < of(at)),
      );
      return before === after;
    };
    fixed = longestRun(
      pairs,
      kept.filter((at) => kind.test(pairs[at][0]?.text ?? "") && crossesNone(at)),
    );
    return fixed;
  });
}

/**
 * Gives the unmoved pairs by which an instruction that only one side has is placed in the other. A
 * wait or an access goes by the barriers and accesses around it, and not by the arithmetic.
 * @param {Pair[]} pairs
 */
export function landmarks(pairs) {
  const [, accesses, all] = unmoved(pairs);
  return (/** @type {number} */ at) => {
    const { text = "" } = pairs[at][0] ?? pairs[at][1] ?? {};
    const isFirm = text.startsWith("s_wait") || FIRMEST_FIRST[1].test(text);
    return isFirm && accesses.length > 0 ? accesses : all;
  };
}

/**
 * For an instruction that only `side` has, the landmark before it or, if there is none, the first.
 * @type {(pairs: Pair[], at: number, side: number) => {at: number, isBefore: boolean} | null}
 */
export function landmarkNear(pairs, at, side) {
  const [fixed, address] = [landmarks(pairs)(at), addressOn(pairs, side)];
  const before = fixed.findLast((other) => address(other) < address(at));
  return fixed.length > 0 ? { at: before ?? fixed[0], isBefore: before !== undefined } : null;
}

/**
 * The positions of `pairs` in the order of the later program. What is gone follows the landmark that
 * it followed, since any other neighbour may now be far away.
 * @param {Pair[]} pairs
 */
export function inProgramOrder(pairs) {
  const [earlier, later, landmarksOf] = [
    addressOn(pairs, 0),
    addressOn(pairs, 1),
    landmarks(pairs),
  ];
  const all = [...pairs.keys()];
  const places = all.map((at) => {
    if (pairs[at][1]) return [later(at), 0];
    const fixed = landmarksOf(at);
    const previous = fixed[bisect(0, fixed.length, (n) => earlier(fixed[n]) < earlier(at)) - 1];
    return [previous === undefined ? -1 : later(previous), 1 + earlier(at)];
  });
  return all.sort((a, b) => places[a][0] - places[b][0] || places[a][1] - places[b][1]);
}
