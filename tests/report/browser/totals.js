// A page that lacks single instructions says so, and its figures still cover every wave.

import assert from "node:assert/strict";
import { assertHas, browse, captures, sqtt } from "./harness.js";

sqtt("report", captures[0], "-o", "all.html");
sqtt("report", captures[0], "-o", "one.html", "--detail", "1");
sqtt("report", captures[0], "-o", "none.html", "--max-size", "0");

await browse(async (open) => {
  const [all, one, none] = [
    await open("all.html"),
    await open("one.html"),
    await open("none.html"),
  ];
  assert.equal(await all.in("Timeline", ".notice").count(), 0);
  assertHas(await one.in("Timeline", ".notice").innerText(), "for 12 of 24 waves, on SE 1.");
  assertHas(await none.in("Timeline", ".notice").innerText(), "for 0 of 24 waves.");
  for (const tab of [all, one, none]) await tab.press("h", "n");
  assertHas(await all.status("Timeline"), "Wave on SE 0");
  assertHas(await one.status("Timeline"), "Wave on SE 1");

  for (const tab of [all, one, none]) {
    await tab.click(tab.page.getByRole("button", { name: "Show the slowest wave" }));
  }
  for (const tab of [one, none]) {
    assert.equal(await tab.summary(), await all.summary());
    assert.equal(await tab.status("Instructions"), await all.status("Instructions"));
    const [wave, whole] = [tab, all].map((t) => t.in("Timeline", ".status .wave").innerText());
    assertHas(await whole, await wave);
  }
});
