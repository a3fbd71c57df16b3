// The security policy of a page stops scripts and styles that lack its nonce.

import assert from "node:assert/strict";
import { writeFileSync } from "node:fs";
import { pathToFileURL } from "node:url";
import { chromium } from "playwright-core";
import { captures, sqtt } from "./harness.js";

const [page, otherPage] = captures.map((capture) => sqtt("report", capture, "-o", "-"));
const nonce = (/** @type {string} */ text) => text.match(/nonce="(\w+)"/)?.[1];
assert.notEqual(nonce(page), nonce(otherPage));

const added = `
  <script>document.documentElement.lang = "inline"</script>
  <script src="data:text/javascript,document.documentElement.lang = 'url'"></script>
  <img src="data:," onerror="document.documentElement.lang = 'handler'">
  <style>html { opacity: 0.5 }</style>`;
writeFileSync("edited.html", page.replace("<body>", `<body>${added}`));

const browser = await chromium.launch({ executablePath: process.env.CHROMIUM });
try {
  const tab = await browser.newPage({ offline: true });
  await tab.goto(pathToFileURL("edited.html").href);
  await tab.locator(".pane").first().waitFor({ timeout: 600_000 });
  const state = await tab
    .locator("html")
    .evaluate((root) => [root.getAttribute("lang"), getComputedStyle(root).opacity]);
  assert.deepEqual(state, ["en", "1"]);
} finally {
  await browser.close();
}
