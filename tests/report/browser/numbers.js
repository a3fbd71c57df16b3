// The page shows what the commands print, and the executions that an export holds.

import assert from "node:assert/strict";
import { readdirSync, readFileSync } from "node:fs";
import {
  assertHas,
  assertRounds,
  browse,
  captures,
  grouped,
  hex,
  sqtt,
  sqttJson,
} from "./harness.js";

/** @import { Tab } from "./harness.js" */

/** @typedef {{engine: number, simd: number, slot: number, begin: number, cycles: number}} Slowest */

/** @type {(tab: Tab, capture: string) => Promise<void>} */
async function checkSummary(tab, capture) {
  const shown = await tab.summary();
  const facts = sqtt("summary", capture).matchAll(/^ {2}(?:[A-Z][a-z ]{9} |\d\. )(.+)/gm);
  const lines = [...facts].map(([, line]) => line.replace(/`/g, ""));
  assert(lines.length >= 8, `only ${lines}`);
  for (const line of lines) assertHas(shown, line);

  const [{ cycles, waves, wave_cycles }] = sqttJson("summary", capture).dispatches[0].kernels;
  for (const [key, part] of Object.entries(cycles).filter(([, part]) => part > 0)) {
    const [mean, share] = await tab.page.locator(`[data-class=${key}] td`).allTextContents();
    assertRounds(mean, part / waves);
    assertRounds(share, (100 * part) / wave_cycles);
  }
}

/** @type {(tab: Tab, capture: string) => Promise<void>} */
async function checkListing(tab, capture) {
  const [{ hotspots }] = sqttJson("hotspots", capture, "--top", "8").dispatches;
  for (const { costliest, share, per_execution, hits, total } of hotspots) {
    await tab.press("h");
    const [, part, each, runs, address, , text] = await tab.selected("Instructions");
    assert.deepEqual(
      [runs, address, text],
      [grouped(hits), hex(costliest.address), costliest.text],
    );
    assertRounds(part, 100 * share);
    assertRounds(each, per_execution);
    assertHas(await tab.status("Instructions"), `${grouped(total)} cycles in`);
  }

  const [wait] = sqttJson("waits", capture).dispatches[0].waits;
  await tab.page.getByLabel("Filter").fill(`${hex(wait.address)} s_wait`);
  await tab.click(tab.in("Instructions", "[role=option]"));
  await tab.page.getByLabel("Filter").fill("");
  const [load] = wait.blocks_on;
  const [address, lead] = (await tab.in("Instructions", ".links span").first().innerText()).split(
    " ",
  );
  assert.equal(address, hex(load.address));
  assertRounds(lead, load.cycles_earlier);
  const arrow = await tab.in("Instructions", ".gutter .chosen").getAttribute("d");
  assert.equal(arrow?.split("m").length, 1 + wait.blocks_on.length, "a head for each load");

  const [loop] = sqttJson("loops", capture).loops;
  await tab.click(tab.page.getByRole("button", { name: hex(loop.header) }).first());
  await tab.press("ArrowUp");
  const captions = await tab.in("Instructions", ".caption.loop").allTextContents();
  assertHas(captions.join(), `× ${grouped(loop.cycles_per_iteration)} cycles`);
}

/** @type {(capture: string, wave: Slowest) => {time: number, address: number}[]} */
function exportedExecutions(capture, { engine, simd, slot, begin }) {
  sqtt("export", capture, "-o", "export", "--replace");
  const folder = `export/${readdirSync("export").find((name) => name.startsWith("ui_output"))}`;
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
  await tab.click(tab.page.getByRole("button", { name: "Show the slowest wave" }));
  const status = await tab.status("Timeline");
  assertHas(status, `SE ${slowest.engine}, SIMD ${slowest.simd}, slot ${slowest.slot}`);
  assertHas(status, `${grouped(slowest.cycles)} cycles from`);
  assertHas(status, `${grouped(executions.length)} instructions`);

  const launch = Number(status.match(/from ([\d,]+),/)?.[1].replace(/,/g, ""));
  await tab.in("Timeline", ".tracks").focus();
  for (const { time, address } of executions.slice(0, 12)) {
    await tab.press("ArrowRight");
    const execution = await tab.in("Timeline", ".status .execution").innerText();
    assertHas(execution, hex(address));
    assertHas(execution, `from ${grouped(launch + time)}`);
  }
}

await browse(async (open) => {
  for (const capture of captures) {
    sqtt("report", capture);
    const tab = await open("report.html");
    await checkSummary(tab, capture);
    await checkListing(tab, capture);
    await checkTimeline(tab, capture);
    await tab.page.close();
  }
});
