// What `content.rs` writes. Instructions are named by their position in
// `Listing.rows`, source files by theirs in `Index.files`, and classes by theirs in `Index.classes`.

/**
 * @typedef {object} Index
 * @property {string} title
 * @property {string} generator
 * @property {CycleClass[]} classes
 * @property {SourceFile[]} files
 * @property {string[]} dispatches Their labels. The blob of the n-th is named `d{n}`.
 * @property {number} costliest The dispatch to open with.
 * @property {string[]} comparisons Their labels, on the page of a diff. The blobs are `c{n}`.
 */

/**
 * @typedef {object} CycleClass
 * @property {string} key As in the JSON of `sqtt summary`.
 * @property {string} name
 */

/**
 * @typedef {object} SourceFile
 * @property {string} path
 * @property {string | null} refusal Why its text is missing. The n-th file's text is the blob `f{n}`.
 * @property {boolean} changed Its text may not be what was compiled.
 */

/**
 * @typedef {object} Dispatch
 * @property {Card[]} cards
 * @property {number | null} clock_hz
 * @property {Listing} listing
 * @property {string[]} kernels
 * @property {Engine[]} engines
 */

/**
 * A part of what the command line prints.
 * @typedef {object} Card
 * @property {string} title
 * @property {(Remark | Table | {lines: Remark[][]})[]} parts
 * @property {string | null} code_object Where the addresses in its text lie.
 * @property {Breakdown | null} breakdown
 * @property {{engine: number, simd: number, slot: number, begin: number} | null} slowest_wave
 * @property {boolean} folded
 */

/** @typedef {{label: string, tone: string, text: string}} Remark */
/** @typedef {{headings: string[], rows: Remark[][]}} Table `<` or `>` begins each heading. */
/** @typedef {{waves: number, cycles: number[]}} Breakdown */

/**
 * @typedef {object} Listing
 * @property {{name: string, code_object: string, first: number}[]} functions
 * @property {Row[]} rows
 * @property {number} total The cycles of all rows.
 * @property {Loop[]} loops
 * @property {WaitArrow[]} arrows
 * @property {LineCost[]} lines
 */

/**
 * @typedef {object} Row
 * @property {string} address
 * @property {string} text
 * @property {Line[]} source Innermost first.
 * @property {Figures} figures
 * @property {[stall: number, issue: number]} classes
 */

/**
 * As in the JSON of `sqtt hotspots`. None is null, since the page shows only dispatches with waves.
 * @typedef {Record<"hits" | "total" | "latency" | "stall" | "idle" | "exposed", number>} Figures
 */

/** @typedef {[file: number, line: number]} Line */
/** @typedef {{line: Line, cycles: number, inclusive: number}} LineCost */
/** @typedef {{header: number, first: number, last: number, caption: string}} Loop */
/** @typedef {{wait: number, load: number, cycles: number, lead: number}} WaitArrow */

/**
 * Times count from `origin`, which is on the engine's own clock.
 * @typedef {object} Engine
 * @property {number} engine
 * @property {number} origin
 * @property {number} end
 * @property {number} waves
 * @property {string} table The blob that describes each wave.
 * @property {Simd[]} simds
 * @property {string} scopes The blob of its marker scopes.
 * @property {string[]} scope_names
 * @property {number} scope_depth
 * @property {number} scope_count
 * @property {number} scopes_omitted The scopes that the blob lacks.
 * @property {Chunk[]} chunks
 * @property {Series[]} series
 */

/** @typedef {{simd: number, slots: number[], pipes: number[]}} Simd */
/** @typedef {{blob: string, first: number, waves: number}} Chunk */
/** @typedef {{name: string, unit: string, from: number, step: number, values: number[]}} Series */

/**
 * One kernel before and after.
 * @typedef {object} Comparison
 * @property {Card[]} cards The first is about the whole kernel.
 * @property {[Side, Side]} sides
 * @property {Section[]} sections
 */

/** @typedef {{title: string, breakdown: Breakdown, dispatch: number | null}} Side */
/** @typedef {{title: string, unit: string, pairs: Pair[], changed: number}} Section */
/** @typedef {[Compared | null, Compared | null]} Pair */
/** @typedef {Record<"code_object" | "address" | "text" | "source", string> & {cycles: number}} Compared */

export const SIDES = ["Before", "After"];

/** The pipes, in the order of the issue classes, which are the first. */
export const PIPES = ["matrix", "VALU", "scalar", "VMEM", "LDS"];
