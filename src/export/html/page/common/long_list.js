import { el, onKeys } from "page/common/dom.js";
import { bisect, clamp } from "page/common/numbers.js";

/** A row of one line, and what each further line adds. */
export const ROW_HEIGHT = 18;
const LINE_HEIGHT = 14;
/** Rows this far beyond each edge exist too, so that scrolling shows no gaps. */
const SPARE_PIXELS = 200;

let listsMade = 0;

/**
 * `columns` is how many characters fit under the heading's cell of the class `wraps`.
 * @typedef {object} ListContent
 * @property {(position: number, columns: number) => HTMLElement} rowAt
 * @property {(position: number, direction: number) => void} choose
 * @property {(position: number, columns: number) => number} [linesAt] One, unless this says more.
 * @property {() => void} [laidOut] Called when rows have moved.
 */

/** A list of any length. Only the rows in sight exist as elements. */
export class LongList {
  /** The position that the arrow keys move from, or -1. */
  cursor = -1;
  #id = `list-${listsMade++}`;
  #rows = el("div", "rows");
  #ruler = el("i", "ruler");
  /** Where each row begins, and where the last ends. */
  #tops = [0];
  #columns = Infinity;
  /** The position to keep in sight when the list's size changes, or -1. */
  #kept = -1;
  #heading;
  #content;

  /**
   * @param {string} label
   * @param {string} kind A class of the style sheet.
   * @param {HTMLElement[]} titles Of the columns.
   * @param {ListContent} content
   */
  constructor(label, kind, titles, content) {
    this.#content = content;
    this.#heading = el("div", "heading", el("div", "row", ...titles));
    this.body = el("div", "body", this.#rows);
    const attributes = { class: "list", role: "listbox", tabindex: 0, "aria-label": label };
    this.scroller = el("div", attributes, this.body);
    this.node = el("div", `table ${kind}`, this.#ruler, this.#heading, this.scroller);
    this.scroller.addEventListener("scroll", () => {
      this.#heading.scrollLeft = this.scroller.scrollLeft;
      if (this.#beyondSight(this.#kept) > ROW_HEIGHT) this.#kept = -1;
      this.draw();
    });
    new ResizeObserver(() => {
      if (this.#measureColumns() !== this.#columns) this.resize(this.#count);
      this.reveal(this.#kept);
    }).observe(this.scroller);

    /** @type {(position: number, direction: number) => void} */
    const go = (position, direction) => {
      if (this.#count > 0) content.choose(clamp(position, 0, this.#count - 1), direction);
    };
    this.body.addEventListener("click", ({ clientY }) => {
      const position = this.#positionAt(clientY - this.body.getBoundingClientRect().top);
      // Choosing redraws the rows, which would drop text that was just marked for copying.
      if (getSelection()?.isCollapsed !== false) go(position, 1);
    });
    const turnPage = (/** @type {number} */ by) => () =>
      go(
        this.#positionAt(this.topOf(Math.max(this.cursor, 0)) + by * this.scroller.clientHeight),
        by,
      );
    onKeys(this.scroller, {
      ArrowDown: () => go(this.cursor + 1, 1),
      ArrowUp: () => go(this.cursor - 1, -1),
      PageDown: turnPage(1),
      PageUp: turnPage(-1),
      Home: () => go(0, 1),
      End: () => go(this.#count, -1),
    });
  }

  get #count() {
    return this.#tops.length - 1;
  }

  /** @param {number} position */
  topOf(position) {
    return this.#tops[position];
  }

  /** @param {number} y */
  #positionAt(y) {
    return bisect(0, this.#count, (at) => this.#tops[at + 1] <= y);
  }

  #measureColumns() {
    const [cell, hundred] = [this.#heading.querySelector(".wraps"), this.#ruler.offsetWidth];
    if (!cell || hundred === 0) return Infinity;
    const room = cell.clientWidth - Number.parseFloat(getComputedStyle(cell).paddingLeft);
    return Math.floor((100 * (room - 1)) / hundred);
  }

  /** @param {number} count */
  resize(count) {
    [this.#columns, this.#tops] = [this.#measureColumns(), [0]];
    for (let at = 0; at < count; at++) {
      const lines = this.#content.linesAt?.(at, this.#columns) ?? 1;
      this.#tops.push(this.#tops[at] + ROW_HEIGHT + (lines - 1) * LINE_HEIGHT);
    }
    this.body.style.height = `${this.#tops[count]}px`;
    this.#content.laidOut?.();
  }

  /**
   * By how many pixels a row is not wholly in sight.
   * @param {number} position
   */
  #beyondSight(position) {
    const { scrollTop, clientHeight } = this.scroller;
    if (position < 0 || position >= this.#count || clientHeight === 0) return 0;
    return Math.max(
      scrollTop - this.#tops[position],
      this.#tops[position + 1] - scrollTop - clientHeight,
    );
  }

  /**
   * Redraws, and scrolls if `position` is out of sight.
   * @param {number} position Or -1.
   */
  reveal(position) {
    const [{ scrollTop, clientHeight }, beyond] = [this.scroller, this.#beyondSight(position)];
    this.#kept = position;
    if (beyond > 0) {
      const top = this.#tops[position];
      const near = scrollTop + (top < scrollTop ? -beyond : beyond);
      this.scroller.scrollTop =
        beyond <= 3 * ROW_HEIGHT ? near : top + ROW_HEIGHT - clientHeight / 2;
    }
    this.draw();
  }

  draw() {
    const { scrollTop, clientHeight } = this.scroller;
    const first = this.#positionAt(scrollTop - SPARE_PIXELS);
    const end = Math.min(
      this.#positionAt(scrollTop + clientHeight + SPARE_PIXELS) + 1,
      this.#count,
    );
    const rows = Array.from({ length: end - first }, (_, offset) => {
      const position = first + offset;
      const row = this.#content.rowAt(position, this.#columns);
      row.classList.add("row");
      row.style.height = `${this.#tops[position + 1] - this.#tops[position]}px`;
      row.role = "option";
      row.ariaSelected = `${position === this.cursor}`;
      row.id = `${this.#id}-${position}`;
      return row;
    });
    const active = rows[this.cursor - first];
    if (active) this.scroller.setAttribute("aria-activedescendant", active.id);
    else this.scroller.removeAttribute("aria-activedescendant");
    this.#rows.style.top = `${this.#tops[first]}px`;
    this.#rows.replaceChildren(...rows);
  }
}
