// The floors against the measured iteration, and the findings to choose from.

import { barPart } from "page/common/cycles.js";
import { button, el } from "page/common/dom.js";
import { largest, mean } from "page/common/numbers.js";
import { partsView } from "page/views/words.js";

/** @import { Finding, Floors } from "page/common/data.js" */
/** @import { SharedSelection } from "page/common/selection.js" */
/** @import { ToAddress } from "page/views/words.js" */

/** @param {Floors} floors */
export function floorsView({ measured, floors }) {
  const most = largest([measured, ...floors.map(([, cycles]) => cycles)]);
  /** @type {(name: string, cycles: number, colour: string) => HTMLElement} */
  const row = (name, cycles, colour) =>
    el(
      "tr",
      {},
      el("th", { scope: "row" }, name),
      el("td", {}, mean(cycles)),
      el("td", {}, el("span", "bar", barPart(colour, cycles / most))),
    );
  const rows = floors.map(([name, cycles]) => row(name, cycles, "own-cost"));
  const body = el("tbody", {}, row("measured iteration", measured, "ink"), ...rows);
  return el(
    "table",
    { class: "floors", "aria-label": "The main loop's cycles, and its floors" },
    body,
  );
}

/**
 * Its title and its worth. The rest unfolds while it is the chosen finding.
 * @param {Finding} finding
 * @param {number[]} id What the selection calls it.
 * @param {SharedSelection} selection
 * @param {{choose: () => void, toAddress: ToAddress}} actions
 */
export function findingView(
  { title, cause, parts: [first, ...rest] },
  id,
  selection,
  { choose, toAddress },
) {
  const head = button("", "head", choose);
  const label = first.label === "Worth" ? null : el("b", {}, `${first.label}: `);
  head.append(
    el("b", {}, title.replace(` [${cause}]`, ""), " ", el("span", "cause muted", `[${cause}]`)),
    el("span", `worth ${first.tone}`, label, first.text),
  );
  const body = el("div", {}, ...partsView(rest, toAddress));
  const node = el("div", "finding", head, body);
  const show = () => {
    body.hidden = `${selection.now.finding}` !== `${id}`;
    head.ariaExpanded = `${!body.hidden}`;
    if (!body.hidden) node.closest("details")?.toggleAttribute("open", true);
    if (!body.hidden) node.scrollIntoView({ block: "nearest" });
  };
  selection.watch(["finding"], show);
  // A link may have chosen it before it had a place on the page.
  const placed = new ResizeObserver(() => {
    placed.disconnect();
    show();
  });
  placed.observe(node);
  show();
  return node;
}
