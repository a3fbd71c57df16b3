// The page of one dispatch.

import { instructionView } from "page/code/instruction.js";
import { ListingView } from "page/code/listing.js";
import { SourceView } from "page/code/source.js";
import { el } from "page/common/dom.js";
import { Run } from "page/common/run.js";
import { ALL_UNITS } from "page/common/selection.js";
import { split } from "page/common/splitter.js";
import { timelineControls } from "page/timeline/controls.js";
import { Legend } from "page/timeline/legend.js";
import { Timeline } from "page/timeline/timeline.js";
import { cardViews } from "page/views/cards.js";

/** @import { Index } from "page/common/data.js" */
/** @import { SharedSelection } from "page/common/selection.js" */
/** @import { CardActions } from "page/views/cards.js" */
/** @import { View } from "page/views/frame.js" */

/** @type {(run: Run, selection: SharedSelection, timeline: Timeline) => CardActions} */
function cardActions(run, selection, timeline) {
  /** @type {CardActions["toAddress"]} */
  const toAddress = ({ code_object }, address) => {
    const row = run.rowAt(code_object, address);
    return row < 0 ? null : () => selection.setInstruction(row);
  };
  return {
    toAddress,
    toFinding(finding, id) {
      const [row] = run.rowsOfFinding(finding);
      if (row !== undefined)
        return timeline.showTypical(row, { finding: id, instruction: [row], line: undefined });
      if (finding.cause === "tail") return selection.choose({ finding: id, ...ALL_UNITS });
      // A finding about no instruction is about the whole main loop, or else the whole kernel.
      const { code_object, floors } = run.dispatch.cards[id[0]];
      const header = run.startOfLoop(run.rowAt(code_object, floors?.header ?? ""));
      if (header < 0)
        return selection.choose({ finding: id, view: undefined, rows: selection.rowsOfWaves });
      timeline.showTypical(header, {
        finding: id,
        instruction: undefined,
        line: undefined,
        execution: undefined,
      });
    },
    actionOf(card) {
      const { slowest_wave: slowest, is_of_units, title } = card;
      if (slowest) return ["Show the slowest wave", () => timeline.showWave(slowest)];
      if (is_of_units) return [`Show all ${run.dispatch.unit}s`, () => selection.set(ALL_UNITS)];
      const header = title.match(/0x[0-9a-f]+/)?.[0] ?? "";
      const row = run.startOfLoop(run.rowAt(card.code_object, header));
      const showLoop = () => timeline.showTypical(row, { instruction: [row], line: undefined });
      return row < 0 ? null : ["Show a typical iteration", showLoop];
    },
  };
}

/**
 * @param {Index} index
 * @param {number} position
 * @param {SharedSelection} selection
 * @returns {Promise<View>}
 */
export async function reportView(index, position, selection) {
  const run = await Run.load(index, position);
  const [timeline, legend] = [
    new Timeline("Timeline", run, selection),
    new Legend([run], selection),
  ];
  timeline.addTools(...timelineControls(selection, run.dispatch.unit, timeline.keys));
  timeline.status.before(legend.node);
  const cards = cardViews(
    index.classes,
    run.dispatch.cards,
    selection,
    cardActions(run, selection, timeline),
  );

  const listing = new ListingView(run, selection, () => timeline.showNextMarked(1));
  const hasSource = run.dispatch.listing.lines.length > 0;
  const source = hasSource ? new SourceView(run, selection) : null;
  const listingShare = innerWidth < 1400 ? 69 : 60;
  const lists = source ? split("columns", listingShare, listing.node, source.node) : listing.node;
  const code = el("div", "stack", lists, instructionView(run, selection));
  const views = split(
    "rows",
    run.rows.length > 0 ? 54 : 78,
    timeline.node,
    code,
    timeline.neededHeight,
  );
  return {
    node: split("columns", 27, el("aside", { "aria-label": "Summary" }, ...cards), views),
    timelines: [timeline],
    keys: {
      ...timeline.keys,
      ...legend.keys,
      h: () => listing.selectByCost(1),
      H: () => listing.selectByCost(-1),
      "/": () => listing.search.focus(),
    },
  };
}
