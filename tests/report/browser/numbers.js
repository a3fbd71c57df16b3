// The page shows what the commands print, and the executions that an export holds.

import assert from "node:assert/strict";
import { readdirSync, readFileSync } from "node:fs";
import { basename } from "node:path";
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

/** @typedef {{engine: number, simd: number, slot: number, begin: number, cycles: number}} Slowest */

/** @type {(tab: Tab, capture: string) => Promise<void>} */
async function checkSummary(tab, capture) {
  const shown = await tab.summary();
  const lines = [...sqtt("summary", capture).matchAll(/^ {2}[A-Z][a-z ]{9} (.+)/gm)].filter(
    ([line]) => !/^ {2}For/.test(line),
  );
  assert(lines.length >= 8, `only ${lines}`);
  for (const [, line] of lines) assertHas(shown, line);

  const [{ cycles, waves, wave_cycles }] = sqttJson("summary", capture).dispatches[0].kernels;
  for (const [key, part] of Object.entries(cycles).filter(([, part]) => part > 0)) {
    const [mean, share] = await tab.texts(`[data-class=${key}] td`);
    assertRounds(mean, part / waves);
    assertRounds(share, (100 * part) / wave_cycles);
  }
}

/** @type {(tab: Tab, capture: string) => Promise<void>} */
async function checkListing(tab, capture) {
  const [{ hotspots }] = sqttJson("hotspots", capture, "--top", "4").dispatches;
  for (const { costliest, share, per_execution, hits, total } of hotspots) {
    await tab.press("h");
    const [, part, each, runs, address, , text] = await tab.selected();
    assert.deepEqual(
      [runs, address, text],
      [grouped(hits), hex(costliest.address), costliest.text],
    );
    assertRounds(part, 100 * share);
    assertRounds(each, per_execution);
    assertHas(await tab.instruction(), `${grouped(total)} cycles in`);
  }

  const [wait] = sqttJson("waits", capture).dispatches[0].waits;
  await tab.filter(hex(wait.address));
  await tab.click(inPane("Instructions", "[role=option]"), { text: "s_wait" });
  await tab.filter("");
  const [load] = wait.blocks_on;
  const [address, lead] = (await tab.texts(".links span"))[0].split(/ \(?/);
  assert.equal(address, hex(load.address));
  assertRounds(lead, load.cycles_earlier);
  const arrow = await tab.page.$eval(".gutter .chosen", (path) => path.getAttribute("d"));
  assert.equal(arrow?.split("m").length, 1 + wait.blocks_on.length, "a head for each load");

  const [loop] = sqttJson("loops", capture).loops;
  await tab.click("aside button", { text: hex(loop.header) });
  assertHas(`${await tab.texts(".row.loop")}`, `× ${grouped(loop.cycles_per_iteration)} cycles`);
  for (const [, line] of sqtt("loops", capture, "--top", "1").matchAll(
    /^ {2}[A-Z][a-z ]{9} (.+)/gm,
  )) {
    assertHas(await tab.summary(), line);
  }
}

/** @type {(capture: string, wave: Slowest) => {time: number, address: number}[]} */
function exportedExecutions(capture, { engine, simd, slot, begin }) {
  const out = `export-${basename(capture)}`;
  sqtt("export", capture, "-o", out);
  const folder = `${out}/${readdirSync(out).find((name) => name.startsWith("ui_output"))}`;
  const read = (/** @type {string} */ name) =>
    JSON.parse(readFileSync(`${folder}/${name}`, "utf8"));
  const files = readdirSync(folder).filter((n) => n.startsWith(`se${engine}_sm${simd}_sl${slot}_`));
  /** @type {number[][]} */
  const rows = files.map(read).find(({ wave }) => wave.begin === begin).wave.instructions;
  const { code } = read("code.json");
  return rows.map(([time, , , , line]) => ({ time: time - begin, address: code[line][5] }));
}

/** @type {(tab: Tab, capture: string) => Promise<void>} */
async function checkTimeline(tab, capture) {
  /** @type {Slowest} */
  const slowest = sqttJson("summary", capture).dispatches[0].kernels[0].slowest_wave;
  const executions = exportedExecutions(capture, slowest);
  await tab.click("aside button", { text: "Show the slowest wave" });
  const status = await tab.status();
  assertHas(status, `SE ${slowest.engine}, SIMD ${slowest.simd}, slot ${slowest.slot}`);
  assertHas(status, `${grouped(slowest.cycles)} cycles from`);
  assertHas(status, `${grouped(executions.length)} instructions`);

  const launch = figure(status.match(/from ([\d,]+),/)?.[1]);
  await tab.page.focus(".tracks");
  for (const { time, address } of executions.slice(0, 8)) {
    await tab.press("ArrowRight");
    const execution = await tab.shown(".status .execution");
    assertHas(execution, hex(address));
    assertHas(execution, `from ${grouped(launch + time)}`);
  }
}

/** @type {(tab: Tab, capture: string) => Promise<void>} */
export async function checkNumbers(tab, capture) {
  await tab.open(pageOf("report", capture));
  for (const check of [checkSummary, checkListing, checkTimeline]) await check(tab, capture);
}
