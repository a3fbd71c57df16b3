// Keeps the selection in the address bar. Back returns to the selection before, but a zoom, an order
// or a filter makes no step of its own.

import { CHOSEN_PARTS, PART_LENGTHS, PARTS } from "page/common/selection.js";

/** @import { Selected, SharedSelection } from "page/common/selection.js" */

/** Browsers limit how often the address may change. Steps closer than this, as of a held key, merge. */
const DELAY_MS = 150;

/** @type {(keyof Selected)[]} */
const STEP_PARTS = ["dispatch", "kernel", ...CHOSEN_PARTS, "rows"];

/** @type {(selected: Selected, parts: (keyof Selected)[]) => string} */
function textOf(selected, parts) {
  const named = parts.flatMap((part) => {
    const value = selected[part];
    if (!value) return [];
    const text = typeof value === "string" ? encodeURIComponent(value) : value.map(Math.round);
    return [`${part}=${text}`];
  });
  return named.join("&");
}

/** Anyone can edit an address, so views check that what it names exists. */
export function selectedInAddress() {
  const address = new URLSearchParams(location.hash.slice(1));
  const entries = PARTS.flatMap((part) => {
    const numbers = address.get(part)?.split(",").map(Number) ?? [];
    const fits = numbers.every((n) => Number.isSafeInteger(n) && (n >= 0 || part === "view"));
    return fits && numbers.length > 0 && numbers.length === PART_LENGTHS[part]
      ? [[part, numbers]]
      : [];
  });
  /** @type {Selected} */
  const selected = Object.fromEntries(entries);
  return { ...selected, filter: address.get("filter") || undefined };
}

/** @type {(how: "pushState" | "replaceState", text: string) => void} */
function write(how, text) {
  try {
    // A page within a notebook must not fill the notebook's history.
    history[window === top ? how : "replaceState"](null, "", `#${text}`);
  } catch {
    // A sandboxed frame has no address of its own.
  }
}

export class Address {
  /** @type {SharedSelection | null} */
  #selection = null;
  /** @type {string | null} What has yet to go into the current step. */
  #pending = null;
  #timer = 0;
  #step = "";
  #steppedAt = -Infinity;

  /**
   * From now on, every change of `selection` goes into the address.
   * @param {SharedSelection} selection
   */
  keep(selection) {
    this.#selection = selection;
    selection.watch(PARTS, () => {
      if (this.#selection === selection) this.#note(selection.now);
    });
  }

  /**
   * The browser has gone to a step that holds `selected`.
   * @param {Selected} selected
   */
  arrive(selected) {
    [this.#pending, this.#step] = [null, textOf(selected, STEP_PARTS)];
    this.#steppedAt = -Infinity;
  }

  /** @param {Selected} selected */
  #note(selected) {
    const [text, step] = [textOf(selected, PARTS), textOf(selected, STEP_PARTS)];
    if (step !== this.#step) {
      if (performance.now() - this.#steppedAt > DELAY_MS) {
        this.#flush();
        write("pushState", text);
      }
      [this.#step, this.#steppedAt] = [step, performance.now()];
    }
    this.#pending = text;
    clearTimeout(this.#timer);
    this.#timer = window.setTimeout(() => this.#flush(), DELAY_MS);
  }

  #flush() {
    if (this.#pending !== null) write("replaceState", this.#pending);
    this.#pending = null;
  }
}
