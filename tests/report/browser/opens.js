// Every entry of every capture's page opens, and takes every key.

import assert from "node:assert/strict";
import { browse, captures, sqtt, sqttJson } from "./harness.js";

await browse(async (open) => {
  for (const capture of captures) {
    sqtt("report", capture);
    const { dispatches } = sqttJson("summary", capture);
    const tab = await open("report.html", "#dispatch=0");
    for (const { dispatch } of dispatches) {
      assert((await tab.summary()).startsWith(`Dispatch ${dispatch} on`), capture);
      await tab.in("Timeline", ".tracks").focus();
      await tab.press("ArrowDown", "ArrowRight", ..."fhnce]");
    }
    const overflow = await tab.page.evaluate(() => {
      const page = document.documentElement;
      return [page.scrollWidth - page.clientWidth, page.scrollHeight - page.clientHeight];
    });
    assert.deepEqual(overflow, [0, 0], "only the panes scroll");
    await tab.page.close();
  }
});
