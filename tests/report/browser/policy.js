// The security policy of a page stops scripts and styles that lack its nonce.

import assert from "node:assert/strict";
import { readFileSync, writeFileSync } from "node:fs";
import { pageOf } from "./harness.js";

/** @import { Tab } from "./tab.js" */

const ADDED = `
  <script>document.documentElement.lang = "inline"</script>
  <script src="data:text/javascript,document.documentElement.lang = 'url'"></script>
  <img src="data:," onerror="document.documentElement.lang = 'handler'">
  <style>html { opacity: 0.5 }</style>`;

/** @type {(tab: Tab, captures: string[]) => Promise<void>} */
export async function checkPolicy(tab, captures) {
  const [page, otherPage] = captures.map((capture) =>
    readFileSync(pageOf("report", capture), "utf8"),
  );
  const nonce = (/** @type {string} */ text) => text.match(/nonce="(\w+)"/)?.[1];
  assert.notEqual(nonce(page), nonce(otherPage));

  writeFileSync("edited.html", page.replace("<body>", `<body>${ADDED}`));
  await tab.open("edited.html");
  const state = await tab.page.$eval("html", (root) => [root.lang, getComputedStyle(root).opacity]);
  assert.deepEqual(state, ["en", "1"]);
  tab.complaints = tab.complaints.filter((text) => !/Content.Security.Policy/.test(text));
}
