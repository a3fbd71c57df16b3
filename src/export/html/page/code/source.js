// The source files, with the cost of each line.

import { inflateText } from "page/common/blobs.js";
import { barPart } from "page/common/cycles.js";
import { el, pane, picker } from "page/common/dom.js";
import { LongList } from "page/common/long_list.js";
import { largest, percent, sum } from "page/common/numbers.js";
import { fileName } from "page/common/run.js";
import { term } from "page/common/terms.js";

/** @import { LineCost } from "page/common/data.js" */
/** @import { Run } from "page/common/run.js" */
/** @import { SharedSelection } from "page/common/selection.js" */

export class SourceView {
  #notice = el("p", "notice");
  /** @type {Map<number, LineCost>} Those of the open file, by line. */
  #costs = new Map();
  /** @type {number[]} The lines that are listed: all, or without the text those that ran. */
  #numbers = [];
  /** @type {string[]} */
  #text = [];
  #file = -1;
  #run;
  #selection;
  #files;
  #picker;
  #list;
  #most;

  /**
   * @param {Run} run It must have source lines.
   * @param {SharedSelection} selection
   */
  constructor(run, selection) {
    this.#run = run;
    this.#selection = selection;
    const { lines } = run.dispatch.listing;
    this.#most = largest(lines.map(({ inclusive }) => inclusive));
    this.#files = [...Map.groupBy(lines, ({ line }) => line[0])]
      .map(([file, costs]) => ({ file, costs, cycles: sum(costs.map(({ cycles }) => cycles)) }))
      .sort((a, b) => b.cycles - a.cycles);
    const labels = this.#files.map(({ file, cycles }) => {
      const share = percent(cycles, run.total);
      return `${fileName(run.index.files[file].path)} (${share})`;
    });
    this.#picker = picker("Source file", labels, (at) => this.#show(this.#files[at].file));

    const titles = ["", "self", "total", "line", ""].map((title) => el("span", {}, term(title)));
    const choose = (/** @type {number} */ position) => {
      const line = [this.#file, this.#numbers[position]];
      const [row] = run.rowsOfLine(line);
      const instruction = row === undefined ? undefined : [row];
      selection.set({ line, instruction, execution: undefined });
    };
    this.#list = new LongList("Lines", "source", titles, {
      rowAt: (at) => this.#rowAt(at),
      choose,
    });
    this.#picker.classList.add("extent");
    const tools = [this.#picker];
    this.node = pane("Source", tools, this.#notice, this.#list.node);
    selection.watch(["instruction", "line"], () => this.#show(this.#selectedLines()[0]?.[0]));
    void this.#show(this.#selectedLines()[0]?.[0] ?? this.#files[0].file);
  }

  /** The selected line, or else the selected instruction's line and its call sites. */
  #selectedLines() {
    const { now } = this.#selection;
    return now.line ? [now.line] : (this.#run.rows[this.#run.selectedRow(now)]?.source ?? []);
  }

  /** @param {number | undefined} file */
  async #show(file) {
    const at = this.#files.findIndex((other) => other.file === file);
    const isNew = at >= 0 && file !== this.#file;
    if (isNew) await this.#open(at);
    const selected = this.#selectedLines().find(([other]) => other === this.#file);
    this.#list.cursor = this.#numbers.indexOf(selected?.[1] ?? -1);
    const costliest = [...this.#costs.values()].sort((a, b) => b.cycles - a.cycles)[0];
    const otherwise = isNew ? this.#numbers.indexOf(costliest.line[1]) : -1;
    this.#list.reveal(selected ? this.#list.cursor : otherwise);
  }

  /** @param {number} position In the picker. */
  async #open(position) {
    const { file, costs } = this.#files[position];
    const { path, refusal, changed } = this.#run.index.files[file];
    this.#picker.selectedIndex = position;
    this.#picker.title = path;
    const text = refusal === null ? (await inflateText(`f${file}`)).split(/\r?\n/) : [];
    if (this.#picker.selectedIndex !== position) return;

    [this.#file, this.#text] = [file, text];
    this.#costs = new Map(costs.map((cost) => [cost.line[1], cost]));
    const beyond = [...this.#costs.keys()].filter((line) => line > text.length);
    this.#numbers = [...text.map((_, at) => at + 1), ...beyond.sort((a, b) => a - b)];
    this.#notice.hidden = refusal === null && !changed && beyond.length === 0;
    const doubt = changed
      ? "This file has changed or is newer than the capture, so its lines may not fit the costs."
      : "This file is shorter than the one that was compiled.";
    this.#notice.textContent = refusal ?? doubt;
    this.#list.resize(this.#numbers.length);
  }

  /** @param {number} position */
  #rowAt(position) {
    const number = this.#numbers[position];
    const { cycles = 0, inclusive = 0 } = this.#costs.get(number) ?? {};
    const share = (/** @type {number} */ part) =>
      el("span", {}, part > 0 ? percent(part, this.#run.total) : "");
    const isMarked = this.#selectedLines().some(([f, n]) => f === this.#file && n === number);
    const [own, inlined] = [cycles / this.#most, (inclusive - cycles) / this.#most];
    return el(
      "div",
      isMarked ? "marked" : "",
      el("span", "bar", barPart("own-cost", own), barPart("series", inlined)),
      share(cycles),
      share(inclusive),
      el("span", "muted", `${number}`),
      this.#textOf(number, inclusive > 0),
    );
  }

  /**
   * A line whose text is missing shows its costliest instruction.
   * @param {number} number
   * @param {boolean} ran
   */
  #textOf(number, ran) {
    const text = this.#text[number - 1];
    if (text !== undefined) return el("code", ran ? "" : "muted", text);
    const rows = this.#run.rowsOfLine([this.#file, number]);
    const [mnemonic] = this.#run.rows[rows[0]]?.text.split(" ", 1) ?? [""];
    return el(
      "code",
      "muted",
      rows.length > 1 ? `${mnemonic} and ${rows.length - 1} more` : mnemonic,
    );
  }
}
