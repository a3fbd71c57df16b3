// The page of one dispatch.

import { ListingView } from "page/code/listing.js";
import { SourceView } from "page/code/source.js";
import { el } from "page/common/dom.js";
import { Run } from "page/common/run.js";
import { split } from "page/common/splitter.js";
import { Timeline } from "page/timeline/timeline.js";
import { cardView } from "page/views/cards.js";

/** @import { Index } from "page/common/data.js" */
/** @import { SharedSelection } from "page/common/selection.js" */
/** @import { CardActions } from "page/views/cards.js" */
/** @import { View } from "page/views/frame.js" */

/**
 * @param {Index} index
 * @param {number} position
 * @param {SharedSelection} selection
 * @returns {Promise<View>}
 */
export async function reportView(index, position, selection) {
  const run = await Run.load(index, position);
  const timeline = new Timeline("Timeline", run, selection);
  const listing = new ListingView(run, selection, () => timeline.showNextMarked(1));
  /** @type {CardActions} */
  const actions = {
    toAddress(codeObject, address) {
      const row = run.rowAt(codeObject, address);
      return row < 0 ? null : () => selection.setInstruction(row);
    },
    toWave: (wave) => timeline.showWave(wave),
  };
  const cards = run.dispatch.cards.map((card) => cardView(index.classes, card, actions));
  const summary = el("aside", { "aria-label": "Summary" }, ...cards);

  const hasSource = run.dispatch.listing.lines.length > 0;
  const source = hasSource ? new SourceView(run, selection) : null;
  const code = source ? split("columns", 60, listing.node, source.node) : listing.node;
  return {
    node: split(
      "columns",
      24,
      summary,
      split("rows", 56, timeline.node, code, timeline.neededHeight),
    ),
    timelines: [timeline],
    keys: {
      ...timeline.keys,
      h: () => listing.selectByCost(1),
      H: () => listing.selectByCost(-1),
      "/": () => listing.search.focus(),
    },
  };
}
