import { inflateText } from "page/common/blobs.js";
import { comparisonView } from "page/views/comparison.js";
import { Frame } from "page/views/frame.js";
import { reportView } from "page/views/report.js";

/** @import { Index } from "page/common/data.js" */
/** @import { PickerEntry } from "page/views/frame.js" */

/** @type {Index} */
const index = JSON.parse(await inflateText("index"));

/** @type {(part: PickerEntry["part"], labels: string[], view: typeof comparisonView) => PickerEntry[]} */
const entriesOf = (part, labels, view) =>
  labels.map((label, position) => ({
    label,
    part,
    position,
    view: (selection, goTo) => view(index, position, selection, goTo),
  }));
const comparisons = entriesOf("kernel", index.comparisons, comparisonView);
const dispatches = entriesOf("dispatch", index.dispatches, reportView);
new Frame(index, [...comparisons, ...dispatches], comparisons.length > 0 ? 0 : index.costliest);
