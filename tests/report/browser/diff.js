// The page of a diff shows what the command prints, and links its two sides.

import assert from "node:assert/strict";
import { cpSync, mkdirSync, readdirSync, writeFileSync } from "node:fs";
import {
  assertHas,
  assertRounds,
  figure,
  grouped,
  hex,
  pageOf,
  sqtt,
  sqttJson,
} from "./harness.js";
import { inPane } from "./tab.js";

/** @import { Tab } from "./tab.js" */
/** @typedef {(tab: Tab, captures: string[]) => Promise<void>} Check */

const SIDES = ["Before", "After"];

/** @param {string[]} captures */
const kernelOf = (captures) => sqttJson("diff", ...captures).kernels[0];
/** @param {Tab} tab */
const statuses = (tab) => Promise.all(SIDES.map((side) => tab.status(side)));
/** @param {Tab} tab */
const spans = (tab) => Promise.all(SIDES.map((side) => tab.span(side)));

/** @type {Check} */
async function checkFigures(tab, captures) {
  const { elapsed, wave_time, loops, classes, changes } = kernelOf(captures);
  const [verdict] = await tab.texts(".card");
  assertHas(verdict, `${Math.abs(elapsed.percent).toFixed(1)}%`);
  assertHas(verdict, `${grouped(elapsed.before)} → ${grouped(elapsed.after)} cycles`);
  const causes = [...changes.findings_gone, ...changes.findings_new].map(
    ({ cause }) => `[${cause}]`,
  );
  assert.deepEqual(await tab.texts(".finding .cause"), causes);
  for (const { before, after } of [wave_time, loops[0].cycles_per_iteration]) {
    assertHas(await tab.summary(), `${grouped(before)} → ${grouped(after)} cycles`);
  }
  assert(classes.length > 0);
  for (const { class: key, before, after } of classes) {
    const cells = await tab.texts(`[data-class=${key}] td`);
    for (const [at, exact] of [before, after, after - before].entries())
      assertRounds(cells[at], exact);
  }
}

/**
 * "Next change" goes through the changes that the command prints, in the loop and beyond it.
 * @type {Check}
 */
async function checkNextChange(tab, captures) {
  const { loops, instructions, wave_time } = kernelOf(captures);
  /** @type {(changes: any[], whole: {before: number}) => any[]} */
  const large = (changes, whole) =>
    changes.filter(({ change }) => Math.abs(change) >= whole.before / 200);
  const [inLoop, elsewhere] = [
    large(loops[0].instructions, loops[0].cycles_per_iteration),
    large(instructions, wave_time),
  ];
  assert(inLoop.length > 0 && elsewhere.length > 0);
  for (const { before, after, change } of [...inLoop, elsewhere[0]]) {
    await tab.press("h");
    const cells = await tab.selected();
    assertRounds(cells[0], change);
    const named = [before, after].map((side) => (side ? [hex(side.address), side.text] : ["", ""]));
    assert.deepEqual([cells.slice(3, 5), cells.slice(8, 10)], named);
  }
  await tab.filter("v_");
  assertHas(await tab.shown(inPane("Instructions", ".notice")), "The filter hides the selected");
  for (const key of "hhH") {
    await tab.press(key);
    assert.match(`${await tab.selected()}`, /,v_/);
  }
}

/**
 * Both timelines draw the moments at which they are aligned in the same column. Returns those.
 * @param {Tab} tab
 */
async function assertAligned(tab) {
  const columns = [];
  for (const side of SIDES)
    columns.push((await tab.pixels("accent", side)).at(-1)?.x ?? Number.NaN);
  const [[before, after], hash] = [await spans(tab), await tab.hash()];
  assert(
    Math.abs(columns[0] - columns[1]) <= 1 && before === after,
    `${columns} of ${before} and ${after}`,
  );
  return hash
    .match(/aligned=(\d+),(\d+)/)
    ?.slice(1)
    .map(Number);
}

/** @type {Check} */
async function checkTimelines(tab, captures) {
  // They share a scale, but each has its own length.
  const lengths = captures.map(
    (c) => sqttJson("summary", c).dispatches[0].kernels[0].occupancy.elapsed_cycles,
  );
  assert.deepEqual(await spans(tab), lengths);
  await tab.click("[aria-label='Zoom in']");
  assert.deepEqual(await spans(tab), Array(2).fill(Math.round(Math.max(...lengths) / 2)));

  /** @type {{before: object | null, after: object | null}[]} */
  const changes = kernelOf(captures).loops[0].instructions;
  const [ofBoth, ofOne] = [2, 1].map((count) =>
    changes.findIndex(({ before, after }) => +!!before + +!!after === count),
  );
  await tab.open(pageOf("diff", ...captures), `#pair=0,${ofBoth}`);
  const cells = await tab.selected();
  const runs = [];
  for (let turn = 0; turn < 3; turn++) {
    await tab.press("n");
    const shown = await statuses(tab);
    for (const [side, status] of shown.entries()) assertHas(status, cells[3 + 5 * side]);
    const [before, after] = shown.map((status) =>
      status.match(/SIMD \d+, slot \d+|run \d+ of \d+/g),
    );
    assert.deepEqual(before, after, "the same run of a like wave");
    assert.deepEqual(
      await assertAligned(tab),
      shown.map((status) => figure(status.match(/from ([\d,]+)/)?.[1])),
    );
    runs.push(before?.[1]);
  }
  assert.doesNotMatch(`${runs[0]}`, /^run (1 of|(\d+) of \2$)/, "a steady iteration comes first");
  assert.equal(new Set(runs).size, 3);
  await tab.press("a", "w");
  const shown = await statuses(tab);
  await tab.reopen();
  assert.deepEqual(await statuses(tab), shown);
  await assertAligned(tab);

  await tab.page.focus(inPane("After", ".tracks"));
  await tab.press("ArrowRight");
  const address = (await tab.selected())[8];
  assert.notEqual(address, cells[8]);
  assertHas(await tab.status("After"), address);

  // An instruction that only one side has.
  await tab.open(pageOf("diff", ...captures), `#pair=0,${ofOne}`);
  await tab.press("n");
  await assertAligned(tab);
  assert.equal((await tab.texts(".status .execution")).length, 1);

  // One side has less time before the aligned moment than the view shows.
  await tab.open(pageOf("diff", ...captures), "#view=600,1600&aligned=1000,100");
  await assertAligned(tab);
}

/**
 * The kernel's first instruction must run within 100 cycles of a side's start.
 * @type {Check}
 */
export async function checkAlignmentAtStart(tab, captures) {
  const entry = hex(sqttJson("summary", captures[0]).dispatches[0].kernels[0].addresses[0]);
  await tab.open(pageOf("diff", ...captures, "--detail", "0:0-100"), `#filter=${entry}`);
  await tab.click(inPane("Instructions", "[role=option] > :nth-child(4)"), { text: entry });
  await tab.press("Enter");
  const [before, after] = (await assertAligned(tab)) ?? [];
  const from = figure((await tab.hash()).match(/view=(-?\d+)/)?.[1]);
  assert(
    before !== after && Math.min(from, from + after - before) < 0,
    "no view reaches before the start",
  );
}

/** @param {Tab} tab */
async function checkProgramOrder(tab) {
  await tab.pick("Order", "Program order");
  const cells = await tab.texts(inPane("Instructions", "[role=option] > :nth-child(9)"));
  const addresses = cells.filter(Boolean).map(Number);
  assert(addresses.length > 8);
  assert.deepEqual(
    addresses,
    addresses.toSorted((a, b) => a - b),
  );
}

/**
 * Each way to a side's report and back keeps the selection, the zoom and the order.
 * @type {Check}
 */
async function checkReturn(tab, captures) {
  await checkProgramOrder(tab);
  await tab.press("h", "n", "s");
  const stateOf = async () => [
    await tab.hash(),
    await tab.selected(),
    await statuses(tab),
    await tab.texts(".pane option:checked"),
  ];
  const state = await stateOf();
  await tab.press("[");
  assertHas(await tab.summary(), `Traced ${kernelOf(captures).after.waves} waves`);
  await tab.hash();
  await tab.press("]");
  assert.deepEqual(await stateOf(), state);

  const status = await tab.status("Before");
  await tab.click(inPane("Before", "button"), { text: "Report" });
  assert.equal(await tab.status(), status);
  await tab.go(-1);
  assert.deepEqual(await stateOf(), state);
}

/** @type {Check} */
export async function checkDiff(tab, captures) {
  for (const check of [checkFigures, checkNextChange, checkTimelines, checkReturn]) {
    await tab.open(pageOf("diff", ...captures));
    await check(tab, captures);
  }
}

/** @type {Check} */
export async function checkBaselines(tab, [before, after]) {
  const baseline = sqtt("summary", before, "--json");
  writeFileSync("baseline.json", baseline);
  // Earlier releases stored only the costliest instructions.
  writeFileSync("earlier.json", baseline.replace(/,\s*"packed_profile": ?"[^"]*"/, ""));
  const rows = [];
  for (const side of [before, "baseline.json", "earlier.json"]) {
    await tab.open(pageOf("diff", side, after), "#order=1");
    const cells = await tab.texts(inPane("Instructions", "[role=option]"));
    rows.push({ cells: cells.slice(0, 20), caution: await tab.shown(".omissions") });
    await tab.press("h", "n", "w", "e");
    assert.equal((await tab.texts("canvas")).length, side === before ? 2 : 1);
  }
  assert.deepEqual(rows[1], rows[0]);
  assertHas(`${rows[2].cells}`, "?not in the baseline");
  assertHas(rows[2].caution, "Save the baseline again");

  // The side with waves shows where an instruction would stand that only the baseline has.
  /** @type {{after: object | null}[]} */
  const changes = kernelOf([before, after]).loops[0].instructions;
  const gone = changes.findIndex((change) => !change.after);
  for (const key of "nf") {
    await tab.open(pageOf("diff", "baseline.json", after), `#pair=0,${gone}`);
    const whole = await tab.span("After");
    await tab.press(key);
    assert((await tab.span("After")) < whole / 4);
    assertHas(await tab.shown(".legend"), "aligned here");
  }

  await tab.open(pageOf("diff", "baseline.json", "baseline.json"));
  await tab.press("h", "n", "w", "e", "f");
  assertHas(await tab.shown("main"), "Elapsed time unchanged");
  assertHas(await tab.shown("main"), "No listed instruction changed.");
}

/**
 * Nothing is known of such a side's instructions: none is absent, and none can be aligned.
 * @type {(tab: Tab, capture: string) => Promise<void>}
 */
export async function checkSideWithoutCode(tab, capture) {
  mkdirSync("traces");
  for (const name of readdirSync(`${capture}/input`).filter((name) => name.endsWith(".att")))
    cpSync(`${capture}/input/${name}`, `traces/${name}`);
  await tab.open(pageOf("diff", capture, "traces"), "#pair=0,0");
  const cells = await tab.selected();
  assert.deepEqual([cells[0], cells[7], cells[9]], ["", "?", "unknown without code"]);
  await tab.press("n");
  assertHas(await tab.status("Before"), cells[3]);
  assertHas(await tab.status("After"), "Not aligned");
  assert.doesNotMatch(await tab.shown(".legend"), /aligned here/);
}

/** @type {(tab: Tab, capture: string) => Promise<void>} */
export async function checkTitles(tab, capture) {
  const folders = ["old/input", "new/input"];
  for (const folder of folders) cpSync(capture, folder, { recursive: true });
  await tab.open(pageOf("diff", ...folders));
  assert.equal(await tab.shown("h1"), "old → new");
}
