// What the pointer and the keyboard do on the timeline.

import { onKeys } from "page/common/dom.js";
import { ROWS } from "page/common/selection.js";
import { NAMES_WIDTH, RULER_HEIGHT } from "page/timeline/paint.js";
import { placeBeside, placeNear, trackOf } from "page/timeline/places.js";
import { hasWaves } from "page/timeline/tracks.js";

/** @import { Timeline } from "page/timeline/timeline.js" */

/** A press that moves less than this is a click. */
const CLICK_PIXELS = 4;

/** @param {Timeline} timeline */
export function followPointer(timeline) {
  const { scroller, band, scene } = timeline;
  const { axis, brush } = scene;
  /** @type {{x: number, y: number, from: number, top: number, isBand: boolean} | null} */
  let press = null;
  let hasMoved = false;

  /** @param {MouseEvent} event */
  const locate = ({ clientX, clientY }) => {
    const { left, top } = brush.canvas.getBoundingClientRect();
    const [x, y] = [clientX - left - NAMES_WIDTH, clientY - top - RULER_HEIGHT];
    const level = y < 0 ? -1 : y + scroller.scrollTop;
    return { x, y, track: scene.tracks.find((t) => t.top <= level && level < t.top + t.height) };
  };

  brush.canvas.addEventListener("wheel", (event) => {
    const { x } = locate(event);
    // Over the names, the wheel scrolls.
    if (x < 0) return;
    event.preventDefault();
    const unit = event.deltaMode === WheelEvent.DOM_DELTA_PIXEL ? 1 : 30;
    if (event.shiftKey || Math.abs(event.deltaX) > Math.abs(event.deltaY)) {
      axis.pan(((event.deltaX || event.deltaY) * unit) / axis.scale);
    } else {
      axis.zoom(2 ** ((event.deltaY * unit) / (event.ctrlKey ? 60 : 200)), axis.time(x));
    }
    timeline.moved();
  });

  brush.canvas.addEventListener("pointerdown", (event) => {
    if (event.button !== 0) return;
    const { x, y } = locate(event);
    press = { x, y, from: axis.from, top: scroller.scrollTop, isBand: event.shiftKey || y < 0 };
    hasMoved = false;
    brush.canvas.setPointerCapture(event.pointerId);
  });

  brush.canvas.addEventListener("pointermove", (event) => {
    const { x, y, track } = locate(event);
    if (!press) return void timeline.hover(x < 0 ? undefined : track, axis.time(x), event);
    hasMoved ||= Math.hypot(x - press.x, y - press.y) >= CLICK_PIXELS;
    if (hasMoved && press.isBand) {
      band.hidden = false;
      band.style.left = `${NAMES_WIDTH + Math.min(x, press.x)}px`;
      band.style.width = `${Math.abs(x - press.x)}px`;
      band.textContent = `${Math.round(Math.abs(x - press.x) / axis.scale)}`;
    } else if (hasMoved) {
      axis.pan(press.from - axis.from - (x - press.x) / axis.scale);
      scroller.scrollTop = press.top - (y - press.y);
      timeline.moved();
    }
  });

  brush.canvas.addEventListener("pointerup", (event) => {
    const { x, track } = locate(event);
    if (press && !hasMoved) void timeline.click(track, axis.time(x));
    if (press?.isBand && hasMoved) {
      axis.show(axis.time(Math.min(x, press.x)), axis.time(Math.max(x, press.x)));
      timeline.moved();
    }
  });
  brush.canvas.addEventListener("lostpointercapture", () => {
    [press, band.hidden] = [null, true];
  });
  brush.canvas.addEventListener("pointerleave", (event) => timeline.hover(undefined, 0, event));
  brush.canvas.addEventListener("dblclick", () => timeline.fitPlace());
}

/**
 * @param {Timeline} timeline
 * @returns {Record<string, () => void>}
 */
export function followKeys(timeline) {
  const { scene } = timeline;
  const { axis, selection } = scene;
  /** @param {number} share */
  const pan = (share) => () => {
    axis.pan(share * axis.span);
    timeline.moved();
  };
  /** @param {number} by */
  const along = (by) => async () => {
    if (scene.cursor || !scene.selected) return pan(0.2 * by)();
    timeline.choose(await placeBeside(scene, scene.selected, by));
  };
  /** @param {number} by */
  const across = (by) => async () => {
    const { tracks, cursor, selected } = scene;
    const current = cursor ?? (selected && trackOf(scene, selected));
    const track = tracks[current ? tracks.indexOf(current) + by : 0];
    if (!track) return;
    if (hasWaves(track)) timeline.choose(await placeNear(scene, track, timeline.timeOfInterest));
    else timeline.pointAt(track);
  };
  const fold = () => scene.cursor?.kind === "engine" && timeline.fold(scene.cursor.engine);
  const [zoomIn, zoomOut] = [() => timeline.zoom(0.5), () => timeline.zoom(2)];
  onKeys(timeline.scroller, {
    ArrowLeft: along(-1),
    ArrowRight: along(1),
    ArrowUp: across(-1),
    ArrowDown: across(1),
    Enter: fold,
  });
  return {
    w: zoomIn,
    "+": zoomIn,
    "=": zoomIn,
    s: zoomOut,
    "-": zoomOut,
    a: pan(-0.2),
    d: pan(0.2),
    0: () => timeline.zoom(Infinity),
    f: () => timeline.fitSelection(),
    p: () => selection.toggle("path"),
    r: () => selection.set({ rows: [(selection.rows + 1) % Object.keys(ROWS).length] }),
    e: () => timeline.foldAll(),
    n: () => timeline.showNextMarked(1),
    N: () => timeline.showNextMarked(-1),
  };
}
