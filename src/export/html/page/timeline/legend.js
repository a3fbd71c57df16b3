// The key to the timeline's colours. Choosing a class shows it alone, so none relies on its hue.

import { ranked, swatch } from "page/common/cycles.js";
import { button, el } from "page/common/dom.js";
import { sum } from "page/common/numbers.js";

/** @import { Run } from "page/common/run.js" */
/** @import { SharedSelection } from "page/common/selection.js" */

export class Legend {
  /** The positions of the classes that have cycles, largest first. */
  #order;
  #selection;

  /**
   * @param {Run} run
   * @param {SharedSelection} selection
   */
  constructor({ classes, dispatch }, selection) {
    this.#selection = selection;
    const ofClass = (/** @type {number} */ at) =>
      sum(dispatch.cards.map(({ breakdown }) => breakdown?.cycles[at] ?? 0));
    this.#order = ranked([...classes.keys()].map(ofClass));
    const keys = this.#order.map((at) => {
      const toggle = () => selection.set({ class: this.chosen === at ? undefined : [at] });
      const key = button(classes[at].name, { class: "link key", title: "Show alone (C)" }, toggle);
      key.prepend(swatch(classes[at]));
      return key;
    });
    this.node = el("div", { class: "legend", role: "group", "aria-label": "Legend" }, ...keys);
    const showChosen = () => {
      for (const [rank, key] of keys.entries()) {
        key.ariaPressed = `${this.#order[rank] === this.chosen}`;
      }
      // What does not fit on the line wraps out of sight.
      const key = keys[this.#order.indexOf(this.chosen)] ?? keys[0];
      this.node.scrollTop = key ? key.offsetTop - keys[0].offsetTop : 0;
    };
    selection.watch(["class"], showChosen);
    new ResizeObserver(showChosen).observe(this.node);
  }

  /** The position of the class that is shown alone, or -1. */
  get chosen() {
    const [chosen] = this.#selection.now.class ?? [-1];
    return this.#order.includes(chosen) ? chosen : -1;
  }

  /** @param {number} by 1 for the next smaller class, -1 for the next larger. */
  step(by) {
    const next = this.#order[this.#order.indexOf(this.chosen) + by];
    this.#selection.set({ class: next === undefined ? undefined : [next] });
  }
}
