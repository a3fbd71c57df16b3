// The page explains as `sqtt explain` does, and its tracks agree with the measuring commands.

import assert from "node:assert/strict";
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

/** @import { Tab } from "./tab.js" */

/** @type {(command: string, capture: string) => any} */
const kernelOf = (command, capture) => sqttJson(command, capture).dispatches[0].kernels[0];

/**
 * The tab must have the capture's report open.
 * @type {(tab: Tab, capture: string) => Promise<void>}
 */
export async function checkExplanation(tab, capture) {
  const [[card], { work, findings }] = [await tab.texts(".card"), kernelOf("explain", capture)];
  const lines = sqtt("explain", capture, "--all")
    .replaceAll(capture, "CAPTURE")
    .split("\n")
    .slice(1);
  for (const line of lines) assertHas(card, line.replace(/^ {2}Worth/, ""));

  const { measured, matrix, valu, scalar, lds, vmem, issue, chain } = work.main_loop;
  const highest = [matrix, valu, scalar, lds, vmem, issue, chain].sort((a, b) => b - a).slice(0, 4);
  const shown = await tab.texts(".floors td:nth-child(2)");
  const widths = await tab.page.$$eval(".floors i", (bars) =>
    bars.map((bar) => bar.getBoundingClientRect().width),
  );
  for (const [at, cycles] of [measured.mean, ...highest].entries()) {
    assertRounds(shown[at], cycles);
    assert(Math.abs(widths[at] - (widths[0] * cycles) / measured.mean) < 1, `${widths}`);
  }

  for (const { cause, addresses } of findings) {
    await tab.click(".finding .head", { text: `[${cause}]` });
    assertHas(await tab.shown(".finding:has([aria-expanded=true])"), "Remedy");
    if (cause === "tail") assert.match(await tab.hash(), /rows=2/);
    if (addresses.length === 0) continue;
    assert.equal((await tab.selected())[4], hex(addresses[0]));
    assertHas(await tab.status(), hex(addresses[0]));
    for (const address of await tab.texts(".listing .marked > :nth-child(5)")) {
      assert(addresses.includes(Number(address)), `${address} is not of ${cause}`);
    }
  }
}

/**
 * The histogram of the load that was waited for longest.
 * @type {(tab: Tab, capture: string) => Promise<void>}
 */
async function checkLatency(tab, capture) {
  const [{ address, hits, latency }] = kernelOf("memory", capture).loads;
  await tab.filter(hex(address));
  await tab.press("Home");
  await tab.filter("");
  const { count, median, p90 } = latency;
  assertHas(
    await tab.instruction(),
    `Latency of ${hex(address)} ${grouped(count)} blocked: median ${grouped(median)}, 90% ${grouped(p90)}`,
  );
  const label = await tab.page.$eval(".latency [role=img]", (chart) => chart.ariaLabel ?? "");
  assert.equal(
    label
      .split(": ")[1]
      .split(", ")
      .reduce((sum, bar) => sum + Number(bar), 0),
    hits,
  );
}

/**
 * Over a whole engine, the track's mean is a wave's times the waves that the CU holds on average.
 * @type {(tab: Tab, capture: string) => Promise<void>}
 */
async function checkBytesInFlight(tab, capture) {
  const { bytes_in_flight_per_wave: each } = kernelOf("memory", capture);
  const { wave_cycles } = kernelOf("summary", capture);
  await tab.page.focus(".tracks");
  await tab.press("ArrowDown");
  while (!(await tab.status()).includes("unfolds")) await tab.press("e");
  let byteCycles = 0;
  // Unfolds one engine at a time, reads its track, and folds it again.
  for (const _ of sqttJson("summary", capture).dispatches[0].engines) {
    if (!(await tab.status()).includes("no traced wave")) {
      await tab.press("Enter");
      while (!(await tab.status()).startsWith("Bytes in flight")) await tab.press("ArrowDown");
      byteCycles +=
        figure((await tab.status()).match(/At most ([\d,]+) B/)?.[1]) * (await tab.span());
      while (!(await tab.status()).startsWith("SE ")) await tab.press("ArrowUp");
      await tab.press("Enter");
    }
    await tab.press("ArrowDown");
  }
  assert(
    Math.abs(byteCycles / (each * wave_cycles) - 1) < 0.005,
    `${byteCycles / wave_cycles} is not ${each}`,
  );
}

/**
 * Of the waves at one release of a barrier, the mark is on the one that arrives last.
 * @type {(tab: Tab, capture: string) => Promise<void>}
 */
async function checkWorkgroups(tab, capture) {
  const { waves_per_workgroup: size } = kernelOf("critical", capture);
  await tab.pick("Rows", "Waves by workgroup");
  await tab.filter("s_barrier");
  await tab.press("h", "f");
  assert((await tab.pixels("late")).length > 10, "the last arrivals are marked");
  const marks = (await tab.pixels("late")).length;
  await tab.click("label", { text: "Critical path" });
  assert((await tab.pixels("late")).length > marks + 500, "the path crosses the plot");

  // The waves of a workgroup end at about the same time, and so are neighbours in the page.
  const workgroupOf = (/** @type {string} */ status) => status.match(/workgroup \d+/)?.[0];
  const [hash, own] = [await tab.hash(), await tab.status()];
  const [engine, wave] =
    hash
      .match(/wave=(\d+),(\d+)/)
      ?.slice(1)
      .map(Number) ?? [];
  const arrivals = [];
  for (let other = Math.max(0, wave - 2 * size); other < wave + 2 * size; other++) {
    await tab.page.evaluate(
      (to) => location.assign(to),
      hash.replace(/wave=[\d,]+/, `wave=${engine},${other}`),
    );
    await tab.settle();
    const status = await tab.status();
    if (workgroupOf(status) !== workgroupOf(own)) continue;
    assertHas(status, "s_barrier");
    arrivals.push({
      time: figure(status.match(/from ([\d,]+)/)?.[1]),
      isLast: status.includes("the last of its"),
    });
  }
  assert.equal(arrivals.length, size);
  const last = Math.max(...arrivals.map(({ time }) => time));
  assert.deepEqual(
    arrivals.filter(({ isLast }) => isLast),
    [{ time: last, isLast: true }],
  );
}

/** @type {(tab: Tab, capture: string) => Promise<void>} */
async function checkUnits(tab, capture) {
  const [{ engine, units, waves_launched, empty_at_end, elapsed_cycles }] = kernelOf(
    "tail",
    capture,
  ).engines;
  await tab.click("aside button", { text: "Show all CUs" });
  await tab.page.focus(".tracks");
  await tab.press("Escape", "ArrowDown");
  assertHas(await tab.status(), `SE ${engine}`);
  let [waves, empty] = [0, 0];
  for (let unit = 0; unit < units; unit++) {
    await tab.press("ArrowDown");
    const figures = (await tab.status()).match(/ran ([\d,]+) wave.*last ([\d,]+) cycle/);
    [waves, empty] = [waves + figure(figures?.[1]), empty + figure(figures?.[2])];
  }
  assert.deepEqual(
    [waves, empty],
    [waves_launched, Math.round(empty_at_end * elapsed_cycles * units)],
  );
  assert.equal((await tab.pixels("empty")).length > 0, empty > 0);
  for (const [, line] of sqtt("tail", capture).matchAll(/^ {2}(?:Busy|Rounds) +(.+)/gm)) {
    assertHas(await tab.summary(), line);
  }
}

/**
 * The findings must rest on all waves of the capture.
 * @type {(tab: Tab, capture: string) => Promise<void>}
 */
export async function checkTracks(tab, capture) {
  for (const check of [checkLatency, checkBytesInFlight, checkWorkgroups, checkUnits]) {
    await tab.open(pageOf("report", capture));
    await check(tab, capture);
  }
}
