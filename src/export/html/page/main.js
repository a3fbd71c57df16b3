import { hasBlob, inflateText } from "page/common/blobs.js";
import { el, pane } from "page/common/dom.js";
import { comparisonView } from "page/views/comparison.js";
import { Frame } from "page/views/frame.js";
import { reportView } from "page/views/report.js";

/** @import { Index, PickerLaunch } from "page/common/data.js" */
/** @import { PickerEntry, View } from "page/views/frame.js" */

/** @type {Index} */
const index = JSON.parse(await inflateText("index"));

/** @type {(launch: PickerLaunch) => Promise<View>} */
async function absentView({ label, command }) {
  const text = "Its views did not fit into this page. A larger --max-size shows them, and so does ";
  const notice = el("p", "notice", text, el("code", {}, command));
  return { node: pane(label, [], notice), timelines: [], keys: {} };
}

const entries = index.picker.flatMap(({ part, launches }, row) =>
  launches.map((launch) => {
    const { label, position } = launch;
    const isHeld = hasBlob(`${part === "kernel" ? "c" : "d"}${position}`);
    const view = part === "kernel" ? comparisonView : reportView;
    /** @type {PickerEntry} */
    const entry = {
      label,
      row,
      part,
      position,
      isHeld,
      view: (selection, goTo) =>
        isHeld ? view(index, position, selection, goTo) : absentView(launch),
    };
    return entry;
  }),
);
// Comparisons come first.
entries.sort((a, b) =>
  a.part === b.part ? a.position - b.position : a.part === "kernel" ? -1 : 1,
);
new Frame(index, entries);
