import { clamp, counted, whole } from "page/common/numbers.js";

const FEWEST_CYCLES = 16;
const TICK_PIXELS = 90;

/** The stretch of time in sight, and where on the plot each cycle lies. */
export class Axis {
  from = 0;
  /** Of the plot, in pixels. */
  width = 1;

  /**
   * @param {number} own The cycles that there are to show.
   * @param {number} least Those of a timeline that shares the scale.
   */
  constructor(own, least) {
    this.own = own;
    this.total = Math.max(own, least, FEWEST_CYCLES);
    this.to = this.total;
  }

  get span() {
    return this.to - this.from;
  }

  /** Pixels for each cycle. */
  get scale() {
    return this.width / this.span;
  }

  /** @param {number} time */
  x(time) {
    return (time - this.from) * this.scale;
  }

  /** @param {number} x */
  time(x) {
    return this.from + x / this.scale;
  }

  /**
   * @param {number} from
   * @param {number} to
   * @param {boolean} mayOverhang Shows time before the start or after the end, to stay aligned.
   */
  show(from, to, mayOverhang = false) {
    const span = clamp(to - from, FEWEST_CYCLES, this.total);
    const wanted = (from + to - span) / 2;
    this.from = mayOverhang ? wanted : clamp(wanted, 0, this.total - span);
    this.to = this.from + span;
  }

  /**
   * @param {number} factor Below 1 zooms in.
   * @param {number} time What stays in its place.
   */
  zoom(factor, time) {
    const span = clamp(this.span * factor, FEWEST_CYCLES, this.total);
    const from = time - ((time - this.from) * span) / this.span;
    this.show(from, from + span);
  }

  /** @param {number} cycles */
  pan(cycles) {
    this.show(this.from + cycles, this.to + cycles);
  }

  /** Round times, far enough apart for their labels. */
  ticks() {
    const least = Math.max(1, TICK_PIXELS / this.scale);
    const power = 10 ** Math.floor(Math.log10(least));
    const step = power * ([1, 2, 5].find((factor) => factor * power >= least) ?? 10);
    const first = Math.max(0, Math.ceil(this.from / step));
    const length = Math.max(0, Math.floor(this.to / step) - first + 1);
    return Array.from({ length }, (_, at) => (first + at) * step);
  }

  /** @param {number | null} hertz */
  describe(hertz) {
    const isZoomed = Math.round(this.span) < this.total;
    const cycles = isZoomed ? Math.round(this.span) : this.own;
    const all = isZoomed ? ` of ${whole(this.own)}` : "";
    const micros = hertz ? `, ${Number(((1e6 * cycles) / hertz).toPrecision(3))} µs` : "";
    return `${counted(cycles, "cycle")}${all}${micros}`;
  }
}
