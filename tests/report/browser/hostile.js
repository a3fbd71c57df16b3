// Names and source text stay text. The test has put markup into each.

import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { assertHas, browse, captures, sqtt } from "./harness.js";

const [capture, sources] = captures;
sqtt("diff", capture, capture, "--html", "diff.html", "--source-map", sources);
assert.doesNotMatch(readFileSync("diff.html", "utf8"), /<hr>|<img|<marquee/);

await browse(async (open) => {
  const tab = await open("diff.html");
  const assertNoMarkup = async () =>
    assert.equal(await tab.page.locator("hr, img, marquee").count(), 0);
  await tab.press("h");
  assertHas(await tab.page.title(), "<marquee>");
  assertHas(await tab.page.locator("h1").innerText(), "<marquee>");
  assertHas(await tab.page.getByLabel("Dispatch").innerText(), "<hr>");
  assertHas(await tab.summary(), "<hr> on gfx942");
  await assertNoMarkup();

  await tab.press("]", "h", "n");
  assertHas(await tab.summary(), "<img src=x>");
  assertHas(await tab.status("Timeline"), "in <img src=x>");
  assertHas(`${await tab.selected("Instructions")}`, "<hr>.c:47");
  assertHas(`${await tab.selected("Source")}`, '</script><img src=x onerror="throw 1"><!--');
  await assertNoMarkup();
});
