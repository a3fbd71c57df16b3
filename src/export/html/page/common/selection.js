// What is selected, and how it is shown. Every view follows it, and any may change it.

/**
 * Each part is absent if nothing of its kind is selected.
 * @typedef {object} Selected
 * @property {number[]} [dispatch]
 * @property {number[]} [kernel] On the page of a diff.
 * @property {number[]} [finding] A card, and a finding on it.
 * @property {number[]} [pair] On the page of a diff: a section, and a pair of instructions in it.
 * @property {number[]} [instruction]
 * @property {number[]} [line] A file and a line. All its instructions count as selected.
 * @property {number[]} [wave] An engine's position, and a wave's within it.
 * @property {number[]} [execution] Within that wave.
 * @property {number[]} [after_wave] As `wave`, on the second timeline of a diff.
 * @property {number[]} [after_execution]
 * @property {number[]} [class] The one that the timeline shows alone.
 * @property {number[]} [rows] What the timeline has rows for: one of `ROWS`.
 * @property {number[]} [path] Present if the timeline draws the critical path.
 * @property {number[]} [no_pipes] Present if the timeline leaves out the pipes.
 * @property {number[]} [view] The first and the last cycle on the timeline, or on a diff's first.
 * @property {number[]} [aligned] The cycles of a diff's timelines that are drawn at the same place.
 * @property {number[]} [order] Of the instructions: a position in their picker.
 * @property {string} [filter]
 */

/** @type {Record<keyof Selected, number>} How many numbers each part has. */
export const PART_LENGTHS = {
  dispatch: 1,
  kernel: 1,
  finding: 2,
  pair: 2,
  instruction: 1,
  line: 2,
  wave: 2,
  execution: 1,
  after_wave: 2,
  after_execution: 1,
  class: 1,
  rows: 1,
  path: 1,
  no_pipes: 1,
  view: 2,
  aligned: 2,
  order: 1,
  filter: 0,
};
export const PARTS = /** @type {(keyof Selected)[]} */ (Object.keys(PART_LENGTHS));

/** The parts that name something in the dispatch. The others say how it is shown. */
export const CHOSEN_PARTS = PARTS.slice(PARTS.indexOf("finding"), PARTS.indexOf("class"));

export const ROWS = { slots: 0, workgroups: 1, units: 2 };
/** @type {Selected} Shows every CU from start to end. */
export const ALL_UNITS = { rows: [ROWS.units], view: undefined, aligned: undefined };

/** @type {(parts: (keyof Selected)[]) => Selected} */
const without = (parts) => Object.fromEntries(parts.map((part) => [part, undefined]));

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

  /** @param {Selected} selected */
  replace(selected) {
    this.set({ ...without(PARTS), ...selected });
  }

  /** @param {Selected} chosen What is selected in place of all else. How things are shown stays. */
  choose(chosen) {
    this.set({ ...without(CHOSEN_PARTS), ...chosen });
  }

  /** @param {number} row */
  setInstruction(row) {
    this.set({ instruction: [row], line: undefined, execution: undefined });
  }

  clear() {
    this.choose({ class: undefined });
  }

  /** @param {"path" | "no_pipes"} part */
  toggle(part) {
    this.set({ [part]: this.now[part] ? undefined : [1] });
  }

  /** One of `ROWS`. */
  get rows() {
    const [rows] = this.now.rows ?? [];
    return Object.values(ROWS).includes(rows) ? rows : ROWS.slots;
  }

  /** The rows to show a wave in: the present ones, unless they have no waves. */
  get rowsOfWaves() {
    return this.rows === ROWS.workgroups ? this.now.rows : undefined;
  }
}
