// The key to the timeline's colours. Choosing a class shows it alone, so none relies on its hue.

import { ranked, swatch } from "page/common/cycles.js";
import { button, el } from "page/common/dom.js";
import { sum } from "page/common/numbers.js";
import { ROWS } from "page/common/selection.js";
import { meaningOfClass, term } from "page/common/terms.js";

/** @import { Run } from "page/common/run.js" */
/** @import { SharedSelection } from "page/common/selection.js" */

const LAST_ARRIVAL =
  "Up close, this marks the wave that each barrier waited for: the last of its workgroup's traced waves to arrive.";
const ALIGNED =
  "The same run of the instruction in a like wave of each side. On a side that lacks the instruction, the place where it would be.";

export class Legend {
  node = el("div", { class: "legend", role: "group", "aria-label": "Legend" });
  /** The positions of the classes that have cycles, largest first. */
  #order;
  #selection;

  /**
   * @param {Run[]} runs At least one.
   * @param {SharedSelection} selection
   */
  constructor(runs, selection) {
    this.#selection = selection;
    const [{ classes, dispatch }] = runs;
    const cards = runs.flatMap((run) => run.dispatch.cards);
    this.#order = ranked(
      classes.map((_, at) => sum(cards.map(({ breakdown }) => breakdown?.cycles[at] ?? 0))),
    );
    const keys = this.#order.map((at) => {
      const toggle = () => selection.set({ class: this.#chosen === at ? undefined : [at] });
      const meaning = `${meaningOfClass(classes[at])} Choose it to see it alone (C).`;
      const key = button(
        classes[at].name,
        { class: "link key", "aria-description": meaning },
        toggle,
      );
      key.prepend(swatch(classes[at]));
      return key;
    });
    const mayHaveBarriers = this.#order.some((at) =>
      ["barrier", "wait_other"].includes(classes[at].key),
    );
    const last = el("span", {}, el("i", "symbol last"), term("last at a barrier", LAST_ARRIVAL));
    const path = el("span", {}, el("i", "symbol path"), term("critical path"));
    const ofWaves = [...keys, ...(mayHaveBarriers ? [last] : [])];
    const ofUnits = [
      el("span", {}, swatch({ key: "own-cost" }), `waves on the ${dispatch.unit}`),
      el("span", {}, swatch({ key: "empty" }), "empty after its last wave"),
      el(
        "span",
        "muted",
        `A ${dispatch.unit} that ran no wave is not seen. Each engine counts from its own first wave.`,
      ),
    ];
    const aligned = el("span", {}, el("i", "symbol aligned"), term("aligned here", ALIGNED));
    this.node.append(...ofWaves, path, aligned, ...ofUnits);
    const show = () => {
      const isOfUnits = selection.rows === ROWS.units;
      for (const [rank, key] of keys.entries())
        key.ariaPressed = `${this.#order[rank] === this.#chosen}`;
      for (const key of ofWaves) key.hidden = isOfUnits;
      for (const key of ofUnits) key.hidden = !isOfUnits;
      path.hidden = isOfUnits || !selection.now.path;
      aligned.hidden = !selection.now.aligned;
    };
    selection.watch(["class", "rows", "path", "aligned"], show);
    show();
    this.keys = { c: () => this.#step(1), C: () => this.#step(-1) };
  }

  get #chosen() {
    return this.#selection.now.class?.[0] ?? -1;
  }

  /** @param {number} by 1 for the next smaller class, -1 for the next larger. */
  #step(by) {
    const next = this.#order[this.#order.indexOf(this.#chosen) + by];
    this.#selection.set({ class: next === undefined ? undefined : [next] });
  }
}
