import { inflateText } from "./common/blobs.js";
import { comparisonView } from "./views/comparison.js";
import { Frame } from "./views/frame.js";
import { reportView } from "./views/report.js";

/** @import { Index } from "./common/data.js" */
/** @import { Topic } from "./views/frame.js" */

/** @type {Index} */
const index = JSON.parse(await inflateText("index"));

/** @type {(part: Topic["part"], labels: string[], view: typeof reportView) => Topic[]} */
const topicsOf = (part, labels, view) =>
  labels.map((label, position) => ({
    label,
    part,
    position,
    view: (selection) => view(index, position, selection),
  }));
const comparisons = topicsOf("kernel", index.comparisons, comparisonView);
const dispatches = topicsOf("dispatch", index.dispatches, reportView);
new Frame(index, [...comparisons, ...dispatches], comparisons.length > 0 ? 0 : index.costliest);
