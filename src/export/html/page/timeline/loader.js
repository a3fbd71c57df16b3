// Unpacks waves and their executions when they come into sight, and forgets those long out of it.

import { hasBlob, inflateText } from "page/common/blobs.js";
import { Detail } from "page/timeline/detail.js";
import { loadPaths } from "page/timeline/paths.js";
import { Scopes } from "page/timeline/scopes.js";
import { Waves } from "page/timeline/waves.js";
import { Workgroups } from "page/timeline/workgroups.js";

/** @import { Unit } from "page/common/data.js" */
/** @import { Path } from "page/timeline/paths.js" */
/** @import { Run } from "page/common/run.js" */

/** About 50 bytes each. */
const MOST_EXECUTIONS = 4_000_000;

/**
 * @template T
 * @typedef {{promise: Promise<T>, value?: T, frame: number}} Loaded
 */

export class Loader {
  /** How many things are being unpacked. */
  pending = 0;
  #frame = 0;
  /** @type {Map<string, Loaded<Waves>>} */
  #waves = new Map();
  /** @type {Map<string, Loaded<Detail>>} */
  #details = new Map();
  /** @type {Map<string, Loaded<Scopes>>} */
  #scopes = new Map();
  /** @type {Map<string, Loaded<Workgroups>>} */
  #workgroups = new Map();
  /** @type {Map<string, Loaded<Path[]>>} */
  #paths = new Map();
  /** @type {Map<string, Loaded<Unit[][]>>} */
  #units = new Map();
  #run;
  #onLoad;

  /**
   * @param {Run} run
   * @param {() => void} onLoad Called when nothing is left to unpack.
   */
  constructor(run, onLoad) {
    this.#run = run;
    this.#onLoad = onLoad;
  }

  /** @param {number} engine Its position. */
  waves(engine) {
    const described = this.#run.dispatch.engines[engine];
    const load = () => Waves.load(described, this.#run.classes.length);
    return this.#want(this.#waves, described.table, load);
  }

  /** @param {number} engine Its position. */
  scopes(engine) {
    const described = this.#run.dispatch.engines[engine];
    return this.#ifHeld(this.#scopes, described.scopes, () => Scopes.load(described));
  }

  /** @param {number} engine Its position. */
  workgroups(engine) {
    const [blob] = this.#run.dispatch.engines[engine].workgroups;
    return this.#ifHeld(this.#workgroups, blob, () =>
      Workgroups.load(this.waves(engine).promise, blob),
    );
  }

  paths() {
    const { dispatch } = this.#run;
    return this.#ifHeld(this.#paths, dispatch.paths[0], () => loadPaths(dispatch));
  }

  /** By engine. */
  units() {
    const { units } = this.#run.dispatch;
    return this.#ifHeld(this.#units, units, () => inflateText(units).then(JSON.parse));
  }

  /**
   * Nothing if the page holds only the wave's totals.
   * @param {Waves} waves
   * @param {number} wave
   */
  detail(waves, wave) {
    const chunk = waves.chunkOf(wave);
    return chunk && this.#want(this.#details, chunk.blob, () => Detail.load(chunk, waves));
  }

  /** Ends a frame. What it used is never forgotten, or the next would have to load it again. */
  endFrame() {
    const newestFirst = [...this.#details].sort((a, b) => b[1].frame - a[1].frame);
    let executions = 0;
    for (const [name, { value, frame }] of newestFirst) {
      executions += value?.row.length ?? 0;
      if (executions > MOST_EXECUTIONS && frame < this.#frame) this.#details.delete(name);
    }
    this.#frame++;
  }

  /**
   * Nothing if the blob did not fit into the page, or there was nothing to put into it.
   * @type {<T>(known: Map<string, Loaded<T>>, name: string, load: () => Promise<T>) => Loaded<T> | undefined}
   */
  #ifHeld(known, name, load) {
    return hasBlob(name) ? this.#want(known, name, load) : undefined;
  }

  /**
   * @template T
   * @param {Map<string, Loaded<T>>} known
   * @param {string} name
   * @param {() => Promise<T>} load
   */
  #want(known, name, load) {
    const loaded = known.get(name) ?? { promise: load(), frame: 0 };
    if (!known.has(name)) {
      known.set(name, loaded);
      this.pending++;
      void loaded.promise.then((value) => {
        loaded.value = value;
        // A frame for each would only delay the rest.
        if (--this.pending === 0) this.#onLoad();
      });
    }
    loaded.frame = this.#frame;
    return loaded;
  }
}
