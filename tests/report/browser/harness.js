// Runs sqtt, and opens what it wrote in one browser that has no network. `FIREFOX` or `CHROMIUM`
// names the browser's program, and `SQTT` ours. Scripts run in an empty folder.

import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { join } from "node:path";
import { after, test } from "node:test";
import { launchTab } from "./tab.js";

/** @import { Tab } from "./tab.js" */

/** @param {string} name A capture in the folder that the command line names. */
export const capture = (name) => join(process.argv[2], name);

/** @type {Map<string, string>} */
const printed = new Map();

/**
 * Runs each command once.
 * @param {string[]} args
 */
export function sqtt(...args) {
  const run = () =>
    execFileSync(process.env.SQTT ?? "sqtt", args, {
      encoding: "utf8",
      stdio: "pipe",
      maxBuffer: Infinity,
    });
  const text = printed.get(`${args}`) ?? run();
  printed.set(`${args}`, text);
  return text;
}

/** @param {string[]} args */
export function sqttJson(...args) {
  return JSON.parse(sqtt(...args, "--json"));
}

/** @type {string[]} */
const pages = [];

/**
 * The file that `sqtt report` or `sqtt diff` writes.
 * @param {string[]} args
 */
export function pageOf(...args) {
  if (!pages.includes(`${args}`)) pages.push(`${args}`);
  const file = `page-${pages.indexOf(`${args}`)}.html`;
  sqtt(...args, args[0] === "diff" ? "--html" : "-o", file);
  return file;
}

/** @param {number} value */
export const grouped = (value) => Math.round(value).toLocaleString("en-US");
/** @param {string | undefined} text */
export const figure = (text) => Number(text?.replace(/[,%]/g, "").replace("<0.1", "0"));
/** @param {number} address */
export const hex = (address) => `0x${address.toString(16)}`;
/** @param {string} text */
const squeezed = (text) => text.replace(/[\s`]+/g, "");

/** @type {(text: string, part: string) => void} */
export function assertHas(text, part) {
  assert(squeezed(text).includes(squeezed(part)), `"${part}" is not in "${text}"`);
}

/**
 * Checks a figure that was rounded to as many decimals as it shows.
 * @type {(shown: string, exact: number) => void}
 */
export function assertRounds(shown, exact) {
  const most = /[.%]/.test(shown) ? 0.05 : 0.5;
  assert(Math.abs(figure(shown) - exact) <= most + 1e-9, `${shown} is not ${exact}`);
}

/** @type {Promise<Tab> | undefined} */
let launched;
after(async () => (await launched)?.page.browser().close());

/**
 * A test. It also fails if a page had an error, or asked for anything but itself.
 * @type {(name: string, steps: (tab: Tab) => Promise<void>) => void}
 */
export function scenario(name, steps) {
  test(name, { timeout: 900_000 }, async () => {
    launched ??= launchTab();
    const tab = await launched;
    tab.complaints.length = 0;
    try {
      await steps(tab);
    } finally {
      assert.deepEqual(tab.complaints, []);
    }
  });
}
