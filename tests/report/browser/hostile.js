// Names and source text stay text, whatever markup they hold.

import assert from "node:assert/strict";
import { mkdirSync, readdirSync, readFileSync, writeFileSync } from "node:fs";
import { assertHas, pageOf } from "./harness.js";

/** @import { Tab } from "./tab.js" */

const FOLDER = "<marquee>";

/** @type {(tab: Tab, capture: string) => Promise<void>} */
export async function checkHostile(tab, capture) {
  mkdirSync(FOLDER);
  for (const name of readdirSync(capture)) {
    // The kernel, its source file and a marker, each with a name of the same length.
    const bytes = readFileSync(`${capture}/${name}`, "latin1");
    const hostile = bytes.replaceAll("gemm", "<hr>").replaceAll("stage tiles", "<img src=x>");
    writeFileSync(`${FOLDER}/${name}`, hostile, "latin1");
  }
  writeFileSync("<hr>.c", '</script><img src=x onerror="throw 1"><!--\n'.repeat(100));
  const file = pageOf("diff", FOLDER, FOLDER, "--source-map", `./fixtures=${process.cwd()}`);
  assert.doesNotMatch(readFileSync(file, "utf8"), /<hr>|<img|<marquee/);

  await tab.open(file, `#filter=${encodeURIComponent("<img src=x>")}`);
  const assertNoMarkup = async () => assert.deepEqual(await tab.texts("hr, img, marquee"), []);
  assertHas(await tab.page.title(), FOLDER);
  assertHas(await tab.shown("h1"), FOLDER);
  assertHas(`${await tab.texts("header option")}`, "<hr>");
  assertHas(await tab.summary(), "<hr> on gfx942");
  await assertNoMarkup();

  await tab.press("]", "h", "n");
  assertHas(await tab.summary(), "<img src=x>");
  assertHas(await tab.status(), "in <img src=x>");
  assertHas(await tab.instruction(), "<hr>.c:47");
  assertHas(`${await tab.selected("Source")}`, '</script><img src=x onerror="throw 1"><!--');
  await assertNoMarkup();
}
