// A page that lacks single instructions says so, and its figures still cover every wave.

import assert from "node:assert/strict";
import { assertHas, pageOf } from "./harness.js";
import { inPane } from "./tab.js";

/** @import { Tab } from "./tab.js" */

/** @type {(tab: Tab, capture: string) => Promise<void>} */
export async function checkTotals(tab, capture) {
  const cases = [
    { flags: [], notice: /^$/, status: "Wave on SE 0" },
    { flags: ["--detail", "1"], notice: /for 12 of 24 waves, on SE 1\./, status: "Wave on SE 1" },
    { flags: ["--max-size", "0"], notice: /for 0 of 24 waves\./, status: "holds no execution" },
  ];
  const figures = [];
  for (const { flags, notice, status } of cases) {
    await tab.open(pageOf("report", capture, ...flags));
    assert.match(await tab.shown(inPane("Timeline", ".notice")), notice);
    await tab.press("h", "n");
    assertHas(await tab.status(), status);
    await tab.click("aside button", { text: "Show the slowest wave" });
    const wave = (await tab.status()).replace(/, workgroup \d+|in .*/g, "").trim();
    figures.push([await tab.summary(), await tab.instruction(), wave]);
    assert.deepEqual(figures.at(-1), figures[0]);
  }
  await tab.press("p", "r");
  assert.match(
    await tab.shown(inPane("Timeline", ".notice")),
    /paths did not fit.*workgroups of 2 engines did not fit/,
  );
  await tab.press("r");
  assertHas(await tab.shown(inPane("Timeline", ".notice")), "The CUs did not fit");
}
