// Zooming, selecting across the views, and the address bar.

import assert from "node:assert/strict";
import { assertHas, browse, captures, grouped, sqtt, sqttJson } from "./harness.js";

/** @import { Tab } from "./harness.js" */

const [capture, sources] = captures;

/** @param {Tab} tab */
async function zoom(tab) {
  const [whole, canvas] = [await tab.span(), tab.in("Timeline", "canvas")];
  const overview = await canvas.screenshot();
  await tab.press("w", "w");
  assert.equal(await tab.span(), Math.round(whole / 4));
  const zoomed = await canvas.screenshot();
  assert(!zoomed.equals(overview));
  await tab.press("d");
  assert(!zoomed.equals(await canvas.screenshot()));

  await canvas.hover({ position: { x: 600, y: 10 } });
  await tab.page.mouse.wheel(0, -5000);
  await tab
    .in("Timeline", ".extent")
    .getByText(/^16 cycles/)
    .waitFor();
  await tab.press("0");
  assert(overview.equals(await canvas.screenshot()));

  const [from, to] = [400, 600].map((x) => ({ x, y: 10 }));
  await canvas.dragTo(canvas, { sourcePosition: from, targetPosition: to });
  await tab.settle();
  const span = await tab.span();
  assert(whole / 7 < span && span < whole / 4, `${span} of ${whole}`);
}

/** @param {Tab} tab */
async function isolateClass(tab) {
  for (const track of ["barrier", "wait_vmem", "issue_matrix", "series", "scope-0", "scope-1"]) {
    assert((await tab.pixels(track)).length > 50, `${track} is not drawn`);
  }
  await tab.click(tab.in("Timeline", ".legend").getByText("barrier"));
  assert.equal((await tab.pixels("wait_vmem")).length, 0);
  assert((await tab.pixels("barrier")).length > 50);
  await tab.press("Escape", "0");
}

/** @param {Tab} tab */
async function selectAcrossViews(tab) {
  const waits = await tab.pixels("wait_vmem");
  const topRow = waits.filter(({ y }) => y === waits[0].y + 1);
  const inside = topRow.find(({ x }, at) => topRow[at + 8]?.x === x + 8);
  assert(inside);
  await tab.click(tab.in("Timeline", "canvas"), { x: inside.x + 4, y: inside.y });
  assert.match(await tab.status("Timeline"), /s_waitcnt vmcnt\(0\).*2 operations.*in stage tiles/s);
  assert.equal((await tab.selected("Instructions"))[6], "s_waitcnt vmcnt(0)");
  assertHas(`${await tab.selected("Source")}`, "tile[thread] = fragment;");

  await tab.press("Escape");
  assert.deepEqual([await tab.selected("Instructions"), await tab.selected("Source")], [[], []]);
  const unmarked = (await tab.pixels("ink")).length;
  await tab.click(tab.in("Source", "[role=option]").filter({ hasText: "s_barrier()" }));
  assert.equal((await tab.selected("Instructions"))[6], "s_barrier");
  assert((await tab.pixels("ink")).length > unmarked + 100, "its executions are underlined");

  await tab.in("Instructions", ".list").focus();
  await tab.press("ArrowDown", "Enter");
  const [, , , , address, , text] = await tab.selected("Instructions");
  assert.notEqual(text, "s_barrier");
  const first = await tab.status("Timeline");
  assertHas(first, `${address} ${text}`);
  await tab.press("n");
  assert.notEqual(await tab.status("Timeline"), first);
  await tab.press("N");
  assert.equal(await tab.status("Timeline"), first);
}

/** @param {Tab} tab */
async function keepInAddress(tab) {
  const state = () =>
    Promise.all([
      tab.span(),
      tab.status("Timeline"),
      ...["Instructions", "Source"].map((p) => tab.selected(p)),
    ]);
  const [span, ...before] = await state();
  await tab.reload(/instruction=\d+&wave=\d+,\d+&execution=\d+&view=\d+,\d+/);
  const [restored, ...after] = await state();
  assert.deepEqual(after, before);
  assert(Math.abs(restored - span) <= 1, `${restored} is not ${span}`);
}

/** @param {Tab} tab */
async function pickDispatches(tab) {
  const { dispatches } = sqttJson("summary", capture);
  const shows = async (/** @type {number} */ at) => {
    assertHas(await tab.summary(), `Dispatch ${dispatches[at].dispatch} on`);
    assertHas(await tab.summary(), `explain CAPTURE --dispatch ${dispatches[at].dispatch}`);
    assertHas(await tab.summary(), `${grouped(dispatches[at].instructions)} instructions`);
  };
  assert(dispatches[1].wave_cycles > dispatches[0].wave_cycles);
  await shows(1);
  await tab.page.getByLabel("Dispatch").selectOption({ index: 0 });
  await tab.reload(/#dispatch=0$/);
  await shows(0);
  await tab.press("]");
  await shows(1);
}

sqtt("report", capture, "--source-map", sources);
await browse(async (open) => {
  const tab = await open("report.html");
  for (const step of [zoom, isolateClass, selectAcrossViews, keepInAddress, pickDispatches]) {
    await step(tab);
  }
  const nonsense =
    "#dispatch=9&instruction=99999&line=7,7&wave=0,999&execution=1e9&view=9,2&class=99";
  for (const hash of [nonsense, "#wave=0,0&execution=99999&view=x", "#%"]) {
    const edited = await open("report.html", hash);
    await edited.press("f", "n", "h", "n");
    assert.match(await edited.status("Timeline"), /^0x/);
  }
});
