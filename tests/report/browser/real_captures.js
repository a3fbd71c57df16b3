// The suite of real captures: `CHROMIUM=... node real_captures.js CAPTURES`

import assert from "node:assert/strict";
import { checkAlignmentAtStart, checkBaselines, checkDiff, checkSideWithoutCode } from "./diff.js";
import { checkExplanation, checkTracks } from "./explanation.js";
import { assertHas, capture, figure, hex, pageOf, scenario, sqttJson } from "./harness.js";
import { checkNumbers } from "./numbers.js";
import { checkOpens } from "./opens.js";
import { inPane, isFirefox, SMALL } from "./tab.js";
import { checkViews } from "./views.js";

const versions = ["gfx950-triton-before", "gfx950-triton-after"].map(capture);
const [before] = versions;

scenario("two clicks lead to the wait, its loads, its line and the gain", async (tab) => {
  await tab.open(pageOf("report", before), "", SMALL);
  assertHas(await tab.inSight(".finding .head"), "A wait is stricter than its users need");
  await tab.click(".finding .head", { text: "A wait is stricter" });
  assert.match(
    await tab.inSight(".finding [aria-expanded=true]"),
    /predicted gain \d+% \(\d+% to \d+%\)/,
  );
  assertHas(
    await tab.inSight(inPane("Instructions", "[aria-selected=true]")),
    "0x2230 s_waitcnt vmcnt(0)",
  );
  assertHas(await tab.inSight(inPane("Source", "[aria-selected=true]")), "89");
  assertHas(await tab.inSight(".instruction .line"), "gemm_afp4wfp4.py:89");
  /** @type {{address: number, blocks_on: {address: number}[]}[]} */
  const waits = sqttJson("waits", before).dispatches[0].waits;
  const loads = waits
    .find(({ address }) => address === 0x2230)
    ?.blocks_on.map(({ address }) => hex(address));
  assert.deepEqual(
    (await tab.inSight(".instruction .links button")).split("\n").sort(),
    loads?.toSorted(),
  );

  const [, cycles, run] =
    (await tab.status()).match(/^0x2230.*?([\d,]+) cycles from.*run (\d+) of/s) ?? [];
  const [span, each] = [await tab.span(), figure((await tab.selected())[2])];
  const { median } = sqttJson("loops", before).loops[0].iteration;
  assert(
    +run > 1 && 0.9 * each <= figure(cycles) && figure(cycles) < 1.5 * each,
    `run ${run} takes ${cycles}`,
  );
  assert(median < span && span < 2 * median, `${span} cycles are not an iteration of ${median}`);

  await tab.click(".instruction .links button");
  assert.match(await tab.instruction(), /buffer_load.*Awaited by.*0x2230.*Latency/s);
  assert.match(await tab.inSight(".finding [aria-expanded=true]"), /predicted gain/);
});

scenario("a Triton GEMM shows the numbers of the commands", async (tab) => {
  await checkNumbers(tab, before);
  await checkExplanation(tab, before);
  await checkTracks(tab, before);
});

scenario("a sampled critical path is called a sample", async (tab) => {
  const gemm = capture("gfx950-triton-gemm");
  const [{ waves, sampled_waves }] = sqttJson("explain", gemm).dispatches[0].kernels;
  const [{ workgroups, waves_per_workgroup }] = sqttJson("critical", gemm).dispatches[0].kernels;
  assert(sampled_waves < waves);
  await tab.open(pageOf("report", gemm), "#path=1");
  assertHas(await tab.summary(), `a sample of ${sampled_waves} of the ${waves} traced waves`);
  assertHas(
    await tab.shown(inPane("Timeline", ".notice")),
    `a sample: ${sampled_waves / waves_per_workgroup} of ${workgroups} traced`,
  );
});

scenario("a typical execution shows a cost that only some waves pay", async (tab) => {
  await tab.open(pageOf("report", capture("gfx950-pytorch")));
  await tab.press("h", "f");
  const cycles = figure((await tab.status()).match(/([\d,]+) cycles from/)?.[1]);
  const each = figure((await tab.selected())[2]);
  assert(cycles >= 0.9 * each, `${cycles} cycles stand for a mean of ${each}`);
});

scenario("a loop whose header leaves no record has a typical iteration", async (tab) => {
  const gemm = capture("gfx1100-gemm");
  const [{ header, addresses, iteration }] = sqttJson("loops", gemm).loops;
  assert(header < addresses[0]);
  await tab.open(pageOf("report", gemm));
  for (const text of ["Show a typical iteration", "[too-little-in-flight]"]) {
    await tab.click("aside button", { text });
    const [, run, runs] = (await tab.status()).match(/run (\d+) of (\d+)/) ?? [];
    assert(1 < +run && +run < +runs, `run ${run} of ${runs} is not steady`);
    assert((await tab.span()) > iteration.median);
  }
  await tab.click("aside button", { text: hex(header) });
  assertHas(await tab.instruction(), "leaves no record");
});

// These differ in their data, which one browser is enough for.
const unusual = ["gfx950-counters", "gfx1100-empty", "gfx1200-gemm", "gfx9-v2-attention"];
for (const name of unusual.slice(0, isFirefox ? 1 : undefined)) {
  scenario(`${name} opens`, (tab) => checkOpens(tab, capture(name)));
}

scenario("a diff shows both sides", (tab) => checkDiff(tab, versions));
scenario("the timelines align at their start", (tab) => checkAlignmentAtStart(tab, versions));
scenario("a diff against a baseline has the same pairs", (tab) => checkBaselines(tab, versions));
scenario("a side without code has lost no instruction", (tab) =>
  checkSideWithoutCode(tab, capture("gfx1201-matmul")),
);

scenario("a removed wait keeps its place, in the list and in time", async (tab) => {
  await tab.open(pageOf("diff", ...versions), "#order=1", SMALL);
  assert.equal(await tab.inSight(".verdict"), "Faster: 14.7% less elapsed time");
  assert.match(await tab.inSight(".finding .head"), /strict-wait.*Gone.*memory-saturated.*New/s);
  await tab.click(".finding .head", { text: "strict-wait" });
  const earlier = await tab.texts(inPane("Instructions", "[role=option] > :nth-child(4)"));
  const at = earlier.indexOf("0x2230");
  const [previous, next] = [
    earlier.slice(0, at).findLast(Boolean),
    earlier.slice(at + 1).find(Boolean),
  ];
  assert(
    0x2214 <= Number(previous) && Number(previous) < 0x2230 && 0x2230 < Number(next),
    `${earlier}`,
  );

  const later = await tab.texts(inPane("Instructions", "[role=option] > :nth-child(9)"));
  assert(
    Number(later.slice(0, at).findLast(Boolean)) >= 0x2210,
    `it precedes the barrier: ${later}`,
  );

  // The wait followed a barrier closely, so the later version is aligned just after that barrier.
  assertHas(await tab.status("Before"), "0x2230 s_waitcnt");
  const gap = figure((await tab.hash()).match(/aligned=\d+,(\d+)/)?.[1]);
  await tab.page.focus(inPane("Before", ".tracks"));
  while (!(await tab.status("Before")).includes("s_barrier")) await tab.press("ArrowLeft");
  await tab.press("n", "N");
  const barrier = (await tab.status("After")).match(/s_barrier\s+([\d,]+) cycles from ([\d,]+)/);
  const late = gap - figure(barrier?.[1]) - figure(barrier?.[2]);
  assert(0 <= late && late < 50, `aligned ${late} cycles after the barrier`);
});

scenario("every view is whole and accessible", (tab) => checkViews(tab, versions, []));
