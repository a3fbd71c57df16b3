import { el } from "page/common/dom.js";

/** @import { CycleClass } from "page/common/data.js" */

/**
 * Setting a size allocates anew, even if it is the same.
 * @param {HTMLCanvasElement | OffscreenCanvas} canvas
 * @param {number} width
 * @param {number} height
 */
function resize(canvas, width, height) {
  if (canvas.width !== width || canvas.height !== height) Object.assign(canvas, { width, height });
}

/** Draws on a canvas in the colours and fonts of the style sheet. */
export class Brush {
  canvas = el("canvas");
  /** Red, green and blue by class. @type {number[][]} */
  classColours = [];
  /** The position of the one class that keeps its colour, or -1 for all. */
  isolated = -1;
  /** @type {Map<string, string>} */
  #values = new Map();
  #theme = "";
  #probe = el("i");
  #strip = new OffscreenCanvas(1, 1);
  #classes;

  /** @param {CycleClass[]} classes */
  constructor(classes) {
    this.#classes = classes;
    this.canvas.append(this.#probe);
    this.context = /** @type {CanvasRenderingContext2D} */ (this.canvas.getContext("2d"));
  }

  /**
   * Clears the canvas. The theme may have changed since the last frame.
   * @param {number} width
   * @param {number} height
   */
  begin(width, height) {
    const theme = getComputedStyle(this.canvas).color;
    if (theme !== this.#theme) this.#values.clear();
    this.#theme = theme;
    this.classColours = this.#classes.map(({ key }, at) =>
      this.channels(this.isolated < 0 || at === this.isolated ? key : "band"),
    );
    resize(
      this.canvas,
      Math.round(width * devicePixelRatio),
      Math.round(height * devicePixelRatio),
    );
    this.canvas.style.cssText = `width: ${width}px; height: ${height}px`;
    this.context.reset();
    this.context.scale(devicePixelRatio, devicePixelRatio);
    this.context.imageSmoothingEnabled = false;
    this.context.textBaseline = "middle";
  }

  /**
   * @param {string} name Of a variable of the style sheet.
   * @param {"color" | "font"} property
   */
  #value(name, property) {
    let value = this.#values.get(name);
    if (value === undefined) {
      this.#probe.style[property] = `var(--${name})`;
      value = getComputedStyle(this.#probe)[property];
      this.#values.set(name, value);
    }
    return value;
  }

  /** @param {string} name */
  channels(name) {
    return this.colour(name).match(/\d+/g)?.map(Number) ?? [0, 0, 0];
  }

  /** @param {string} name */
  colour(name) {
    return this.#value(name, "color");
  }

  /**
   * The colour in which text is legible on a class's colour.
   * @param {number} position
   */
  inkOn(position) {
    if (this.isolated >= 0 && position !== this.isolated) return "muted";
    const [red, green, blue] = this.classColours[position];
    return 0.3 * red + 0.59 * green + 0.11 * blue > 135 ? "on-light" : "on-dark";
  }

  /**
   * @param {string} colour
   * @param {number} x
   * @param {number} y
   * @param {number} width
   * @param {number} height
   */
  fill(colour, x, y, width, height) {
    this.context.fillStyle = this.colour(colour);
    this.context.fillRect(x, y, width, height);
  }

  /** @type {(colour: string, path: Path2D) => void} */
  fillPath(colour, path) {
    this.context.fillStyle = this.colour(colour);
    this.context.fill(path);
  }

  /**
   * @param {string} colour
   * @param {Path2D} path
   * @param {number} width
   */
  stroke(colour, path, width) {
    this.context.strokeStyle = this.colour(colour);
    this.context.lineWidth = width;
    this.context.stroke(path);
  }

  /**
   * Returns the width of what it wrote.
   * @param {string} text
   * @param {number} x
   * @param {number} y Of its middle.
   * @param {{colour?: string, font?: string, align?: CanvasTextAlign, room?: number}} style
   */
  text(text, x, y, { colour = "muted", font = "small", align = "left", room = Infinity } = {}) {
    const { context } = this;
    context.font = this.#value(`${font}-font`, "font");
    const width = context.measureText(text).width;
    const fitting = Math.floor((text.length * room) / width);
    if (width > room && fitting < 5) return 0;
    context.fillStyle = this.colour(colour);
    context.textAlign = align;
    context.fillText(width > room ? `${text.slice(0, fitting - 1)}…` : text, x, y + 0.5);
    return Math.min(width, room);
  }

  /**
   * Unlike `putImageData`, this keeps to the clip and blends with what lies below.
   * @param {ImageData} image
   * @param {number} y
   */
  image(image, y) {
    resize(this.#strip, image.width, image.height);
    this.#strip.getContext("2d")?.putImageData(image, 0, 0);
    this.context.drawImage(this.#strip, 0, y);
  }

  /**
   * Runs `draw` with what it draws cut to a rectangle.
   * @param {number} x
   * @param {number} y
   * @param {number} width
   * @param {number} height
   * @param {() => void} draw
   */
  within(x, y, width, height, draw) {
    this.context.save();
    this.context.beginPath();
    this.context.rect(x, y, width, height);
    this.context.clip();
    draw();
    this.context.restore();
  }
}
