// Explains a term where it stands, to the pointer and to the keyboard. `docs/reference/metrics.md`
// and `measurements.md` have the full definitions.

import { el } from "page/common/dom.js";
import { clamp } from "page/common/numbers.js";

const TERMS = {
  aim: "Whether the CU that was traced in detail is a good sample of the launch.",
  bound:
    "What limits the kernel: its busiest pipe if that nearly always works, and otherwise what its critical path waits for.",
  change: "The instruction's cycles after, less its cycles before. Positive is slower.",
  cost: "The instruction's cycles in all traced waves: idle before it, stall and issue.",
  "critical path":
    "The time that delays a workgroup. It stays in one wave, and at each barrier moves to the wave that arrived last.",
  cycles: "From each execution to the next instruction, for one iteration or one wave.",
  each: "The mean cycles of one execution.",
  elapsed:
    "From the first launch of a wave to the last end, on the engine where that took longest.",
  exposed:
    "The part of these cycles that takes the SIMD's own time. Waves that wait together share each cycle, so exposed and hidden need not add up to 100%.",
  floor:
    "The cycles that an iteration would need if one resource alone counted. No schedule can be faster than the highest floor.",
  hidden: "The part of these cycles during which the SIMD did other useful work.",
  "idle before":
    "The gap before the instruction: an operand, the instruction itself or a turn was missing.",
  issue: "The cycles in which the instruction goes to its pipe.",
  latency:
    "From a load's issue to the end of the wait that retired it. That is exact if the wait blocked on this load, and otherwise only an upper bound.",
  "matrix efficiency":
    "The nominal cycles of the matrix instructions, over the cycles spent in the loop.",
  occupancy: "The waves that a SIMD holds at once.",
  path: "The critical path by class of cycles. It stays in one wave, and at each barrier moves to the wave that arrived last.",
  rounds: "The waves of one launch, over those that the CUs hold at once.",
  runs: "How often the traced waves executed the instruction.",
  self: "The cost of the line's own instructions, as a part of that of all instructions.",
  share: "The instruction's cost, as a part of that of all instructions.",
  stall: "The cycles in which the instruction was held up, or in which a wait waited.",
  total: "The line's own cost, with that of the code that is inlined there.",
  traced:
    "The hardware reports instructions for one CU of each traced shader engine. Of the other waves, only starts and ends are known.",
  "wave time": "The lifetimes of the traced waves, from launch to end.",
};

/** By a class's key, or by the start of its key. */
const CLASSES = {
  issue: "Instructions go to this pipe.",
  stall: "An instruction for this pipe is held up.",
  wait_other:
    "Waits for anything but memory and LDS. Without the code, all waits, barriers and nops.",
  wait: "Waits that retired an operation of this memory.",
  barrier: "Waiting for the other waves of the workgroup.",
  nop: "Nops, sleeps and other instructions that only the sequencer sees.",
  idle: "Between two instructions: an operand, the next instruction or a turn is missing.",
  launch: "Before the wave's first instruction.",
  exit: "From s_endpgm until the wave retires.",
};

/** @param {{key: string}} cycleClass */
export function meaningOfClass({ key }) {
  return Object.entries(CLASSES).find(([start]) => key.startsWith(start))?.[1] ?? "";
}

/**
 * `text` with its explanation, or as it is if it has none.
 * @param {string} text
 */
export function term(text, meaning = Reflect.get(TERMS, text.toLowerCase())) {
  if (typeof meaning !== "string") return text;
  return el("span", { class: "term", tabindex: 0, "aria-description": meaning }, text);
}

/** Shows the `aria-description` of what the pointer or the focus is on. */
export function hintBox() {
  const box = el("div", { class: "tooltip hint", hidden: "", "aria-hidden": "true" });
  /** @param {EventTarget | null} target */
  const show = (target) => {
    const explained = target instanceof Element ? target.closest("[aria-description]") : null;
    box.hidden = !explained;
    if (!explained) return;
    box.textContent = explained.getAttribute("aria-description");
    const { left, top, bottom } = explained.getBoundingClientRect();
    const hasRoomBelow = bottom + box.offsetHeight + 12 < innerHeight;
    box.style.left = `${clamp(left, 0, innerWidth - box.offsetWidth - 8)}px`;
    box.style.top = `${hasRoomBelow ? bottom + 4 : top - box.offsetHeight - 4}px`;
  };
  addEventListener("pointerover", ({ target }) => show(target));
  // The focus may yet scroll its element into sight.
  addEventListener("focusin", () => requestAnimationFrame(() => show(document.activeElement)));
  for (const type of ["focusout", "keydown", "wheel"])
    addEventListener(type, () => show(null), true);
  return box;
}
