// What is selected. Every view shows it, any may change it, and the address bar keeps it.

/**
 * Each part is a few numbers, and absent if nothing of its kind is selected.
 * @typedef {object} Selected
 * @property {number[]} [dispatch]
 * @property {number[]} [kernel] On the page of a diff.
 * @property {number[]} [pair] Likewise: a section, and a pair of instructions in it.
 * @property {number[]} [instruction]
 * @property {number[]} [line] A file and a line. All its instructions count as selected.
 * @property {number[]} [wave] An engine's position, and a wave's within it.
 * @property {number[]} [execution] Within that wave.
 * @property {number[]} [class] The one that the timeline shows alone.
 * @property {number[]} [view] The first and the last cycle on the timeline.
 * @property {number[]} [after_wave] As `wave`, on the second timeline of a diff.
 * @property {number[]} [after_execution]
 * @property {number[]} [after_view]
 */

/** @type {Record<keyof Selected, number>} */
const PART_LENGTHS = {
  dispatch: 1,
  kernel: 1,
  pair: 2,
  instruction: 1,
  line: 2,
  wave: 2,
  execution: 1,
  class: 1,
  view: 2,
  after_wave: 2,
  after_execution: 1,
  after_view: 2,
};
const PARTS = /** @type {(keyof Selected)[]} */ (Object.keys(PART_LENGTHS));

/** Browsers limit how often the address may change. */
const ADDRESS_DELAY_MS = 150;

export class SharedSelection {
  /** @type {Selected} */
  now = {};
  /** @type {{parts: (keyof Selected)[], react: () => void}[]} */
  #watchers = [];

  /**
   * Calls `react` whenever one of `parts` changes.
   * @param {(keyof Selected)[]} parts
   * @param {() => void} react
   */
  watch(parts, react) {
    this.#watchers.push({ parts, react });
  }

  /** @param {Selected} change Parts that it does not name stay. */
  set(change) {
    const [earlier, now] = [this.now, { ...this.now, ...change }];
    this.now = now;
    const changed = PARTS.filter((part) => `${earlier[part]}` !== `${now[part]}`);
    for (const { parts, react } of this.#watchers) {
      if (parts.some((part) => changed.includes(part))) react();
    }
  }

  /** @param {number} row */
  setInstruction(row) {
    this.set({ instruction: [row], line: undefined, execution: undefined });
  }

  clear() {
    const stay = ["dispatch", "kernel", "view", "after_view"];
    const cleared = PARTS.filter((part) => !stay.includes(part));
    this.set(Object.fromEntries(cleared.map((part) => [part, undefined])));
  }

  /** From now on, every change goes into the address bar. */
  keepInAddress() {
    let timer = 0;
    const write = () => {
      const named = PARTS.filter((part) => this.now[part]);
      const address = named.map((part) => `${part}=${this.now[part]}`).join("&");
      if (current === this) history.replaceState(null, "", `#${address}`);
    };
    current = this;
    this.watch(PARTS, () => {
      clearTimeout(timer);
      timer = window.setTimeout(write, ADDRESS_DELAY_MS);
    });
  }
}

/**
 * The selection that owns the address bar.
 * @type {SharedSelection | null}
 */
let current = null;

/** Anyone can edit an address, so views check that what it names exists. */
export function selectedInAddress() {
  const address = new URLSearchParams(location.hash.slice(1));
  /** @type {Selected} */
  const selected = {};
  for (const part of PARTS) {
    const numbers = address.get(part)?.split(",").map(Number) ?? [];
    const fits = numbers.every((number) => Number.isSafeInteger(number) && number >= 0);
    if (fits && numbers.length === PART_LENGTHS[part]) selected[part] = numbers;
  }
  return selected;
}
