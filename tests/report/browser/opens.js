// Pages of odd captures open, take every key, and claim no more than they know.

import assert from "node:assert/strict";
import { cpSync, mkdirSync, readdirSync } from "node:fs";
import { assertHas, pageOf, sqttJson } from "./harness.js";

/** @import { Tab } from "./tab.js" */

/** @type {(tab: Tab, capture: string) => Promise<void>} */
export async function checkOpens(tab, capture) {
  await tab.open(pageOf("report", capture), "#dispatch=0");
  for (const { dispatch } of sqttJson("summary", capture).dispatches) {
    assertHas(await tab.summary(), `Dispatch ${dispatch} on`);
    await tab.page.focus(".tracks");
    await tab.press(
      "ArrowDown",
      "ArrowDown",
      "ArrowDown",
      "ArrowDown",
      "ArrowRight",
      ..."fhnprrrce]",
    );
  }
  const overflow = await tab.page.$eval("html", (page) => [
    page.scrollWidth - page.clientWidth,
    page.scrollHeight - page.clientHeight,
  ]);
  assert.deepEqual(overflow, [0, 0], "only the panes scroll");
}

/**
 * Steps through one wave with its code and without.
 * @type {(tab: Tab, capture: string) => Promise<void>}
 */
export async function checkWithoutCode(tab, capture) {
  mkdirSync("no-code");
  const traces = readdirSync(capture).filter((name) => name.endsWith(".att"));
  for (const name of traces) cpSync(`${capture}/${name}`, `no-code/${name}`);
  await checkOpens(tab, "no-code");

  const hashes = [];
  await tab.open(pageOf("report", capture));
  for (const mnemonic of ["s_wait_loadcnt", "s_wait_dscnt", "s_barrier_signal", "s_barrier_wait"]) {
    await tab.filter(mnemonic);
    await tab.press("h", "f");
    assertHas(await tab.status(), mnemonic);
    hashes.push((await tab.hash()).replace(/&(instruction|filter)=[^&]*/g, ""));
  }
  for (const hash of hashes) {
    await tab.open(pageOf("report", "no-code"), hash);
    const classes = (await tab.texts(".status .execution .class")).map((text) =>
      text.replace(/ [\d,]+$/, ""),
    );
    assert.deepEqual(
      classes.filter((name) => name !== "idle"),
      ["wait, barrier or nop"],
      hash,
    );
  }
}
