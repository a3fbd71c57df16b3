// The timelines of a diff. They share one scale, move together, and align at an instruction.

import { landmarkNear, landmarks } from "page/code/program_order.js";
import { SIDES } from "page/common/data.js";
import { largest } from "page/common/numbers.js";
import { SharedSelection } from "page/common/selection.js";
import { counterpartOf, gapOf } from "page/timeline/counterparts.js";
import { nextMarked, selectionOf, timesOf } from "page/timeline/places.js";
import { Timeline } from "page/timeline/timeline.js";
import { iterationView, misfitOf, typicalExecutions } from "page/timeline/typical.js";

/** @import { Section } from "page/common/data.js" */
/** @import { Run } from "page/common/run.js" */
/** @import { Selected } from "page/common/selection.js" */
/** @import { Executed } from "page/timeline/places.js" */

/**
 * Where a timeline is aligned with the other.
 * @typedef {object} Anchor
 * @property {Executed} place
 * @property {number} time
 * @property {boolean} [isGap] This side lacks the instruction, and `place` is its neighbour.
 */

/** What the page's selection calls each timeline's wave and execution. */
const PLACE_PARTS = /** @type {const} */ ([
  ["wave", "execution"],
  ["after_wave", "after_execution"],
]);
/** @type {(keyof Selected)[]} */
const SHARED_PARTS = ["class", "rows", "path", "no_pipes", "view"];
/** Of this many executions that are typical of one side, the one that suits the other is shown. */
const CANDIDATES = 16;
const NOT_ALIGNED = "Not aligned: the page holds no place of this side that corresponds.";

/** One side's timeline, with a selection of its own that follows the page's and changes it. */
class Side {
  selection = new SharedSelection();
  #isFollowing = false;
  #page;
  #number;

  /**
   * @param {number} number
   * @param {Run} run
   * @param {Section[]} sections
   * @param {SharedSelection} page
   * @param {number} total The cycles of the longer side.
   */
  constructor(number, run, sections, page, total) {
    this.#number = number;
    this.#page = page;
    /** By section and pair, this side's row, or -1. */
    this.rows = sections.map(({ pairs }) =>
      pairs.map(({ [number]: found }) =>
        found ? run.rowAt(found.code_object, found.address) : -1,
      ),
    );
    this.#follow();
    page.watch([...SHARED_PARTS, ...PLACE_PARTS[number], "aligned", "pair"], () => this.#follow());
    this.selection.watch([...SHARED_PARTS, ...PLACE_PARTS[0], "instruction"], () => {
      if (!this.#isFollowing) this.#lead();
    });
    this.timeline = new Timeline(SIDES[number], run, this.selection, total);
    this.scene = this.timeline.scene;
  }

  /** @param {number[]} [pair] */
  rowOf(pair = this.#page.now.pair) {
    return this.rows[pair?.[0] ?? -1]?.[pair?.[1] ?? -1] ?? -1;
  }

  /** How much later this side's cycles are than those drawn at the same place in the first. */
  get #shift() {
    const { aligned = [0, 0] } = this.#page.now;
    return aligned[this.#number] - aligned[0];
  }

  #follow() {
    const [{ now }, [wave, execution], row] = [this.#page, PLACE_PARTS[this.#number], this.rowOf()];
    this.#isFollowing = true;
    this.selection.set({
      ...Object.fromEntries(SHARED_PARTS.map((part) => [part, now[part]])),
      wave: now[wave],
      execution: now[execution],
      instruction: row < 0 ? undefined : [row],
      view: now.view?.map((time) => time + this.#shift),
      aligned: now.aligned?.slice(this.#number, this.#number + 1),
    });
    this.#isFollowing = false;
  }

  #lead() {
    const [{ now }, [wave, execution]] = [this.selection, PLACE_PARTS[this.#number]];
    /** @type {Selected} */
    const change = {
      ...Object.fromEntries(SHARED_PARTS.map((part) => [part, now[part]])),
      [wave]: now.wave,
      [execution]: now.execution,
      view: now.view?.map((time) => time - this.#shift),
      aligned: now.view && this.#page.now.aligned,
    };
    const [row] = now.instruction ?? [-1];
    if (row !== this.rowOf()) {
      const section = row < 0 ? -1 : this.rows.findIndex((rows) => rows.includes(row));
      change.pair = section < 0 ? undefined : [section, this.rows[section].indexOf(row)];
      change[PLACE_PARTS[1 - this.#number][1]] = undefined;
    }
    this.#page.set(change);
  }
}

export class LinkedTimelines {
  /** The side that was last used. Keys act on it, and the other side follows. */
  #active;
  #page;
  #sections;

  /**
   * @param {(Run | null)[]} runs A baseline has none.
   * @param {Section[]} sections
   * @param {SharedSelection} page
   */
  constructor(runs, sections, page) {
    this.#page = page;
    this.#sections = sections;
    const total = largest(runs.flatMap((run) => run?.dispatch.engines.map(({ end }) => end) ?? []));
    this.sides = runs.map((run, number) => run && new Side(number, run, sections, page, total));
    this.timelines = this.sides.flatMap((side) => (side ? [side.timeline] : []));
    this.#active = this.sides[0] ? 0 : 1;
    for (const [number, side] of this.sides.entries()) {
      const scroller = side?.timeline.scroller;
      // Only the timeline under the pointer is followed, since a selection scrolls each on its own.
      scroller?.addEventListener("scroll", () => {
        if (!scroller.matches(":hover")) return;
        this.sides[1 - number]?.timeline.scroller.scrollTo({ top: scroller.scrollTop });
      });
      scroller?.addEventListener("focus", () => {
        this.#active = number;
      });
    }
    const names = Object.keys(this.timelines[0]?.keys ?? {});
    const ofActive = (/** @type {string} */ key) => () =>
      this.sides[this.#active]?.timeline.keys[key]();
    /** @type {Record<string, () => void>} */
    this.keys = {
      ...Object.fromEntries(names.map((key) => [key, ofActive(key)])),
      e: () => {
        for (const timeline of this.timelines) timeline.foldAll();
      },
      f: () => this.#fit(),
      n: () => this.align(1),
      N: () => this.align(-1),
    };
  }

  /** The side to go by: one that has the selected instruction, if any does. */
  #leader(pair = this.#page.now.pair) {
    const numbers = [this.#active, 1 - this.#active];
    return numbers.find((number) => (this.sides[number]?.rowOf(pair) ?? -1) >= 0);
  }

  #fit() {
    const leader = this.#leader();
    const timeline = this.sides[leader ?? this.#active]?.timeline;
    if (this.#page.now.pair && (leader === undefined || !timeline?.markedExecution))
      void this.align(1);
    else timeline?.fitSelection();
  }

  /**
   * Aligns both timelines at a typical execution of a pair or, from there, at the next.
   * @param {number} step 1 or -1.
   * @param {Selected} [chosen] A pair to select first, and what goes with it.
   */
  async align(step, chosen) {
    const pair = (chosen ?? this.#page.now).pair;
    const number = this.#leader(pair) ?? -1;
    const leader = this.sides[number];
    if (!leader)
      return this.#showGap({ finding: this.#page.now.finding, pair, ...chosen }, !!chosen);
    await leader.timeline.whileBusy(async () => {
      const current = chosen ? null : leader.timeline.markedExecution;
      const candidates = current
        ? [await nextMarked(leader.scene, current, step)]
        : await typicalExecutions(leader.scene, leader.rowOf(pair));
      /** @type {{anchors: (Anchor | null)[], misfit: number} | null} */
      let best = null;
      for (const place of candidates.slice(0, CANDIDATES)) {
        const other = await this.#anchorOf(1 - number, place, pair);
        const misfit = misfitOf(leader.scene.run, place) + (other?.misfit ?? 0);
        const anchors = [{ place, time: timesOf(place)[0] }, other];
        if (!best || misfit < best.misfit)
          best = { anchors: number === 0 ? anchors : anchors.reverse(), misfit };
      }
      if (best)
        return this.#show(best.anchors, { finding: this.#page.now.finding, pair, ...chosen });
      if (chosen) this.#page.choose(chosen);
      leader.timeline.sayNoExecution();
    });
  }

  /**
   * Shows where an instruction would stand that only a side without waves has, such as a baseline.
   * @type {(chosen: Selected, isNew: boolean) => Promise<void>}
   */
  async #showGap(chosen, isNew) {
    const [[section, own] = [-1, -1], number] = [chosen.pair, this.#active];
    const [side, pairs] = [this.sides[number], this.#sections[section]?.pairs];
    if (!side || !pairs?.[own]) {
      if (isNew) this.#page.choose({ ...chosen, rows: this.#page.rowsOfWaves });
      return;
    }
    await side.timeline.whileBusy(async () => {
      const landmark = pairs[own][number] ? null : landmarkNear(pairs, own, 1 - number);
      const [place] = await typicalExecutions(
        side.scene,
        side.rows[section][landmark?.at ?? -1] ?? -1,
      );
      if (!place) {
        this.#page.choose(chosen);
        return side.timeline.sayNoExecution();
      }
      const anchor = { place, time: timesOf(place)[landmark?.isBefore ? 1 : 0], isGap: true };
      this.#show(number === 0 ? [anchor, null] : [null, anchor], chosen);
    });
  }

  /**
   * Where one side corresponds to an execution of the other.
   * @type {(number: number, from: Executed, pair: number[] | undefined) => Promise<Anchor & {misfit: number} | null>}
   */
  async #anchorOf(number, from, pair) {
    const [side, other] = [this.sides[number], this.sides[1 - number]];
    if (!side || !other) return null;
    if (side.rowOf(pair) >= 0) {
      const place = await counterpartOf(side.scene, from, side.rowOf(pair));
      return place && { place, time: timesOf(place)[0], misfit: misfitOf(side.scene.run, place) };
    }
    const [section, own] = pair ?? [0, 0];
    const rows = landmarks(this.#sections[section].pairs)(own).map(
      (at) => /** @type {const} */ ([other.rows[section][at], side.rows[section][at]]),
    );
    const gap = await gapOf(side.scene, from, new Map(rows));
    return gap && { ...gap, isGap: true, misfit: misfitOf(side.scene.run, gap.place) };
  }

  /** @type {(anchors: (Anchor | null)[], chosen: Selected) => void} */
  #show(anchors, chosen) {
    let [left, right] = [0, 0];
    for (const [number, anchor] of anchors.entries()) {
      const side = this.sides[number];
      if (!anchor || !side) continue;
      const { wave, execution } = selectionOf(
        anchor.isGap ? { ...anchor.place, execution: -1 } : anchor.place,
      );
      Object.assign(chosen, {
        [PLACE_PARTS[number][0]]: wave,
        [PLACE_PARTS[number][1]]: execution,
      });
      const [from, to] = iterationView(side.scene.run, anchor.place);
      [left, right] = [Math.max(left, anchor.time - from), Math.max(right, to - anchor.time)];
    }
    const times = anchors.map((anchor, number) => (anchor ?? anchors[1 - number])?.time ?? 0);
    const view = [times[0] - left, times[0] + right];
    const unaligned = this.sides.find((side, number) => side && !anchors[number]);
    const aligned = unaligned ? undefined : times;
    this.#page.choose({ ...chosen, aligned, view, rows: this.#page.rowsOfWaves });
    for (const timeline of this.timelines) void timeline.showSelected();
    void unaligned?.timeline.sayNoExecution(NOT_ALIGNED);
  }
}
