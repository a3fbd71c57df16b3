// The words of the command line, with links at addresses and explanations at terms.

import { button, el } from "page/common/dom.js";
import { term } from "page/common/terms.js";

/** @import { Part, Table } from "page/common/data.js" */
/** @typedef {(address: string) => (() => void) | null} ToAddress What a link does, if there is one. */

const SPECIAL = /(`[^`]*`|\b0x[0-9a-f]+\b|\bcritical path\b|\bfloor\b|\bmatrix efficiency\b)/;
/** Other labels, such as "Each", do not mean what the same word does in the listing. */
const EXPLAINED_LABELS = /^(Aim|Bound|Elapsed|Occupancy|Path|Rounds|Traced|Wave time)$/;

/** @type {(text: string, toAddress: ToAddress) => (string | HTMLElement)[]} */
function enriched(text, toAddress) {
  return text.split(SPECIAL).map((piece, at) => {
    if (at % 2 === 0) return piece;
    if (piece.startsWith("`")) return el("code", {}, piece.slice(1, -1));
    const action = piece.startsWith("0x") && toAddress(piece);
    return action ? button(piece, "link", action) : term(piece);
  });
}

/**
 * It may be wider than its card, so the keyboard must be able to scroll it.
 * @param {HTMLElement} content
 */
function scrolling(content) {
  return el("div", { class: "worded", tabindex: 0 }, content);
}

/** @type {(table: Table, toAddress: ToAddress) => HTMLElement} */
function tableView({ headings, rows }, toAddress) {
  const used = [...headings.keys()].filter((at) => rows.some((row) => row[at].text !== ""));
  const side = (/** @type {number} */ at) => (headings[at][0] === "<" ? "left" : "right");
  const titles = used.map((at) =>
    el("th", { class: side(at), scope: "col" }, headings[at].slice(1)),
  );
  const body = rows.map((row) => {
    const cells = used.map((at) =>
      el("td", `${side(at)} ${row[at].tone}`, ...enriched(row[at].text, toAddress)),
    );
    return el("tr", {}, ...cells);
  });
  return el("table", {}, el("thead", {}, el("tr", {}, ...titles)), el("tbody", {}, ...body));
}

/** @type {(parts: Part[], toAddress: ToAddress) => HTMLElement[]} */
export function partsView(parts, toAddress) {
  return parts.map((part) => {
    if ("rows" in part) return scrolling(tableView(part, toAddress));
    if ("lines" in part) {
      const pieces = part.lines.flatMap((line) => [
        ...line.map(({ tone, text }) => el("span", tone, text)),
        "\n",
      ]);
      return scrolling(el("pre", {}, ...pieces));
    }
    const kind = `remark ${part.tone} ${/^\d+\.$/.test(part.label) ? "" : "labelled"}`;
    const label = EXPLAINED_LABELS.test(part.label) ? term(part.label) : part.label;
    const words = part.tone === "command" ? [part.text] : enriched(part.text, toAddress);
    return el("div", kind, el("span", "muted", label), el("span", {}, ...words));
  });
}
