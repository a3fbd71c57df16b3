// The timelines of a diff. They share one scale, and move together.

import { clamp, largest } from "page/common/numbers.js";
import { timesOf } from "page/timeline/places.js";

/** @import { SharedSelection } from "page/common/selection.js" */
/** @import { Timeline } from "page/timeline/timeline.js" */

export class LinkedTimelines {
  /** Each timeline's cycle that is drawn at the same place as the other timeline's. */
  #anchors;
  #isMoving = false;
  #timelines;
  /** The timeline that was last selected in. Keys act on it, and the other timeline follows. */
  #active = 0;

  /** @param {{timeline: Timeline, selection: SharedSelection}[]} sides Two, or fewer. */
  constructor(sides) {
    this.#timelines = sides.map(({ timeline }) => timeline);
    this.#anchors = this.#timelines.map(({ scene }) => scene.axis.from);
    for (const [side, { selection }] of sides.entries()) {
      const { scroller } = this.#timelines[side];
      // Only the timeline under the pointer is followed, since a selection scrolls each on its own.
      scroller.addEventListener("scroll", () => {
        if (!scroller.matches(":hover")) return;
        this.#timelines[1 - side]?.scroller.scrollTo({ top: scroller.scrollTop });
      });
      selection.watch(["view"], () => this.#follow(side));
      selection.watch(["wave", "execution"], () => {
        if (selection.now.wave) this.#active = side;
      });
    }
    const names = Object.keys(this.#timelines[0]?.keys ?? {});
    const ofActive = (/** @type {string} */ key) => () => this.#timelines[this.#active].keys[key]();
    this.keys = {
      ...Object.fromEntries(names.map((key) => [key, ofActive(key)])),
      e: () => {
        for (const timeline of this.#timelines) timeline.foldAll();
      },
      n: () => this.showNextMarked(1),
      N: () => this.showNextMarked(-1),
    };
  }

  /** @param {number} side The timeline that moved. */
  #follow(side) {
    const [{ axis }, other] = [this.#timelines[side].scene, this.#timelines[1 - side]];
    if (this.#isMoving || !other) return;
    if (axis.span >= axis.total) this.#anchors = [0, 0];
    const shift = this.#anchors[1 - side] - this.#anchors[side];
    const from = clamp(axis.from + shift, 0, axis.total - axis.span);
    this.#isMoving = true;
    other.scene.axis.show(from, from + axis.span);
    other.moved();
    this.#isMoving = false;
  }

  /**
   * Goes to the next execution of the selected instruction in each timeline, and aligns both there.
   * @param {number} step 1 or -1.
   */
  async showNextMarked(step) {
    this.#isMoving = true;
    const found = await Promise.all(this.#timelines.map((t) => t.showNextMarked(step)));
    const scenes = this.#timelines.map(({ scene }) => scene);
    const times = scenes.map(({ selected }, at) =>
      found[at] && selected ? timesOf(selected) : [],
    );
    const [time] = times.flat();
    if (time !== undefined) {
      this.#anchors = times.map(([begin]) => begin ?? time);
      const moved = [...scenes.keys()].filter((side) => found[side]);
      const left = largest(moved.map((side) => this.#anchors[side] - scenes[side].axis.from));
      const right = largest(moved.map((side) => scenes[side].axis.to - this.#anchors[side]));
      for (const [side, timeline] of this.#timelines.entries()) {
        timeline.scene.axis.show(this.#anchors[side] - left, this.#anchors[side] + right);
        timeline.moved();
      }
    }
    this.#isMoving = false;
  }
}
