import { el, onKeys } from "page/common/dom.js";
import { clamp } from "page/common/numbers.js";

/**
 * Two parts of the page, with a divider that pointer and keyboard can move.
 * @param {"columns" | "rows"} direction
 * @param {number} share The first part's, in percent.
 * @param {HTMLElement} first
 * @param {HTMLElement} second
 * @param {number} [needed] The pixels beyond which the first of two rows would be empty.
 */
export function split(direction, share, first, second, needed) {
  const isColumns = direction === "columns";
  const divider = el("div", {
    class: "divider",
    role: "separator",
    tabindex: 0,
    "aria-label": "Resize",
    "aria-orientation": isColumns ? "vertical" : "horizontal",
  });
  const node = el("div", `split ${direction}`, first, divider, second);
  /** @param {number} wanted */
  const move = (wanted) => {
    share = clamp(wanted, 5, 95);
    node.style.setProperty("--share", `${share}%`);
    node.style.removeProperty("--most");
    divider.ariaValueNow = share.toFixed(0);
  };
  divider.addEventListener("pointerdown", (event) => divider.setPointerCapture(event.pointerId));
  divider.addEventListener("pointermove", ({ pointerId, clientX, clientY }) => {
    if (!divider.hasPointerCapture(pointerId)) return;
    const { left, top, width, height } = node.getBoundingClientRect();
    move(100 * (isColumns ? (clientX - left) / width : (clientY - top) / height));
  });
  const [less, more] = [() => move(share - 5), () => move(share + 5)];
  onKeys(divider, { ArrowLeft: less, ArrowUp: less, ArrowRight: more, ArrowDown: more });
  move(share);
  if (needed) node.style.setProperty("--most", `${needed}px`);
  return node;
}
