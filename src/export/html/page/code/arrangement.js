// The filter and the order of a list of instructions. Neither hides the selection in silence.

import { button, el, onKeys, picker } from "page/common/dom.js";

/** @import { SharedSelection } from "page/common/selection.js" */

export class Arrangement {
  search = el("input", { type: "search", placeholder: "Filter (/)", "aria-label": "Filter" });
  notice = el("p", { class: "notice", role: "status", hidden: "" });
  #selection;
  #list;
  #wanted = "";

  /**
   * @param {SharedSelection} selection
   * @param {string[]} orders
   * @param {HTMLElement} list Where the focus goes from the filter.
   * @param {() => void} arrange
   */
  constructor(selection, orders, list, arrange) {
    this.#selection = selection;
    this.#list = list;
    this.picker = picker("Order", orders, (at) => selection.set({ order: at ? [at] : undefined }));
    this.search.addEventListener("input", () =>
      selection.set({ filter: this.search.value || undefined }),
    );
    onKeys(this.search, { Enter: () => list.focus() });
    const follow = () => {
      const { filter = "", order: [order] = [0] } = selection.now;
      if (this.search.value !== filter) this.search.value = filter;
      this.#wanted = filter.trim().toLowerCase();
      this.picker.selectedIndex = order < orders.length ? order : 0;
    };
    selection.watch(["filter", "order"], follow);
    selection.watch(["filter", "order"], arrange);
    follow();
  }

  get isFiltered() {
    return this.#wanted !== "";
  }

  get isFirstOrder() {
    return this.picker.selectedIndex === 0;
  }

  /** @param {{address: string, text: string}} instruction */
  matches({ address, text }) {
    return !this.isFiltered || `${address} ${text}`.toLowerCase().includes(this.#wanted);
  }

  /**
   * Says why the list lacks the selected instruction, or lacks all.
   * @param {{isSelectionHidden: boolean, isEmpty: boolean}} list
   */
  explain({ isSelectionHidden, isEmpty }) {
    if (!this.isFiltered) {
      return this.say(
        isSelectionHidden
          ? "The selected instruction is not in the trace, so only program order lists it."
          : "",
      );
    }
    const empty = isEmpty ? "No instruction fits the filter." : "";
    this.say(isSelectionHidden ? "The filter hides the selected instruction." : empty);
  }

  /** @param {string} text Nothing, if it is empty. */
  say(text) {
    const clear = () => {
      this.#selection.set({ filter: undefined });
      this.#list.focus();
    };
    this.notice.hidden = text === "";
    this.notice.replaceChildren(text);
    if (this.isFiltered) this.notice.append(" ", button("Clear the filter", "link", clear));
  }
}
