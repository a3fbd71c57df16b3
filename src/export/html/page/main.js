import { inflateText } from "./common/blobs.js";
import { Frame } from "./views/frame.js";
import { reportView } from "./views/report.js";

/** @import { Index } from "./common/data.js" */

/** @type {Index} */
const index = JSON.parse(await inflateText("index"));
new Frame(index, {
  part: "dispatch",
  labels: index.dispatches,
  initial: index.costliest,
  view: (position, selection) => reportView(index, position, selection),
});
