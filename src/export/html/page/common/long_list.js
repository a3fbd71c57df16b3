import { el, onKeys } from "page/common/dom.js";
import { clamp } from "page/common/numbers.js";

export const ROW_HEIGHT = 18;
/** Rows beyond each edge that exist too, so that scrolling shows no gaps. */
const SPARE_ROWS = 12;

let listsMade = 0;

/** A list of any length. Only the rows in sight exist as elements. */
export class LongList {
  /** The position that the arrow keys move from, or -1. */
  cursor = -1;
  #count = 0;
  #id = `list-${listsMade++}`;
  #rows = el("div", "rows");
  #heading;
  #rowAt;
  /** A position to show as soon as the list has a size. */
  #wanted = -1;

  /**
   * @param {string} label
   * @param {HTMLElement} heading The titles of the columns.
   * @param {(position: number) => HTMLElement} rowAt
   * @param {(position: number, direction: number) => void} choose
   */
  constructor(label, heading, rowAt, choose) {
    this.#heading = heading;
    this.#rowAt = rowAt;
    heading.classList.add("row", "heading");
    heading.ariaHidden = "true";
    this.body = el("div", "body", this.#rows);
    const attributes = { class: "list", role: "listbox", tabindex: 0, "aria-label": label };
    this.node = el("div", attributes, heading, this.body);
    this.node.addEventListener("scroll", () => this.draw());
    new ResizeObserver(() => this.reveal(this.#wanted)).observe(this.node);

    /** @type {(position: number, direction: number) => void} */
    const go = (position, direction) => {
      if (this.#count > 0) choose(clamp(position, 0, this.#count - 1), direction);
    };
    this.body.addEventListener("click", ({ clientY }) => {
      const position = Math.floor((clientY - this.body.getBoundingClientRect().top) / ROW_HEIGHT);
      // Choosing redraws the rows, which would drop text that was just marked for copying.
      if (getSelection()?.isCollapsed !== false) go(position, 1);
    });
    onKeys(this.node, {
      ArrowDown: () => go(this.cursor + 1, 1),
      ArrowUp: () => go(this.cursor - 1, -1),
      PageDown: () => go(this.cursor + this.#inSight(), 1),
      PageUp: () => go(this.cursor - this.#inSight(), -1),
      Home: () => go(0, 1),
      End: () => go(this.#count, -1),
    });
  }

  /** @param {number} count */
  resize(count) {
    this.#count = count;
    this.body.style.height = `${count * ROW_HEIGHT}px`;
  }

  /**
   * Redraws, and scrolls if `position` is out of sight.
   * @param {number} position Or -1.
   */
  reveal(position) {
    const [top, inSight] = [this.node.scrollTop / ROW_HEIGHT, this.#inSight()];
    this.#wanted = inSight > 0 ? -1 : position;
    const beyond = Math.max(top - position, position + 1 - top - inSight);
    if (position >= 0 && beyond > 0) {
      const step = position < top ? -beyond : beyond;
      this.node.scrollTop =
        ROW_HEIGHT * Math.round(beyond <= 2 ? top + step : position - inSight / 2);
    }
    this.draw();
  }

  draw() {
    const top = Math.floor(this.node.scrollTop / ROW_HEIGHT);
    const first = clamp(top - SPARE_ROWS, 0, this.#count);
    const end = clamp(top + this.#inSight() + SPARE_ROWS, first, this.#count);
    const rows = Array.from({ length: end - first }, (_, offset) => {
      const row = this.#rowAt(first + offset);
      row.classList.add("row");
      row.role = "option";
      row.ariaSelected = `${first + offset === this.cursor}`;
      row.id = `${this.#id}-${first + offset}`;
      return row;
    });
    this.node.setAttribute("aria-activedescendant", `${this.#id}-${this.cursor}`);
    this.#rows.style.top = `${first * ROW_HEIGHT}px`;
    this.#rows.replaceChildren(...rows);
  }

  #inSight() {
    const height = this.node.clientHeight - this.#heading.offsetHeight;
    return Math.max(0, Math.floor(height / ROW_HEIGHT));
  }
}
