// All that is known of the selected instruction: its cost, its loads or waits, and their latency.

import { assembly } from "page/code/assembly.js";
import { swatch } from "page/common/cycles.js";
import { button, el, statusBox } from "page/common/dom.js";
import { counted, largest, mean, percent, sum, whole } from "page/common/numbers.js";
import { term } from "page/common/terms.js";

/** @import { Latency, WaitArrow } from "page/common/data.js" */
/** @import { Run } from "page/common/run.js" */
/** @import { SharedSelection } from "page/common/selection.js" */

const NOT_TRACED =
  "It is not in the trace. No traced wave ran it, or it leaves no record, as s_delay_alu does.";
/** Of the executions on which a wait blocked, and of the upper bounds of the others. */
const BAR_COLOURS = ["own-cost", "series"];

/** @type {(run: Run, row: number) => HTMLElement} */
function describeCost(run, row) {
  const { hits, total, exposed, hidden } = run.rows[row].figures;
  if (hits === 0) return el("p", "cost", NOT_TRACED);
  const each = run
    .partsOf(row)
    .map((part) => el("span", {}, swatch(part), term(part.name), ` ${mean(part.cycles / hits)}`));
  const sums = `${counted(total, "cycle")} in ${counted(hits, "run")}: `;
  const shares = [
    `${percent(exposed, total)} `,
    term("exposed"),
    `, ${percent(hidden, total)} `,
    term("hidden"),
  ];
  return el("p", "cost", el("span", {}, sums, ...shares, ". Each:"), ...each);
}

/** @type {(run: Run, row: number, arrows: WaitArrow[], selection: SharedSelection) => HTMLElement} */
function describeLinks({ rows }, row, arrows, selection) {
  const isWait = arrows[0].wait === row;
  const links = arrows.map(({ wait, load, lead }, rank) => {
    const other = isWait ? load : wait;
    const attributes = { class: "link", "aria-description": rows[other].text };
    const link = button(rows[other].address, attributes, () => selection.setInstruction(other));
    const unit = rank > 0 ? "" : ` cycles ${isWait ? "earlier" : "later"}`;
    return el("span", {}, link, ` (${mean(lead)}${unit})`);
  });
  const label = isWait ? "Waits for" : "Awaited by";
  return el("p", "links", el("b", {}, label), ...links);
}

/** @type {(latency: Latency, address: string) => HTMLElement} */
function histogram({ from, step, counts, medians, p90, is_of_sample }, address) {
  const totals = counts[0].map((count, at) => count + counts[1][at]);
  const [most, [blocked, others]] = [largest(totals), counts.map(sum)];
  const bars = totals.map((_, at) => {
    const parts = counts.map((ofKind, kind) => {
      const part = el("i");
      part.style.cssText = `height: ${(100 * ofKind[at]) / most}%; background: var(--${BAR_COLOURS[kind]})`;
      return part;
    });
    return el("span", {}, ...parts);
  });
  const ends = [whole(from), `${whole(from + (totals.length - 1) * step)}+`];
  const label = `Executions by latency from ${ends[0]} cycles, in steps of ${step}: ${totals.join(", ")}`;
  const chart = el(
    "div",
    { role: "img", "aria-label": label },
    el("div", "bars", ...bars),
    el("div", "ends muted", ...ends.map((end) => el("span", {}, end))),
  );
  const facts = [
    blocked > 0 ? `${whole(blocked)} blocked: median ${whole(medians[0])}, 90% ${whole(p90)}` : "",
    others > 0
      ? `${whole(others)} ${blocked > 0 ? "others" : "runs"}: median at most ${whole(medians[1])}`
      : "",
  ];
  const words = el(
    "div",
    {},
    el(
      "div",
      {},
      el("b", {}, term("Latency"), ` of ${address}`),
      is_of_sample ? ", in a sample" : null,
    ),
    ...facts.map((fact, kind) =>
      fact ? el("div", {}, swatch({ key: BAR_COLOURS[kind] }), fact) : null,
    ),
  );
  return el("div", "latency", words, chart);
}

/** @type {(run: Run, row: number, selection: SharedSelection) => HTMLElement[]} */
function describe(run, row, selection) {
  const { arrows, latencies } = run.dispatch.listing;
  const { address, text, source } = run.rows[row];
  const own = arrows.filter(({ wait, load }) => wait === row || load === row);
  own.sort((a, b) => b.cycles - a.cycles);
  const lines = el(
    "span",
    "line",
    source.map((line) => run.nameOfLine(line)).join(", inlined at "),
  );
  const words = el(
    "div",
    "words",
    el("p", {}, el("code", {}, address), assembly(text), lines),
    describeCost(run, row),
    own.length > 0 ? describeLinks(run, row, own, selection) : null,
  );
  // A wait shows the load that most of its cycles are charged to.
  const load = own[0]?.wait === row ? own[0].load : row;
  const latency = latencies.find((other) => other.row === load);
  return latency ? [words, histogram(latency, run.rows[load].address)] : [words];
}

/**
 * @param {Run} run
 * @param {SharedSelection} selection
 */
export function instructionView(run, selection) {
  const node = statusBox("Selected instruction");
  node.classList.add("instruction");
  const hint =
    run.rows.length > 0
      ? "Cycles are summed over all traced waves. Arrows lead from each wait to its loads."
      : "No instruction was matched to code. Pass the code object with --code.";
  const show = () => {
    const [row, hadFocus] = [run.selectedRow(selection.now), node.contains(document.activeElement)];
    node.replaceChildren(...(row < 0 ? [el("p", "muted", hint)] : describe(run, row, selection)));
    if (hadFocus) node.focus();
  };
  selection.watch(["instruction"], show);
  show();
  return node;
}
