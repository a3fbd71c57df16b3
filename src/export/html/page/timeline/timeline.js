// The timeline: waves by slot or by workgroup, with pipes, levels and scopes on one axis; or all CUs.

import { el, pane, statusBox } from "page/common/dom.js";
import { clamp, largest } from "page/common/numbers.js";
import { ROWS } from "page/common/selection.js";
import { Axis } from "page/timeline/axis.js";
import { Brush } from "page/timeline/brush.js";
import { describeCoverage } from "page/timeline/coverage.js";
import { describePlace, describeTrack } from "page/timeline/describe.js";
import { followKeys, followPointer } from "page/timeline/gestures.js";
import { Loader } from "page/timeline/loader.js";
import { NAMES_WIDTH, paintTimeline, RULER_HEIGHT } from "page/timeline/paint.js";
import {
  isExecution,
  nextMarked,
  placeNear,
  placeOf,
  placeOfWave,
  selectionOf,
  timesOf,
  trackOf,
} from "page/timeline/places.js";
import { hasWaves, layOutTracks } from "page/timeline/tracks.js";
import { closeView, iterationView, typicalExecutions } from "page/timeline/typical.js";

/** @import { Card } from "page/common/data.js" */
/** @import { Run } from "page/common/run.js" */
/** @import { Selected, SharedSelection } from "page/common/selection.js" */
/** @import { Scene } from "page/timeline/paint.js" */
/** @import { Place } from "page/timeline/places.js" */
/** @import { Track } from "page/timeline/tracks.js" */

const HINT = "Scroll to zoom, drag to pan, click to select. Press ? for the keys.";
const UNITS_HINT = "Point at a row, or reach it with the arrow keys, for its figures.";
const NO_EXECUTION = "The page holds no execution of this instruction.";
/** The toolbar, a notice, the legend and the status. */
const SURROUNDING_HEIGHT = 160;

export class Timeline {
  scroller = el("div", { class: "tracks", tabindex: 0, role: "group", "aria-label": "Tracks" });
  /** The stretch that is being dragged out for a zoom. */
  band = el("div", { class: "zoom-band", hidden: "" });
  status = statusBox("Selected in the timeline");
  #spacer = el("div", "spacer");
  #notice = el("p", "notice");
  #tooltip = el("div", { class: "tooltip", hidden: "" });
  #extent = el("span", "extent muted");
  #isFrameRequested = false;
  #hovers = 0;
  #updates = 0;
  #jobs = 0;
  /** @type {Promise<unknown>} The latest `#update`. */
  #updated = Promise.resolve();
  /** What was wanted when the tracks were laid out. */
  #layout = "";
  #selection;
  /** The folded engines, where the rows are waves and where they are CUs. */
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
    const untraced = new Set([...engines.keys()].filter((at) => isAnyTraced && !engines[at].waves));
    this.#folded = { waves: untraced, units: /** @type {Set<number>} */ (new Set()) };
    /** @type {Scene} */
    this.scene = {
      run,
      selection,
      axis: new Axis(largest([0, ...engines.map(({ end }) => end)]), leastTotal),
      brush: new Brush(run.classes),
      loader: new Loader(run, () => this.repaint()),
      tracks: [],
      marked: run.markedRows(selection.now),
      selected: null,
      cursor: null,
      means: new Map(),
    };
    this.scroller.append(this.#spacer);
    this.#spacer.append(this.scene.brush.canvas);
    this.scroller.addEventListener("scroll", () => this.repaint());
    new ResizeObserver(() => this.repaint()).observe(this.scroller);
    const plot = el("div", "plot", this.scroller, this.band);
    this.node = pane(title, [this.#extent], this.#notice, plot, this.status, this.#tooltip);
    /** What keys do, wherever on the page they are pressed. */
    this.keys = followKeys(this);
    followPointer(this);

    selection.watch(["instruction", "line", "finding"], () => {
      this.scene.marked = run.markedRows(selection.now);
      this.repaint();
    });
    selection.watch(["wave", "execution", "rows"], () => this.showSelected());
    selection.watch(["no_pipes", "path"], () => this.#refresh(false));
    selection.watch(["view", "aligned"], () => this.#showView());
    selection.watch(["class"], () => this.repaint());
    this.#showView();
    /** The height at which all of its first tracks are in sight. */
    this.neededHeight =
      RULER_HEIGHT +
      SURROUNDING_HEIGHT +
      layOutTracks(run, { folded: untraced, withPipes: true }).height;
  }

  /** @param {HTMLElement[]} tools */
  addTools(...tools) {
    this.#extent.after(...tools);
  }

  /** Unpacks the waves at the top, so that the first frame is not an empty one. */
  async prepare() {
    await this.#refresh(false);
    const { tracks, loader } = this.scene;
    if (tracks.length > 0) await loader.waves(tracks[0].engine).promise;
  }

  /** Unfolds the selected wave's engine, and scrolls to the wave. */
  showSelected() {
    this.scene.cursor = null;
    this.#folded.waves.delete(this.#selection.now.wave?.[0] ?? -1);
    return this.#refresh(true);
  }

  /** @param {boolean} shouldScroll */
  #refresh(shouldScroll) {
    this.#updated = this.whileBusy(() => this.#update(shouldScroll));
    return this.#updated;
  }

  /** @param {() => Promise<unknown>} job */
  async whileBusy(job) {
    this.#jobs++;
    this.node.ariaBusy = "true";
    try {
      await job();
    } finally {
      this.#jobs--;
      this.repaint();
    }
  }

  get #foldedNow() {
    return this.#selection.rows === ROWS.units ? this.#folded.units : this.#folded.waves;
  }

  /**
   * Lays out the tracks and finds the selected place, once all that this needs is unpacked.
   * @param {boolean} shouldScroll
   */
  async #update(shouldScroll) {
    const [{ scene }, { rows, now }, turn] = [this, this.#selection, ++this.#updates];
    const { run, loader } = scene;
    const grouped = rows === ROWS.workgroups ? [...run.dispatch.engines.keys()] : [];
    const workgroups = await Promise.all(
      grouped.map((engine) => loader.workgroups(engine)?.promise),
    );
    const units = rows === ROWS.units ? ((await loader.units()?.promise) ?? []) : undefined;
    const place = await placeOf(scene, now);
    if (turn !== this.#updates) return;

    const [folded, withPipes] = [this.#foldedNow, !now.no_pipes];
    const layout = `${[rows, withPipes, ...folded]}`;
    if (layout !== this.#layout) {
      const { tracks, height } = layOutTracks(run, { folded, withPipes, workgroups, units });
      const isCursor = (/** @type {Track} */ { kind, engine }) =>
        kind === "engine" && scene.cursor?.kind === kind && scene.cursor.engine === engine;
      [this.#layout, scene.tracks, scene.cursor] = [layout, tracks, tracks.find(isCursor) ?? null];
      this.#spacer.style.height = `${RULER_HEIGHT + height}px`;
    }
    this.#notice.textContent = describeCoverage(run.dispatch, this.#selection);
    this.#notice.hidden = this.#notice.textContent === "";
    scene.selected = place;
    const lines = place && describePlace(scene, place, timesOf(place)[0]);
    this.status.replaceChildren(...(lines ?? [el("p", "muted", units ? UNITS_HINT : HINT)]));
    if (shouldScroll) this.#scrollTo(place && trackOf(scene, place));
  }

  /** @param {Track | null | undefined} track */
  #scrollTo(track) {
    if (!track) return;
    const { scrollTop, clientHeight } = this.scroller;
    const [highest, room] = [track.top - 8, clientHeight - RULER_HEIGHT];
    const near = clamp(scrollTop, Math.min(track.top + track.height + 4 - room, highest), highest);
    const isFar = Math.abs(near - scrollTop) > 2 * track.height + 12;
    this.scroller.scrollTop = isFar ? track.top + (track.height - room) / 2 : near;
  }

  repaint() {
    if (this.#isFrameRequested) return;
    this.#isFrameRequested = true;
    this.node.ariaBusy = "true";
    requestAnimationFrame(() => {
      const { scene, scroller } = this;
      this.#isFrameRequested = false;
      if (!scroller.isConnected) return;
      const [isolated] = this.#selection.now.class ?? [-1];
      scene.axis.width = Math.max(1, scroller.clientWidth - NAMES_WIDTH);
      scene.brush.isolated = isolated < scene.run.classes.length ? isolated : -1;
      if (scroller.clientHeight > 0)
        paintTimeline(scene, scroller.scrollTop, scroller.clientHeight);
      scene.loader.endFrame();
      if (scene.cursor) this.#describeCursor(scene.cursor);
      this.#extent.textContent = scene.axis.describe(scene.run.dispatch.clock_hz);
      this.node.ariaBusy = `${scene.loader.pending + this.#jobs > 0}`;
    });
  }

  /** @param {Track} track Its figures follow each frame, but a screen reader hears only news. */
  #describeCursor(track) {
    const [line] = describeTrack(this.scene, track, this.timeOfInterest);
    if (line.textContent !== this.status.textContent) this.status.replaceChildren(line);
  }

  /** Follows a change of the axis. */
  moved() {
    const { from, to, span, total } = this.scene.axis;
    this.#selection.set({ view: span < total ? [from, to] : undefined });
    this.#tooltip.hidden = true;
    this.repaint();
  }

  #showView() {
    const { view, aligned } = this.#selection.now;
    const [from, to] = view ?? [0, this.scene.axis.total];
    this.scene.axis.show(from, to, aligned !== undefined);
    this.repaint();
  }

  /** The time of the selection if that is in sight, and otherwise the middle. */
  get timeOfInterest() {
    const { axis, selected } = this.scene;
    const time = selected ? timesOf(selected)[0] : -Infinity;
    return axis.from <= time && time <= axis.to ? time : (axis.from + axis.to) / 2;
  }

  /** @param {number} factor */
  zoom(factor) {
    this.scene.axis.zoom(factor, this.timeOfInterest);
    this.moved();
  }

  /** The selected execution, if it is one of a selected instruction. */
  get markedExecution() {
    const { selected, marked } = this.scene;
    return isExecution(selected) && marked.has(selected.detail.row[selected.execution])
      ? selected
      : null;
  }

  /** Shows the selected execution or wave up close, or a typical execution of the instruction. */
  async fitSelection() {
    await this.#updated;
    if (this.scene.marked.size > 0 && !this.markedExecution) await this.showNextMarked(1);
    else await this.fitPlace();
  }

  async fitPlace() {
    await this.#updated;
    const { selected } = this.scene;
    if (selected)
      this.#selection.set({ view: closeView(selected), rows: this.#selection.rowsOfWaves });
    await this.showSelected();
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
    void this.showSelected();
    if (end > axis.from && begin < axis.to) return;
    axis.pan(begin - (axis.from + axis.to) / 2);
    this.moved();
  }

  /**
   * Puts the keyboard's cursor on a track without waves.
   * @param {Track} track
   */
  pointAt(track) {
    this.scene.cursor = track;
    this.#scrollTo(track);
    this.repaint();
  }

  /**
   * Shows a typical execution of the selected instruction or, from there, the next.
   * @param {number} step 1 or -1.
   */
  async showNextMarked(step) {
    await this.#updated;
    const { scene, markedExecution: current } = this;
    const row = scene.run.selectedRow(this.#selection.now);
    if (!current) return row < 0 ? undefined : this.showTypical(row, {});
    await this.whileBusy(async () => {
      const next = await nextMarked(scene, current, step);
      this.#jumpTo(next, iterationView(scene.run, next), {});
    });
  }

  /**
   * @param {number} row
   * @param {Selected} chosen What else is selected in the same step.
   */
  showTypical(row, chosen) {
    return this.whileBusy(async () => {
      const [place] = await typicalExecutions(this.scene, row);
      if (place) return this.#jumpTo(place, iterationView(this.scene.run, place), chosen);
      this.#selection.set({ execution: undefined, ...chosen });
      await this.sayNoExecution();
    });
  }

  async sayNoExecution(text = NO_EXECUTION) {
    await this.#updated;
    this.status.replaceChildren(el("p", "caution", text));
  }

  /** @param {NonNullable<Card["slowest_wave"]>} wanted With a time on the engine's own clock. */
  showWave({ engine: number, simd, slot, begin }) {
    return this.whileBusy(async () => {
      const { run, loader } = this.scene;
      const engine = run.dispatch.engines.findIndex((other) => other.engine === number);
      const waves = await loader.waves(engine).promise;
      const wave = waves
        .ofSlot(simd, slot)
        .find((w) => waves.begin[w] + waves.engine.origin === begin);
      const place = await placeOfWave(this.scene, engine, wave ?? 0);
      this.#jumpTo(place, closeView(place), {});
    });
  }

  /** @type {(place: Place, view: number[], chosen: Selected) => void} */
  #jumpTo(place, view, chosen) {
    this.#selection.set({
      ...selectionOf(place),
      view,
      rows: this.#selection.rowsOfWaves,
      ...chosen,
    });
    void this.showSelected();
  }

  /** @param {number} engine It is folded if it is not, and unfolded if it is. */
  fold(engine) {
    if (!this.#foldedNow.delete(engine)) this.#foldedNow.add(engine);
    void this.#refresh(false);
  }

  /** Unfolds all engines, or folds all if none is folded. */
  foldAll() {
    const folded = this.#foldedNow;
    if (folded.size > 0) folded.clear();
    else for (const engine of this.scene.run.dispatch.engines.keys()) folded.add(engine);
    void this.#refresh(false);
  }

  /**
   * @param {Track | undefined} track
   * @param {number} time
   */
  async #placeUnder(track, time) {
    if (!track || !hasWaves(track)) return null;
    const place = await placeNear(this.scene, track, time);
    const { waves, wave } = place;
    if (time < waves.begin[wave] || time >= waves.end[wave]) return null;
    return time < timesOf(place)[0] ? { ...place, execution: -1 } : place;
  }

  /**
   * @param {Track | undefined} track
   * @param {number} time
   */
  click(track, time) {
    if (track?.kind === "engine") return this.fold(track.engine);
    this.#updated = this.whileBusy(async () => {
      const place = await this.#placeUnder(track, time);
      if (place) this.choose(place);
      else this.#selection.clear();
    });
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
    const ofTrack = track && track.kind !== "engine" ? describeTrack(this.scene, track, time) : [];
    tooltip.replaceChildren(...(place ? describePlace(this.scene, place, time) : ofTrack));
    tooltip.hidden = !tooltip.hasChildNodes();
    tooltip.style.left = `${clamp(clientX + 12, 0, innerWidth - tooltip.offsetWidth - 8)}px`;
    tooltip.style.top = `${clientY + 18}px`;
  }
}
