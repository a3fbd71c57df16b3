// What `content.rs` writes. Instructions are named by their position in
// `Listing.rows`, source files by theirs in `Index.files`, and classes by theirs in `Index.classes`.

/**
 * @typedef {object} Index
 * @property {string} title
 * @property {string} generator
 * @property {CycleClass[]} classes
 * @property {SourceFile[]} files
 * @property {PickerRow[]} picker The page opens with the first.
 */

/**
 * The launches of one kernel that do the same work, or their comparisons.
 * @typedef {object} PickerRow
 * @property {string} label
 * @property {"dispatch" | "kernel"} part The blob at position n is named `d{n}`, or `c{n}`.
 * @property {number} typical The position of the launch that stands for all.
 * @property {PickerLaunch[]} launches
 */

/**
 * @typedef {object} PickerLaunch
 * @property {number} position
 * @property {string} label
 * @property {string} command What shows it, if the page lacks its blob.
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
 * @property {number[]} lanes Of a wave of each kernel, and then of a wave of none.
 * @property {string} unit What a CU is called.
 * @property {string} units The blob of each engine's `Unit`s.
 * @property {[blob: string, count: number]} paths
 * @property {Engine[]} engines
 */

/**
 * A part of what the command line prints.
 * @typedef {object} Card
 * @property {string} title
 * @property {Part[]} parts
 * @property {string | null} code_object Where the addresses in its text lie.
 * @property {Breakdown | null} breakdown
 * @property {{engine: number, simd: number, slot: number, begin: number} | null} slowest_wave
 * @property {boolean} folded
 * @property {string | null} verdict Its title's tone, if that is a verdict.
 * @property {boolean} is_of_units
 * @property {Floors | null} floors
 * @property {Finding[]} findings
 * @property {Part[]} notes What follows the findings.
 */

/**
 * @typedef {object} Finding
 * @property {string} cause
 * @property {string} title
 * @property {[Remark, ...Part[]]} parts The first is always in sight.
 * @property {string | null} code_object
 * @property {string[]} addresses The most telling first.
 * @property {number} side In a comparison, the side that has it.
 */

/** @typedef {Remark | Table | {lines: Remark[][]}} Part */
/** @typedef {{header: string, measured: number, floors: [name: string, cycles: number][]}} Floors */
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
 * @property {Latency[]} latencies
 */

/**
 * Each pair has the executions on which a wait blocked, and then the upper bounds of the others.
 * @typedef {object} Latency
 * @property {number} row
 * @property {boolean} is_of_sample
 * @property {number} from
 * @property {number} step
 * @property {number[][]} counts
 * @property {number[]} medians
 * @property {number} p90 Of the executions on which a wait blocked.
 */

/**
 * @typedef {object} Row
 * @property {string} address
 * @property {string} text
 * @property {Line[]} source Innermost first.
 * @property {Figures} figures
 * @property {[stall: number, issue: number]} classes
 * @property {number} lane_bytes What each lane loads from vector memory.
 */

/**
 * As in the JSON of `sqtt hotspots`. None is null, since the page shows only dispatches with waves.
 * @typedef {Record<"hits" | "total" | "latency" | "stall" | "idle" | "exposed" | "hidden", number>} Figures
 */

/** @typedef {[file: number, line: number]} Line */
/** @typedef {{line: Line, cycles: number, inclusive: number}} LineCost */
/** @typedef {{header: number, first: number, last: number, caption: string, median: number}} Loop */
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
 * @property {number | null} traced_unit
 * @property {[blob: string, count: number]} workgroups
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
/** @typedef {{number: number, waves: number, extent: [number, number], series: Series}} Unit One CU. */

/**
 * One kernel before and after.
 * @typedef {object} Comparison
 * @property {Card[]} cards The first has the verdict, and the second is about the waves.
 * @property {[Side, Side]} sides
 * @property {Section[]} sections
 * @property {string | null} omissions Why the pairs may be wrong, if a side lacks instructions.
 */

/** @typedef {{title: string, breakdown: Breakdown, dispatch: number | null, is_whole: boolean}} Side */
/** @typedef {{title: string, unit: string, pairs: Pair[], changed: number, least: number}} Section */
/** @typedef {[Compared | null, Compared | null]} Pair */
/** @typedef {Record<"code_object" | "address" | "text" | "source", string> & {cycles: number}} Compared */

export const SIDES = ["Before", "After"];

/** The pipes, in the order of the issue classes, which are the first. */
export const PIPES = ["matrix", "VALU", "scalar", "VMEM", "LDS"];
