// The page of one kernel before and after.

import { PairsView } from "page/code/pairs.js";
import { inflateText } from "page/common/blobs.js";
import { SIDES } from "page/common/data.js";
import { el, pane } from "page/common/dom.js";
import { largest } from "page/common/numbers.js";
import { Run } from "page/common/run.js";
import { SharedSelection } from "page/common/selection.js";
import { split } from "page/common/splitter.js";
import { LinkedTimelines } from "page/timeline/linked.js";
import { Timeline } from "page/timeline/timeline.js";
import { cardView, changeTable } from "page/views/cards.js";

/** @import { Comparison, Index } from "page/common/data.js" */
/** @import { Selected } from "page/common/selection.js" */
/** @import { View } from "page/views/frame.js" */

/** @type {(keyof Selected)[][]} What the page's selection calls the parts of each timeline's. */
const TIMELINE_PARTS = [
  ["wave", "execution", "view", "class"],
  ["after_wave", "after_execution", "after_view", "class"],
];

/**
 * A selection for one side's timeline, which follows the page's and changes it.
 * @param {SharedSelection} page
 * @param {number} side
 * @param {Run} run
 * @param {Comparison["sections"]} sections
 */
function sideSelection(page, side, run, sections) {
  const own = new SharedSelection();
  const [ownParts, pageParts] = [TIMELINE_PARTS[0], TIMELINE_PARTS[side]];
  /** @type {(from: SharedSelection, parts: (keyof Selected)[], names: string[]) => Selected} */
  const renamed = (from, parts, names) =>
    Object.fromEntries(parts.map((part, at) => [names[at], from.now[part]]));
  own.set(renamed(page, pageParts, ownParts));
  own.watch(ownParts, () => page.set(renamed(own, ownParts, pageParts)));
  page.watch(pageParts, () => own.set(renamed(page, pageParts, ownParts)));

  const rows = sections.map(({ pairs }) =>
    pairs.map(({ [side]: found }) => (found ? run.rowAt(found.code_object, found.address) : -1)),
  );
  const rowOfPair = () => rows[page.now.pair?.[0] ?? -1]?.[page.now.pair?.[1] ?? -1] ?? -1;
  const instructionOfPair = () => (rowOfPair() < 0 ? undefined : [rowOfPair()]);
  own.set({ instruction: instructionOfPair() });
  page.watch(["pair"], () => {
    if (rowOfPair() === run.selectedRow(own.now)) return;
    own.set({ instruction: instructionOfPair(), execution: undefined });
  });
  own.watch(["instruction"], () => {
    const row = run.selectedRow(own.now);
    if (row === rowOfPair()) return;
    const section = row < 0 ? -1 : rows.findIndex((ofSection) => ofSection.includes(row));
    page.set({ pair: section < 0 ? undefined : [section, rows[section].indexOf(row)] });
  });
  return own;
}

/**
 * @param {Index} index
 * @param {number} position
 * @param {SharedSelection} selection
 * @returns {Promise<View>}
 */
export async function comparisonView(index, position, selection) {
  /** @type {Comparison} */
  const { cards, sides, sections } = JSON.parse(await inflateText(`c${position}`));
  const runs = await Promise.all(
    sides.map(({ dispatch }) => (dispatch === null ? null : Run.load(index, dispatch))),
  );
  const total = largest(runs.flatMap((run) => run?.dispatch.engines.map(({ end }) => end) ?? []));
  /** @type {{timeline: Timeline, selection: SharedSelection}[]} */
  const drawn = [];
  const [before, after] = runs.map((run, side) => {
    if (!run) return pane(SIDES[side], [], el("p", "loading muted", "A baseline has no timeline."));
    const own = sideSelection(selection, side, run, sections);
    const timeline = new Timeline(SIDES[side], run, own, total);
    drawn.push({ timeline, selection: own });
    return timeline.node;
  });
  const linked = new LinkedTimelines(drawn);
  const pairs = new PairsView(sections, sides, selection, () => linked.showNextMarked(1));

  const actions = { toAddress: () => null, toWave: () => {} };
  const summary = cards.map((card) => cardView(index.classes, card, actions));
  const breakdowns = sides.map(({ breakdown }) => breakdown);
  summary[0].append(changeTable(index.classes, breakdowns));
  const timelines = split("columns", 50, before, after);
  const needed = largest(drawn.map(({ timeline }) => timeline.neededHeight));
  const views = drawn.length > 0 ? split("rows", 56, timelines, pairs.node, needed) : pairs.node;
  return {
    node: split("columns", 24, el("aside", { "aria-label": "Summary" }, ...summary), views),
    timelines: drawn.map(({ timeline }) => timeline),
    keys: {
      ...linked.keys,
      h: () => pairs.selectByChange(1),
      H: () => pairs.selectByChange(-1),
      "/": () => pairs.search.focus(),
    },
  };
}
