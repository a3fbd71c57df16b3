// The page of one kernel before and after.

import { PairsView } from "page/code/pairs.js";
import { inflateText } from "page/common/blobs.js";
import { SIDES } from "page/common/data.js";
import { button, el, pane } from "page/common/dom.js";
import { largest } from "page/common/numbers.js";
import { Run } from "page/common/run.js";
import { ALL_UNITS } from "page/common/selection.js";
import { split } from "page/common/splitter.js";
import { timelineControls } from "page/timeline/controls.js";
import { Legend } from "page/timeline/legend.js";
import { LinkedTimelines } from "page/timeline/linked.js";
import { cardViews, changeTable } from "page/views/cards.js";

/** @import { Comparison, Finding, Index, Section } from "page/common/data.js" */
/** @import { SharedSelection } from "page/common/selection.js" */
/** @import { CardActions } from "page/views/cards.js" */
/** @import { GoTo, View } from "page/views/frame.js" */

/** The bar above both timelines. */
const CONTROLS_HEIGHT = 32;

/** @type {(sections: Section[], selection: SharedSelection, linked: LinkedTimelines) => CardActions} */
function cardActions(sections, selection, linked) {
  /** @type {(finding: Finding, address: string) => number[] | undefined} */
  const pairAt = ({ side, code_object }, address) => {
    const found = sections.map(({ pairs }) =>
      pairs.findIndex(
        ({ [side]: own }) => own?.address === address && own.code_object === code_object,
      ),
    );
    const section = found.findIndex((at) => at >= 0);
    return section < 0 ? undefined : [section, found[section]];
  };
  return {
    toAddress(owner, address) {
      const pair = "side" in owner && pairAt(owner, address);
      return pair ? () => selection.choose({ finding: selection.now.finding, pair }) : null;
    },
    toFinding(finding, id) {
      if (finding.cause === "tail") selection.choose({ finding: id, ...ALL_UNITS });
      else void linked.align(1, { finding: id, pair: pairAt(finding, finding.addresses[0]) });
    },
  };
}

/**
 * @param {Index} index
 * @param {number} position
 * @param {SharedSelection} selection
 * @param {GoTo} goTo
 * @returns {Promise<View>}
 */
export async function comparisonView(index, position, selection, goTo) {
  /** @type {Comparison} */
  const comparison = JSON.parse(await inflateText(`c${position}`));
  const { cards, sides, sections } = comparison;
  const runs = await Promise.all(
    sides.map(({ dispatch }) => (dispatch === null ? null : Run.load(index, dispatch))),
  );
  const linked = new LinkedTimelines(runs, sections, selection);
  const pairs = new PairsView(comparison, selection, () => linked.align(1));
  const summary = cardViews(
    index.classes,
    cards,
    selection,
    cardActions(sections, selection, linked),
  );
  const breakdowns = sides.map(({ breakdown }) => breakdown);
  summary[1].append(changeTable(index.classes, breakdowns));

  const panes = linked.sides.flatMap((side, number) => {
    const open = () =>
      goTo({ ...side?.selection.now, aligned: undefined, dispatch: [sides[number].dispatch ?? 0] });
    side?.timeline.addTools(
      button("Report", { title: "This side alone, with its explanation" }, open),
    );
    return side ? [side.timeline.node] : [];
  });
  const traced = runs.filter((run) => run !== null);
  const legend = traced.length > 0 ? new Legend(traced, selection) : null;
  let views = pairs.node;
  if (legend) {
    const lack = panes.length < 2 ? `${SIDES[runs.indexOf(null)]} has no waves to draw.` : "";
    const tools = [
      el("span", "extent muted", lack),
      ...timelineControls(selection, traced[0].dispatch.unit, linked.keys),
    ];
    const both = panes.length < 2 ? panes[0] : split("columns", 50, panes[0], panes[1]);
    const needed =
      CONTROLS_HEIGHT + largest(linked.timelines.map(({ neededHeight }) => neededHeight));
    views = split("rows", 60, pane("Timelines", tools, both, legend.node), pairs.node, needed);
  }
  return {
    node: split("columns", 27, el("aside", { "aria-label": "Summary" }, ...summary), views),
    timelines: linked.timelines,
    keys: {
      ...linked.keys,
      ...legend?.keys,
      h: () => pairs.selectChange(1),
      H: () => pairs.selectChange(-1),
      "/": () => pairs.search.focus(),
    },
  };
}
