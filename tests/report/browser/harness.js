// Runs sqtt, and opens what it wrote in a browser that has no network.

import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { pathToFileURL } from "node:url";
import { chromium } from "playwright-core";

/** @import { Locator, Page } from "playwright-core" */

/** The captures that the test names. Scripts run in an empty folder. */
export const captures = process.argv.slice(2);

/** @param {string[]} args */
export function sqtt(...args) {
  const program = process.env.SQTT ?? "sqtt";
  return execFileSync(program, args, { encoding: "utf8", stdio: "pipe", maxBuffer: Infinity });
}

/** @param {string[]} args */
export function sqttJson(...args) {
  return JSON.parse(sqtt(...args, "--json"));
}

/** @param {number} value */
export const grouped = (value) => Math.round(value).toLocaleString("en-US");
/** @param {number} address */
export const hex = (address) => `0x${address.toString(16)}`;
/** @param {string} text */
export const squeezed = (text) => text.replace(/\s+/g, "");

/**
 * @param {string} text
 * @param {string} part
 */
export function assertHas(text, part) {
  assert(squeezed(text).includes(squeezed(part)), `"${part}" is not in "${text}"`);
}

/**
 * Checks a figure that was rounded to as many decimals as it shows.
 * @param {string} shown
 * @param {number} exact
 */
export function assertRounds(shown, exact) {
  const figure = Number(shown.replace(/[,%]/g, "").replace("<0.1", "0"));
  const most = /[.%]/.test(shown) ? 0.05 : 0.5;
  assert(Math.abs(figure - exact) <= most + 1e-9, `${shown} is not ${exact}`);
}

/** One open page. */
export class Tab {
  /** @param {Page} page */
  constructor(page) {
    this.page = page;
  }

  /** Waits until nothing is left to unpack or to draw. */
  async settle() {
    await this.page.evaluate(async () => {
      for (let calm = 0; calm < 3; ) {
        await new Promise(requestAnimationFrame);
        const isBusy =
          !document.querySelector(".pane") || document.querySelector("[aria-busy=true]");
        calm = isBusy ? 0 : calm + 1;
      }
    });
  }

  /** @param {string[]} keys */
  async press(...keys) {
    for (const key of keys) {
      await this.page.keyboard.press(key);
      await this.settle();
    }
  }

  /**
   * @param {Locator} target
   * @param {{x: number, y: number}} [position]
   */
  async click(target, position) {
    await target.click({ position });
    await this.settle();
  }

  /**
   * @param {string} pane Its title.
   * @param {string} selector
   */
  in(pane, selector) {
    return this.page.getByRole("region", { name: pane, exact: true }).locator(selector);
  }

  /** @param {string} pane */
  status(pane) {
    return this.in(pane, ".status").innerText();
  }

  /**
   * The cells of a list's selected row.
   * @param {string} pane
   */
  selected(pane) {
    return this.in(pane, "[aria-selected=true] > *").allTextContents();
  }

  summary() {
    return this.page.locator("aside").evaluate((node) => node.textContent);
  }

  /** The cycles in sight on a timeline. */
  async span(pane = "Timeline") {
    return Number.parseInt((await this.in(pane, ".extent").innerText()).replace(/,/g, ""), 10);
  }

  /**
   * The pixels of a timeline that have the colour of a variable of the style sheet.
   * @param {string} name
   */
  pixels(name, pane = "Timeline") {
    return this.in(pane, "canvas").evaluate((/** @type {HTMLCanvasElement} */ canvas, name) => {
      const probe = canvas.appendChild(document.createElement("i"));
      probe.style.color = `var(--${name})`;
      const colour = getComputedStyle(probe).color.match(/\d+/g)?.map(Number) ?? [];
      const { width, height } = canvas;
      const data = canvas.getContext("2d")?.getImageData(0, 0, width, height).data ?? [];
      const found = [];
      for (let at = 0; at < width * height; at++) {
        if ([...colour, 255].every((value, channel) => data[4 * at + channel] === value)) {
          found.push({ x: at % width, y: Math.floor(at / width) });
        }
      }
      return found;
    }, name);
  }

  /**
   * Loads the page anew, once its address matches `pattern`.
   * @param {RegExp} pattern
   */
  async reload(pattern) {
    await this.page.waitForURL(pattern);
    // The address follows the selection after a moment, and a timer set later fires later.
    await this.page.evaluate(() => new Promise((resolve) => setTimeout(resolve, 200)));
    await this.page.reload();
    await this.settle();
  }
}

/** @typedef {(file: string, hash?: string, before?: () => void) => Promise<Tab>} Open */

/**
 * Runs `scenario`, and fails if a page had an error or asked for anything but itself.
 * @param {(open: Open) => Promise<void>} scenario
 */
export async function browse(scenario) {
  const browser = await chromium.launch({
    executablePath: process.env.CHROMIUM,
    args: ["--host-resolver-rules=MAP * ~NOTFOUND"],
  });
  /** @type {(complaint: string) => void} */
  let fail = () => {};
  const failure = new Promise((_, reject) => {
    fail = (complaint) => reject(new Error(complaint));
  });
  /** @type {Open} */
  const open = async (file, hash = "", before) => {
    const url = pathToFileURL(file).href;
    const page = await browser.newPage({ viewport: { width: 1600, height: 1000 }, offline: true });
    page.on("pageerror", (error) => fail(`${file}${hash}: ${error.stack}`));
    page.on("console", (message) => {
      if (message.type() === "error") fail(`${file}${hash}: ${message.text()}`);
    });
    page.on("request", (request) => {
      if (request.url().split("#")[0] !== url) fail(`${file} asked for ${request.url()}`);
    });
    if (before) await page.addInitScript(before);
    await page.goto(url + hash);
    const tab = new Tab(page);
    await tab.settle();
    return tab;
  };
  const watchdog = setTimeout(() => fail("the page never settled"), 600_000);
  try {
    await Promise.race([scenario(open), failure]);
  } finally {
    clearTimeout(watchdog);
    await browser.close();
  }
}
