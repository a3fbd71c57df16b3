// Cycles by class, as bars and in words.

import { el } from "page/common/dom.js";
import { mean, signed } from "page/common/numbers.js";

/** @import { CycleClass } from "page/common/data.js" */

/**
 * @param {string} colour The name of a variable of `colours.css`.
 * @param {number} share Of the bar's whole length.
 */
export function barPart(colour, share) {
  const part = el("i");
  part.style.width = `${100 * share}%`;
  part.style.background = `var(--${colour})`;
  return part;
}

/**
 * @param {CycleClass[]} classes
 * @param {number[]} cycles
 * @param {number} full The cycles that fill the bar.
 */
export function stackedBar(classes, cycles, full) {
  const parts = cycles.map((part, at) => (part > 0 ? barPart(classes[at].key, part / full) : null));
  return el("span", "bar", ...parts);
}

/** @param {{key: string}} cycleClass */
export function swatch({ key }) {
  const square = el("i", "swatch");
  square.style.background = `var(--${key})`;
  return square;
}

/**
 * A change of cycles, coloured only if it matters.
 * @param {"td" | "span"} tag
 * @param {number} change
 * @param {number} least The least that matters.
 */
export function changeCell(tag, change, least) {
  const tone = Math.abs(change) < least ? "muted" : change < 0 ? "good" : "bad";
  return el(tag, tone, Math.abs(change) < 0.05 ? "" : signed(change));
}

/**
 * The positions of the classes that have cycles, largest first.
 * @param {number[]} cycles
 */
export function ranked(cycles) {
  return [...cycles.keys()].filter((at) => cycles[at] > 0).sort((a, b) => cycles[b] - cycles[a]);
}

/**
 * The largest classes, each with its colour and its cycles divided by `count`.
 * @param {CycleClass[]} classes
 * @param {number[]} cycles
 * @param {number} count
 */
export function largestClasses(classes, cycles, count) {
  const describe = (/** @type {number} */ at) =>
    el("span", "class", swatch(classes[at]), `${classes[at].name} ${mean(cycles[at] / count)}`);
  return ranked(cycles).slice(0, 4).map(describe);
}
