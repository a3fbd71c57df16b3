// The marker scopes of one shader engine's traced waves. `scopes.rs` writes this.

import { inflate, Numbers } from "page/common/blobs.js";
import { bisect } from "page/common/numbers.js";

/** @import { Engine } from "page/common/data.js" */
/** @typedef {{name: number, begin: number, end: number}} Scope A point has no length. */

export class Scopes {
  /** @type {Map<string, Scope[]>} By SIMD, slot and depth. Each list rises in time. */
  #rows = new Map();

  /** @param {Engine} engine */
  static async load(engine) {
    const [scopes, numbers] = [new Scopes(), new Numbers(await inflate(engine.scopes))];
    let begin = -engine.origin;
    for (let left = engine.scope_count - engine.scopes_omitted; left > 0; left--) {
      const [key, name] = [`${[numbers.next(), numbers.next(), numbers.next()]}`, numbers.next()];
      const row = scopes.#rows.get(key) ?? [];
      begin += numbers.signed();
      row.push({ name, begin, end: begin + numbers.next() });
      scopes.#rows.set(key, row);
    }
    return scopes;
  }

  /**
   * @param {number} simd
   * @param {number} slot
   * @param {number} depth
   * @param {number} from
   * @param {number} to
   */
  between(simd, slot, depth, from, to) {
    const row = this.#rows.get(`${[simd, slot, depth]}`) ?? [];
    const first = bisect(0, row.length, (at) => row[at].end <= from);
    const end = bisect(first, row.length, (at) => row[at].begin <= to);
    return row.slice(first, end);
  }
}
