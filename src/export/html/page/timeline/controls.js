// What the timeline shows, and its zoom. The two timelines of a diff share one set of controls.

import { button, el, picker } from "page/common/dom.js";
import { ROWS } from "page/common/selection.js";

/** @import { SharedSelection } from "page/common/selection.js" */

/**
 * @param {SharedSelection} selection
 * @param {string} unit What a CU is called.
 * @param {Record<string, () => void>} keys The timeline's, which the buttons press.
 */
export function timelineControls(selection, unit, keys) {
  const names = ["Waves by SIMD", "Waves by workgroup", `All ${unit}s`];
  const rows = picker("Rows", names, (at) => selection.set({ rows: at ? [at] : undefined }));
  const [pipes, path] = [el("input", { type: "checkbox" }), el("input", { type: "checkbox" })];
  pipes.addEventListener("change", () => selection.toggle("no_pipes"));
  path.addEventListener("change", () => selection.toggle("path"));
  const show = () => {
    rows.selectedIndex = selection.rows;
    [pipes.checked, pipes.disabled] = [!selection.now.no_pipes, selection.rows !== ROWS.slots];
    [path.checked, path.disabled] = [!!selection.now.path, selection.rows === ROWS.units];
  };
  selection.watch(["rows", "no_pipes", "path"], show);
  show();
  return [
    rows,
    el("label", {}, pipes, "Pipes"),
    el("label", {}, path, "Critical path"),
    button("−", { "aria-label": "Zoom out", title: "Zoom out (S)" }, keys.s),
    button("+", { "aria-label": "Zoom in", title: "Zoom in (W)" }, keys.w),
    button("All", { title: "The whole dispatch (0)" }, keys[0]),
  ];
}
