// The timeline: waves by SIMD and slot, with pipes, occupancy, counters and scopes on one axis.

import { button, el, pane } from "page/common/dom.js";
import { clamp, largest } from "page/common/numbers.js";
import { Axis } from "page/timeline/axis.js";
import { Brush } from "page/timeline/brush.js";
import { describeCoverage } from "page/timeline/coverage.js";
import { describePlace, describeTrack } from "page/timeline/describe.js";
import { followKeys, followPointer } from "page/timeline/gestures.js";
import { Legend } from "page/timeline/legend.js";
import { Loader } from "page/timeline/loader.js";
import { NAMES_WIDTH, paintTimeline, RULER_HEIGHT } from "page/timeline/paint.js";
import { nextMarked, placeNear, placeOf, selectionOf, timesOf } from "page/timeline/places.js";
import { layOutTracks } from "page/timeline/tracks.js";

/** @import { Card } from "page/common/data.js" */
/** @import { Run } from "page/common/run.js" */
/** @import { SharedSelection } from "page/common/selection.js" */
/** @import { Scene } from "page/timeline/paint.js" */
/** @import { Place } from "page/timeline/places.js" */
/** @import { Track } from "page/timeline/tracks.js" */

const HINT = "Scroll to zoom, drag to pan, click to select. Press ? for the keys.";
/** The least that a jump to an execution shows around it. */
const CONTEXT_CYCLES = 200;
/** The toolbar, a notice, the legend and the status. */
const SURROUNDING_HEIGHT = 124;

export class Timeline {
  scroller = el("div", { class: "tracks", tabindex: 0, role: "group", "aria-label": "Waves" });
  /** The stretch that is being dragged out for a zoom. */
  band = el("div", { class: "zoom-band", hidden: "" });
  #spacer = el("div", "spacer");
  #tooltip = el("div", { class: "tooltip", hidden: "" });
  #status = el("div", { class: "status", "aria-live": "polite" });
  #extent = el("span", "extent muted");
  #pipes = el("input", { type: "checkbox", checked: "" });
  #isFrameRequested = false;
  #hovers = 0;
  #selection;
  #folded;

  /**
   * @param {string} title
   * @param {Run} run
   * @param {SharedSelection} selection
   * @param {number} leastTotal Makes the axis as long as that of another timeline.
   */
  constructor(title, run, selection, leastTotal = 0) {
    const { engines } = run.dispatch;
    this.#selection = selection;
    const isAnyTraced = engines.some(({ waves }) => waves > 0);
    this.#folded = new Set([...engines.keys()].filter((at) => isAnyTraced && !engines[at].waves));
    /** @type {Scene} */
    this.scene = {
      run,
      axis: new Axis(largest([0, ...engines.map(({ end }) => end)]), leastTotal),
      brush: new Brush(run.classes),
      loader: new Loader(run, () => this.repaint()),
      tracks: [],
      marked: run.markedRows(selection.now),
      selected: null,
      busy: new Map(),
    };
    this.legend = new Legend(run, selection);
    this.node = this.#build(title);
    /** What keys do, wherever on the page they are pressed. */
    this.keys = followKeys(this);
    followPointer(this);

    selection.watch(["instruction", "line"], () => {
      this.scene.marked = run.markedRows(selection.now);
      this.repaint();
    });
    selection.watch(["wave", "execution"], () => this.#showSelected());
    selection.watch(["view"], () => this.#showView());
    selection.watch(["class"], () => this.repaint());
    this.#showView();
    this.#layOut();
    /** The height at which all of its first tracks are in sight. */
    this.neededHeight = Number.parseFloat(this.#spacer.style.height) + SURROUNDING_HEIGHT;
  }

  /** @param {string} title */
  #build(title) {
    const { brush, run } = this.scene;
    this.scroller.append(this.#spacer);
    this.#spacer.append(brush.canvas);
    this.scroller.addEventListener("scroll", () => this.repaint());
    this.#pipes.addEventListener("change", () => this.#layOut());
    new ResizeObserver(() => this.repaint()).observe(this.scroller);
    const tools = [
      this.#extent,
      el("label", {}, this.#pipes, "Pipes"),
      button("−", { "aria-label": "Zoom out", title: "Zoom out (S)" }, () => this.zoom(2)),
      button("+", { "aria-label": "Zoom in", title: "Zoom in (W)" }, () => this.zoom(0.5)),
      button("All", { title: "The whole dispatch (0)" }, () => this.zoom(Infinity)),
    ];
    const coverage = describeCoverage(run.dispatch.engines);
    const notice = coverage === null ? null : el("p", "notice", coverage);
    const plot = el("div", "plot", this.scroller, this.band);
    return pane(title, tools, notice, plot, this.legend.node, this.#status, this.#tooltip);
  }

  /** Unpacks the waves at the top, so that the first frame is not an empty one. */
  async prepare() {
    const { tracks, loader } = this.scene;
    if (tracks.length > 0) await loader.waves(tracks[0].engine).promise;
  }

  #layOut() {
    const { engines } = this.scene.run.dispatch;
    const { tracks, height } = layOutTracks(engines, this.#folded, this.#pipes.checked);
    this.scene.tracks = tracks;
    this.#spacer.style.height = `${RULER_HEIGHT + height}px`;
    void this.#showSelected(false);
  }

  repaint() {
    if (this.#isFrameRequested) return;
    this.#isFrameRequested = true;
    this.node.ariaBusy = "true";
    requestAnimationFrame(() => {
      const { scene, scroller } = this;
      this.#isFrameRequested = false;
      if (!scroller.isConnected) return;
      scene.axis.width = Math.max(1, scroller.clientWidth - NAMES_WIDTH);
      scene.brush.isolated = this.legend.chosen;
      if (scroller.clientHeight > 0)
        paintTimeline(scene, scroller.scrollTop, scroller.clientHeight);
      scene.loader.endFrame();
      this.#extent.textContent = scene.axis.describe(scene.run.dispatch.clock_hz);
      this.node.ariaBusy = `${scene.loader.pending > 0}`;
    });
  }

  /** Follows a change of the axis. */
  moved() {
    const { from, to, span, total } = this.scene.axis;
    this.#selection.set({ view: span < total ? [from, to].map(Math.round) : undefined });
    this.#tooltip.hidden = true;
    this.repaint();
  }

  #showView() {
    const { axis } = this.scene;
    const [from, to] = this.#selection.now.view ?? [0, axis.total];
    // The selection holds whole cycles, and the axis must keep its fractions while it is dragged.
    if (from !== Math.round(axis.from) || to !== Math.round(axis.to)) axis.show(from, to);
    this.repaint();
  }

  async #showSelected(shouldScroll = true) {
    const { scene, scroller } = this;
    const place = await placeOf(scene, this.#selection.now);
    const lines = place ? describePlace(scene, place, timesOf(place)[0]) : null;
    scene.selected = place;
    this.#status.replaceChildren(...(lines ?? [el("p", "muted", HINT)]));
    if (place && shouldScroll) {
      const { top, height } = place.track;
      const lowest = top + height + RULER_HEIGHT - scroller.clientHeight;
      scroller.scrollTop = clamp(scroller.scrollTop, Math.min(lowest, top - 8), top - 8);
    }
    this.repaint();
    return place;
  }

  /**
   * Zooms about the selection if that is in sight, and otherwise about the middle.
   * @param {number} factor
   */
  zoom(factor) {
    const { axis, selected } = this.scene;
    const time = selected ? timesOf(selected)[0] : -1;
    axis.zoom(factor, axis.from <= time && time <= axis.to ? time : (axis.from + axis.to) / 2);
    this.moved();
  }

  /** Shows the selected wave, or the selected execution with the loads that it waits for. */
  fitSelection() {
    const { axis, selected } = this.scene;
    if (!selected) return;
    const { detail, execution } = selected;
    const [begin, end] = timesOf(selected);
    const loads = detail?.loads.get(execution)?.map((load) => detail.begin[load]) ?? [];
    const from = loads.reduce((a, b) => Math.min(a, b), begin);
    const margin = Math.max((end - from) / (execution < 0 ? 20 : 3), CONTEXT_CYCLES / 2);
    axis.show(from - margin, end + margin);
    this.moved();
  }

  /**
   * Selects, and pans if that is out of sight.
   * @param {Place} place
   */
  choose(place) {
    const { axis } = this.scene;
    const [begin, end] = timesOf(place);
    this.scene.selected = place;
    this.#selection.set({ ...selectionOf(place), line: undefined });
    if (end <= axis.from || begin >= axis.to) axis.pan(begin - (axis.from + axis.to) / 2);
    this.moved();
  }

  /**
   * Returns whether there is an execution of the selected instructions to show.
   * @param {number} step 1 or -1.
   */
  async showNextMarked(step) {
    const next = await nextMarked(this.scene, step);
    if (!next) return false;
    this.#unfold(next.wave?.[0] ?? 0);
    this.#selection.set(next);
    await this.#showSelected();
    this.fitSelection();
    return true;
  }

  /** @param {NonNullable<Card["slowest_wave"]>} wanted With a time on the engine's own clock. */
  async showWave({ engine: number, simd, slot, begin }) {
    const { run, loader } = this.scene;
    const engine = run.dispatch.engines.findIndex((other) => other.engine === number);
    const waves = await loader.waves(engine).promise;
    const wave = waves
      .ofSlot(simd, slot)
      .find((w) => waves.begin[w] + waves.engine.origin === begin);
    this.#unfold(engine);
    this.#selection.set({ wave: [engine, wave ?? 0], execution: undefined });
    await this.#showSelected();
    this.fitSelection();
  }

  /** @param {number} engine */
  #unfold(engine) {
    if (this.#folded.delete(engine)) this.#layOut();
  }

  /** Unfolds all engines, or folds all if none is folded. */
  foldAll() {
    this.#folded = new Set(this.#folded.size > 0 ? [] : this.scene.run.dispatch.engines.keys());
    this.#layOut();
  }

  /**
   * @param {Track | undefined} track
   * @param {number} time
   */
  async #placeUnder(track, time) {
    if (track?.kind !== "slot") return null;
    const place = await placeNear(this.scene, track, time);
    const { waves, wave } = place;
    if (time < waves.begin[wave] || time >= waves.end[wave]) return null;
    return time < timesOf(place)[0] ? { ...place, execution: -1 } : place;
  }

  /**
   * @param {Track | undefined} track
   * @param {number} time
   */
  async click(track, time) {
    if (track?.kind === "engine") {
      if (!this.#folded.delete(track.engine)) this.#folded.add(track.engine);
      return this.#layOut();
    }
    const place = await this.#placeUnder(track, time);
    if (place) this.choose(place);
    else this.#selection.clear();
  }

  /**
   * @param {Track | undefined} track
   * @param {number} time
   * @param {MouseEvent} event
   */
  async hover(track, time, { clientX, clientY }) {
    const [tooltip, turn] = [this.#tooltip, ++this.#hovers];
    const place = await this.#placeUnder(track, time);
    if (turn !== this.#hovers) return;
    const isPlain = track?.kind === "series" || track?.kind === "pipe";
    const ofPlace = place ? describePlace(this.scene, place, time) : [];
    tooltip.replaceChildren(...(isPlain ? describeTrack(this.scene, track, time) : ofPlace));
    tooltip.hidden = !tooltip.hasChildNodes();
    tooltip.style.left = `${clamp(clientX + 12, 0, innerWidth - tooltip.offsetWidth - 8)}px`;
    tooltip.style.top = `${clientY + 18}px`;
  }
}
