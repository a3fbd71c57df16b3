// The explanation and the summary, as cards.

import { barPart, changeCell, ranked, stackedBar, swatch } from "page/common/cycles.js";
import { SIDES } from "page/common/data.js";
import { button, el } from "page/common/dom.js";
import { largest, mean, percent, sum } from "page/common/numbers.js";
import { meaningOfClass, term } from "page/common/terms.js";
import { findingView, floorsView } from "page/views/findings.js";
import { partsView } from "page/views/words.js";

/** @import { Breakdown, Card, CycleClass, Finding } from "page/common/data.js" */
/** @import { SharedSelection } from "page/common/selection.js" */

/**
 * What a card's links do.
 * @typedef {object} CardActions
 * @property {(owner: Card | Finding, address: string) => (() => void) | null} toAddress
 * @property {(finding: Finding, id: number[]) => void} toFinding
 * @property {(card: Card) => [name: string, action: () => void] | null} [actionOf]
 */

/** @param {CycleClass} cycleClass */
function classHeading(cycleClass) {
  return el(
    "th",
    { scope: "row" },
    swatch(cycleClass),
    term(cycleClass.name, meaningOfClass(cycleClass)),
  );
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
      { "data-class": classes[at].key },
      classHeading(classes[at]),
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
      classHeading(classes[at]),
      ...sides.map((cycles) => el("td", {}, mean(cycles[at]))),
      changeCell("td", after[at] - before[at], sum(before) / 200),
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
  const heading = el(
    "tr",
    {},
    ...titles.map((title) => (title ? el("th", { scope: "col" }, title) : el("td"))),
  );
  return el("table", {}, el("thead", {}, heading), el("tbody", {}, ...rows));
}

/**
 * @param {CycleClass[]} classes
 * @param {Card[]} cards
 * @param {SharedSelection} selection
 * @param {CardActions} actions
 */
export function cardViews(classes, cards, selection, actions) {
  /** @type {(owner: Card | Finding) => (address: string) => (() => void) | null} */
  const linksOf = (owner) => (address) => actions.toAddress(owner, address);
  return cards.map((card, position) => {
    const { title, parts, breakdown, floors, notes, verdict } = card;
    const findings = card.findings.map((finding, number) => {
      const choose = () => actions.toFinding(finding, [position, number]);
      return findingView(finding, [position, number], selection, {
        choose,
        toAddress: linksOf(finding),
      });
    });
    const lines = partsView(parts, linksOf(card));
    const mainLoop = parts.findIndex((part) => "label" in part && part.label === "Main loop");
    if (floors) lines.splice(mainLoop + 1, 0, floorsView(floors));
    const action = actions.actionOf?.(card);
    const isOpen = !card.folded || selection.now.finding?.[0] === position;
    return el(
      "details",
      isOpen ? { class: "card", open: "" } : "card",
      el("summary", verdict === null ? {} : `verdict ${verdict}`, title),
      ...lines,
      findings.length > 0
        ? el("p", "lead muted", "Choose a finding to see it in the trace:")
        : null,
      ...findings,
      ...partsView(notes, linksOf(card)),
      action ? button(action[0], "link action", action[1]) : null,
      breakdown && breakdownTable(classes, breakdown),
    );
  });
}
