// How much of each pixel column's time went to each class and pipe.
//
// One method serves every zoom: up close a column lies within one phase and has one colour, and
// from afar it shows the mix. Nothing is sampled, so loops do not alias.

import { PIPES } from "page/common/data.js";
import { BLOCK_SIZES } from "page/timeline/detail.js";

/** @import { Axis } from "page/timeline/axis.js" */
/** @import { Detail } from "page/timeline/detail.js" */

/** A block of executions that is narrower than this is drawn from its sums. */
const BLOCK_PIXELS = 2;
/** An execution that is at least this wide is set apart from its neighbours. */
export const DISTINCT_PIXELS = 4;

export class Columns {
  /**
   * @param {Axis} axis
   * @param {number} channels
   */
  constructor(axis, channels) {
    this.from = axis.from;
    this.to = axis.to;
    this.scale = axis.scale;
    this.width = axis.width;
    this.channels = channels;
    /** By column and then channel, from 0 to 1. */
    this.shares = new Float32Array(axis.width * channels);
  }

  /** Starts the next slot. The pipes are the SIMD's, and go on adding up. */
  clearClasses() {
    const classes = this.channels - PIPES.length;
    for (let at = 0; at < this.shares.length; at += this.channels) {
      this.shares.fill(0, at, at + classes);
    }
  }

  /**
   * @param {number} channel
   * @param {number} begin
   * @param {number} cycles
   * @param {number} share The part of that time which is the channel's.
   */
  #add(channel, begin, cycles, share) {
    if (cycles === 0 || share === 0) return;
    let left = Math.max(0, (begin - this.from) * this.scale);
    let right = Math.min(this.width, (begin + cycles - this.from) * this.scale);
    if (this.scale >= 1) [left, right] = [Math.round(left), Math.round(right)];
    for (let column = Math.floor(left); column < right; column++) {
      const covered = Math.min(right, column + 1) - Math.max(left, column);
      this.shares[column * this.channels + channel] += covered * share;
    }
  }

  /**
   * Spreads one set of sums evenly over its time.
   * @param {Float32Array | Float64Array} sums
   * @param {number} position Which set.
   * @param {number} begin
   * @param {number} end
   */
  addSums(sums, position, begin, end) {
    for (let channel = 0; channel < this.channels; channel++) {
      const share = sums[position * this.channels + channel] / (end - begin);
      this.#add(channel, begin, end - begin, share);
    }
  }

  /**
   * Returns the executions that are wide enough to be told apart.
   * @param {Detail} detail
   * @param {number} wave
   * @param {number} launch The class of the time before its first instruction.
   * @param {number} launchTime
   */
  addExecutions(detail, wave, launch, launchTime) {
    const [first, end] = detail.range(wave);
    const { begin, stall, issue, after, issueClass } = detail;
    const firstPipe = this.channels - PIPES.length;
    const distinct = [];
    if (first < end) this.#add(launch, launchTime, begin[first] - launchTime, 1);

    // An execution just out of sight may still hold its pipe.
    let at = Math.max(first, detail.firstAfter(wave, this.from) - BLOCK_SIZES[0]);
    while (at < end && begin[at] < this.to) {
      const level = this.#coarsestLevel(detail, at, end);
      if (level >= 0) {
        const size = BLOCK_SIZES[level];
        this.addSums(detail.blocks[level], at / size, begin[at], detail.end(at + size - 1));
        at += size;
        continue;
      }
      const issued = begin[at] + stall[at];
      this.#add(detail.stallClass[at], begin[at], stall[at], 1);
      this.#add(issueClass[at], issued, issue[at], 1);
      this.#add(detail.afterClass[at], issued + issue[at], after[at], 1);
      this.#add(firstPipe + issueClass[at], issued, detail.pipe[at], 1);
      if ((stall[at] + issue[at] + after[at]) * this.scale >= DISTINCT_PIXELS) distinct.push(at);
      at++;
    }
    return distinct;
  }

  /**
   * The level of the largest narrow block that starts at `at` and ends by `end`, or -1.
   * @param {Detail} detail
   * @param {number} at
   * @param {number} end
   */
  #coarsestLevel(detail, at, end) {
    let level = -1;
    for (const size of BLOCK_SIZES) {
      if (at % size !== 0 || at + size > end) break;
      if ((detail.end(at + size - 1) - detail.begin[at]) * this.scale >= BLOCK_PIXELS) break;
      level++;
    }
    return level;
  }

  /**
   * A channel's part of all time in sight.
   * @param {number} channel
   */
  mean(channel) {
    let total = 0;
    for (let at = channel; at < this.shares.length; at += this.channels) {
      total += Math.min(this.shares[at], 1);
    }
    return total / this.width;
  }

  /**
   * A picture with some channels stacked from the bottom of each column.
   * @param {{channel: number, colour: number[]}[]} layers Each with its red, green and blue.
   * @param {number} height
   */
  picture(layers, height) {
    const { width, shares, channels } = this;
    const image = new ImageData(width, height);
    // Red is the lowest byte, on every processor that runs a browser.
    const pixels = new Int32Array(image.data.buffer);
    for (let column = 0; column < width; column++) {
      let pixel = (height - 1) * width + column;
      // A pixel that several channels share gets their mean colour.
      let filled = 0;
      let red = 0;
      let green = 0;
      let blue = 0;
      for (const { channel, colour } of layers) {
        let left = shares[column * channels + channel] * height;
        while (left > 0 && pixel >= 0) {
          const part = Math.min(left, 1 - filled);
          red += colour[0] * part;
          green += colour[1] * part;
          blue += colour[2] * part;
          filled += part;
          left -= part;
          if (left <= 0) break;
          pixels[pixel] = packed(red, green, blue, 1);
          pixel -= width;
          filled = red = green = blue = 0;
        }
      }
      if (filled > 0) pixels[pixel] = packed(red / filled, green / filled, blue / filled, filled);
    }
    return image;
  }
}

/** @type {(red: number, green: number, blue: number, opacity: number) => number} */
function packed(red, green, blue, opacity) {
  return (red + 0.5) | ((green + 0.5) << 8) | ((blue + 0.5) << 16) | ((255 * opacity + 0.5) << 24);
}
