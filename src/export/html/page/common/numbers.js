// Small arithmetic, and numbers as the command line writes them.

const GROUPED = new Intl.NumberFormat("en-US", { maximumFractionDigits: 0 });

/** @param {number} value */
export function whole(value) {
  return GROUPED.format(value);
}

/**
 * With a decimal only where it matters.
 * @param {number} value
 */
export function mean(value) {
  return Math.abs(value) < 10 ? `${Math.round(value * 10) / 10}` : whole(value);
}

/** @param {number} value */
export function signed(value) {
  return `${value < 0 ? "-" : "+"}${mean(Math.abs(value))}`;
}

/**
 * Never rounds a part to none or to all.
 * @param {number} part
 * @param {number} all
 */
export function percent(part, all) {
  if (part === 0) return "0%";
  if (part === all) return "100%";
  const share = (100 * part) / all;
  if (share < 0.05) return "<0.1%";
  return `${(share < 100 ? Math.min(share, 99.9) : share).toFixed(1)}%`;
}

/**
 * @param {number} count
 * @param {string} noun
 */
export function counted(count, noun) {
  return `${whole(count)} ${noun}${count === 1 ? "" : "s"}`;
}

/** @param {number[]} values */
export function sum(values) {
  return values.reduce((total, value) => total + value, 0);
}

/**
 * Spreading a long list into `Math.max` would overflow the stack.
 * @param {number[]} values
 */
export function largest(values) {
  return values.reduce((most, value) => Math.max(most, value), 0);
}

/**
 * @param {number} value
 * @param {number} least
 * @param {number} most
 */
export function clamp(value, least, most) {
  return Math.max(least, Math.min(value, most));
}

/**
 * The first position from `low` up to `high` at which `isBefore` no longer holds.
 * @param {number} low
 * @param {number} high
 * @param {(position: number) => boolean} isBefore
 */
export function bisect(low, high, isBefore) {
  while (low < high) {
    const middle = (low + high) >>> 1;
    if (isBefore(middle)) low = middle + 1;
    else high = middle;
  }
  return low;
}
