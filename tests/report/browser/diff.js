// The page of a diff shows what the command prints, and links its two sides.

import assert from "node:assert/strict";
import { writeFileSync } from "node:fs";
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

const SIDES = ["Before", "After"];
const [kernel] = sqttJson("diff", ...captures, "--html", "diff.html").kernels;

/** @param {Tab} tab */
async function checkFigures(tab) {
  for (const { before, after } of [kernel.wave_time, kernel.loops[0].cycles_per_iteration]) {
    assertHas(await tab.summary(), `${grouped(before)} → ${grouped(after)} cycles`);
  }
  assert(kernel.classes.length > 0);
  for (const { class: key, before, after } of kernel.classes) {
    const cells = await tab.page.locator(`[data-class=${key}] td`).allTextContents();
    for (const [at, exact] of [before, after, after - before].entries())
      assertRounds(cells[at], exact);
  }
}

/**
 * The timelines share a scale, but each has its own length.
 * @param {Tab} tab
 */
async function checkLengths(tab) {
  for (const [side, capture] of captures.entries()) {
    const { elapsed_cycles } = sqttJson("summary", capture).dispatches[0].kernels[0].occupancy;
    const extent = tab.page.locator(".pane .extent").filter({ hasText: "cycles" }).nth(side);
    assertHas((await extent.textContent()) ?? "", `${grouped(elapsed_cycles)} cycles`);
  }
}

/**
 * Stops at the first pair that both sides have, and returns its addresses.
 * @param {Tab} tab
 */
async function checkPairs(tab) {
  for (const { before, after, change } of kernel.loops[0].instructions) {
    await tab.press("h");
    const cells = await tab.selected("Instructions");
    assertRounds(cells[0], change);
    const named = [before, after].map((side) => (side ? [hex(side.address), side.text] : ["", ""]));
    assert.deepEqual([cells.slice(3, 5), cells.slice(8, 10)], named);
    if (before && after) return named.map(([address]) => address);
  }
  assert.fail("no instruction is on both sides");
}

/** @type {(tab: Tab, addresses: string[]) => Promise<void>} */
async function checkTimelines(tab, addresses) {
  const spans = () => Promise.all(SIDES.map((side) => tab.span(side)));
  const [whole] = await spans();
  await tab.click(tab.in("After", "[aria-label='Zoom in']"));
  assert.deepEqual(await spans(), [whole / 2, whole / 2].map(Math.round));

  await tab.press("n");
  const statuses = () => Promise.all(SIDES.map((side) => tab.status(side)));
  const [shown, [before, after]] = [await statuses(), await spans()];
  for (const [side, status] of shown.entries()) assertHas(status, addresses[side]);
  assert(before === after && before < whole / 2, `${before} and ${after} of ${whole}`);
  await tab.reload(/pair=.*after_execution=.*after_view=/);
  assert.deepEqual(await statuses(), shown);

  await tab.in("After", ".tracks").focus();
  await tab.press("ArrowRight");
  const address = (await tab.selected("Instructions"))[8];
  assert.notEqual(address, addresses[1]);
  assertHas(await tab.status("After"), address);
}

/** @param {Tab} tab */
async function checkProgramOrder(tab) {
  await tab.page.getByLabel("Order").selectOption("Program order");
  await tab.in("Instructions", ".list").focus();
  await tab.press("Home");
  const cells = await tab.in("Instructions", "[role=option] > :nth-child(9)").allTextContents();
  const addresses = cells.filter(Boolean).map(Number);
  assert(addresses.length > 8);
  assert.deepEqual(
    addresses,
    addresses.toSorted((a, b) => a - b),
  );
}

writeFileSync("baseline.json", sqtt("summary", captures[0], "--json"));
sqtt("diff", "baseline.json", captures[1], "--html", "half.html");
sqtt("diff", "baseline.json", "baseline.json", "--html", "none.html");
await browse(async (open) => {
  const tab = await open("diff.html");
  await checkFigures(tab);
  await checkLengths(tab);
  await checkTimelines(tab, await checkPairs(tab));
  await checkProgramOrder(tab);
  await tab.press("[");
  assertHas(await tab.summary(), `on ${kernel.after.gpu}`);
  assertHas(await tab.summary(), `Traced ${kernel.after.waves} waves`);

  for (const [file, timelines] of Object.entries({ "half.html": 1, "none.html": 0 })) {
    const other = await open(file);
    await other.press("h", "n", "w", "e");
    assert.equal(await other.page.locator("canvas").count(), timelines);
    assert.equal((await other.selected("Instructions")).length, 10);
    if (timelines > 0) await checkFigures(other);
  }
});
