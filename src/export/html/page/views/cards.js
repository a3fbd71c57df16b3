// The summary, in the words of the command line.

import { barPart, changeCell, ranked, stackedBar, swatch } from "page/common/cycles.js";
import { SIDES } from "page/common/data.js";
import { button, el } from "page/common/dom.js";
import { largest, mean, percent, sum, whole } from "page/common/numbers.js";

/** @import { Breakdown, Card, CycleClass, Table } from "page/common/data.js" */

/**
 * What a card's links do.
 * @typedef {object} CardActions
 * @property {(codeObject: string | null, address: string) => (() => void) | null} toAddress
 * @property {(wave: NonNullable<Card["slowest_wave"]>) => void} toWave
 */

/**
 * Sets quoted instructions as code, and makes addresses links.
 * @param {string} text
 * @param {Card} card
 * @param {CardActions} actions
 */
function withCodeAndLinks(text, card, actions) {
  return text.split(/(`[^`]*`|\b0x[0-9a-f]+\b)/).map((piece, at) => {
    if (at % 2 === 0) return piece;
    if (piece.startsWith("`")) return el("code", {}, piece.slice(1, -1));
    const action = actions.toAddress(card.code_object, piece);
    return action ? button(piece, "link", action) : piece;
  });
}

/**
 * Where the cycles go. It is also the key to the colours.
 * @param {CycleClass[]} classes
 * @param {Breakdown} breakdown
 */
function breakdownTable(classes, { waves, cycles }) {
  const [total, most] = [sum(cycles), largest(cycles)];
  const rows = ranked(cycles).map((at) =>
    el(
      "tr",
      { "data-class": classes[at].key, title: `${whole(cycles[at])} cycles in all waves` },
      el("th", { scope: "row" }, swatch(classes[at]), classes[at].name),
      el("td", {}, mean(cycles[at] / waves)),
      el("td", {}, percent(cycles[at], total)),
      el("td", {}, el("span", "bar", barPart(classes[at].key, cycles[at] / most))),
    ),
  );
  const table = titledTable(["cycles", "per wave", "share", ""], rows);
  return el("div", "breakdown", stackedBar(classes, cycles, total), table);
}

/**
 * Where the cycles go before and after, per wave.
 * @param {CycleClass[]} classes
 * @param {Breakdown[]} breakdowns
 */
export function changeTable(classes, breakdowns) {
  const sides = breakdowns.map(({ waves, cycles }) => cycles.map((part) => part / waves));
  const [before, after] = sides;
  const rows = ranked(before.map((cycles, at) => Math.max(cycles, after[at]))).map((at) =>
    el(
      "tr",
      { "data-class": classes[at].key },
      el("th", { scope: "row" }, swatch(classes[at]), classes[at].name),
      ...sides.map((cycles) => el("td", {}, mean(cycles[at]))),
      changeCell("td", after[at] - before[at], sum(before)),
    ),
  );
  const bars = sides.map((cycles, side) =>
    el(
      "p",
      {},
      el("span", "muted", SIDES[side]),
      stackedBar(classes, cycles, largest(sides.map(sum))),
    ),
  );
  return el(
    "div",
    "breakdown",
    ...bars,
    titledTable(["cycles per wave", "before", "after", "change"], rows),
  );
}

/**
 * @param {string[]} titles
 * @param {HTMLElement[]} rows
 */
function titledTable(titles, rows) {
  const heading = el("tr", {}, ...titles.map((title) => el("th", { scope: "col" }, title)));
  return el("table", {}, el("thead", {}, heading), el("tbody", {}, ...rows));
}

/**
 * @param {Table} table
 * @param {(text: string) => (string | HTMLElement)[]} words
 */
function wordedTable({ headings, rows }, words) {
  const used = [...headings.keys()].filter((at) => rows.some((row) => row[at].text !== ""));
  const side = (/** @type {number} */ at) => (headings[at][0] === "<" ? "left" : "right");
  const titles = used.map((at) =>
    el("th", { class: side(at), scope: "col" }, headings[at].slice(1)),
  );
  const body = rows.map((row) => {
    const cells = used.map((at) => el("td", `${side(at)} ${row[at].tone}`, ...words(row[at].text)));
    return el("tr", {}, ...cells);
  });
  const table = el("table", {}, el("thead", {}, el("tr", {}, ...titles)), el("tbody", {}, ...body));
  return el("div", "worded", table);
}

/**
 * @param {CycleClass[]} classes
 * @param {Card} card
 * @param {CardActions} actions
 */
export function cardView(classes, card, actions) {
  const { title, parts, breakdown, slowest_wave: slowest, folded } = card;
  /** @type {(text: string) => (string | HTMLElement)[]} */
  const words = (text) => withCodeAndLinks(text, card, actions);
  const lines = parts.map((part) => {
    if ("rows" in part) return wordedTable(part, words);
    if ("lines" in part) {
      const pieces = part.lines.flatMap((line) => [
        ...line.map(({ tone, text }) => el("span", tone, text)),
        "\n",
      ]);
      return el("pre", "worded", ...pieces);
    }
    const kind = `remark ${part.tone} ${/^\d+\.$/.test(part.label) ? "" : "labelled"}`;
    return el("div", kind, el("span", "muted", part.label), el("span", {}, ...words(part.text)));
  });
  return el(
    "details",
    folded ? { class: "card" } : { class: "card", open: "" },
    el("summary", {}, ...withCodeAndLinks(title, card, actions)),
    ...lines,
    slowest && button("Show the slowest wave", "link action", () => actions.toWave(slowest)),
    breakdown && breakdownTable(classes, breakdown),
  );
}
