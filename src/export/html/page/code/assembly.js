// An instruction's text in a column of limited width. It wraps, and is never cut off.

import { el } from "page/common/dom.js";

/** Of the lines after the first, in characters. The style sheet has the same. */
const INDENT = 2;
const FEWEST_COLUMNS = 8;

/**
 * Breaks before a space if it can. The lines together are `text`.
 * @param {string} text
 * @param {number} columns
 */
export function wrapped(text, columns) {
  const lines = [];
  let [rest, room] = [text, Math.max(columns, FEWEST_COLUMNS)];
  while (rest.length > room) {
    const space = rest.lastIndexOf(" ", room);
    const end = space > 0 ? space : room;
    if (lines.push(rest.slice(0, end)) === 1) room -= INDENT;
    rest = rest.slice(end);
  }
  return [...lines, rest];
}

/**
 * With its mnemonic in bold.
 * @param {string} text
 * @param {number} columns
 */
export function assembly(text, columns = Infinity) {
  const [first, ...further] = wrapped(text, columns);
  const [mnemonic] = first.split(" ", 1);
  const lines = further.map((line) => el("span", "further", line));
  return el("code", {}, el("b", {}, mnemonic), first.slice(mnemonic.length), ...lines);
}
