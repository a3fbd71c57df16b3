// A browser's one tab, as a user sees and works it.

import assert from "node:assert/strict";
import { fileURLToPath, pathToFileURL } from "node:url";
import puppeteer from "puppeteer-core";

/** @import { KeyInput, Page } from "puppeteer-core" */

export const LARGE = { width: 1600, height: 1000 };
export const SMALL = { width: 1100, height: 700 };
export const isFirefox = Boolean(process.env.FIREFOX);
/** For a machine that is busy with other tests. */
const PATIENCE_MS = 240_000;

/** @type {(title: string, selector?: string) => string} */
export const inPane = (title, selector = "") => `section[aria-label="${title}"] ${selector}`;

export async function launchTab() {
  const browser = await puppeteer.launch({
    browser: isFirefox ? "firefox" : "chrome",
    executablePath: process.env.FIREFOX || process.env.CHROMIUM,
    // Chromium's sandbox refuses to run as root, as CI does.
    args: isFirefox ? [] : ["--no-sandbox", "--host-resolver-rules=MAP * ~NOTFOUND"],
    // A scroll bar takes room, as it does for most users.
    ignoreDefaultArgs: ["--hide-scrollbars"],
    extraPrefsFirefox: { "network.dns.disabled": true },
    timeout: PATIENCE_MS,
    protocolTimeout: PATIENCE_MS,
  });
  return new Tab(await browser.newPage());
}

export class Tab {
  /** @type {string[]} The pages' errors, and their requests for anything but themselves. */
  complaints = [];
  #url = "";

  /** @param {Page} page */
  constructor(page) {
    this.page = page;
    page.setDefaultTimeout(PATIENCE_MS);
    page.on("pageerror", (error) =>
      this.complaints.push(error instanceof Error ? `${error.stack}` : `${error}`),
    );
    page.on("console", (message) => {
      if (message.type() === "error") this.complaints.push(message.text());
    });
    page.on("request", (request) => {
      const [url] = request.url().split("#");
      if (url !== this.#url && !/^(data|about):/.test(url))
        this.complaints.push(`asked for ${url}`);
    });
  }

  /** @param {string} file */
  async open(file, hash = "", size = LARGE) {
    await this.page.goto("about:blank");
    if (this.page.viewport()?.width !== size.width) await this.page.setViewport(size);
    this.#url = pathToFileURL(file).href;
    await this.page.goto(this.#url + hash);
    await this.settle();
  }

  /** Waits until nothing is left to unpack or to draw. */
  async settle() {
    const hasSettled = await this.page.evaluate(async (patience) => {
      const end = performance.now() + patience;
      for (let calm = 0; calm < 2; ) {
        await new Promise(requestAnimationFrame);
        const isBusy =
          !document.querySelector(".pane") || document.querySelector("[aria-busy=true]");
        calm = isBusy ? 0 : calm + 1;
        if (performance.now() > end) return false;
      }
      return true;
    }, PATIENCE_MS / 4);
    assert(hasSettled, "the page never settled");
  }

  /** The part after `#`. It follows the selection after a moment, and a later timer fires later. */
  hash() {
    return this.page.evaluate(async () => {
      await new Promise((resolve) => setTimeout(resolve, 200));
      return location.hash;
    });
  }

  /** Opens the address anew, as whoever gets the link does. */
  async reopen(size = LARGE) {
    await this.open(fileURLToPath(this.#url), await this.hash(), size);
  }

  /** @param {number} steps Through the history, where -1 is Back. */
  async go(steps) {
    await this.hash();
    await this.page.evaluate(async (steps) => {
      const arrived = new Promise((resolve) => addEventListener("popstate", resolve));
      history.go(steps);
      await arrived;
    }, steps);
    await this.settle();
  }

  /** @param {string[]} keys */
  async press(...keys) {
    for (const key of keys) {
      await this.page.keyboard.press(/** @type {KeyInput} */ (key));
      await this.settle();
    }
  }

  /**
   * Clicks the first element that fits `selector` and has `text` in it.
   * @param {string} selector
   * @param {{text?: string, offset?: {x: number, y: number}}} where
   */
  async click(selector, { text = "", offset } = {}) {
    const point = await this.page.$$eval(
      selector,
      (all, text, offset) => {
        const found = all.find((node) => node.checkVisibility() && node.textContent.includes(text));
        found?.scrollIntoView({ block: "nearest" });
        const box = found?.getBoundingClientRect();
        return (
          box && {
            x: box.x + (offset?.x ?? Math.min(box.width / 2, 200)),
            y: box.y + (offset?.y ?? box.height / 2),
          }
        );
      },
      text,
      offset,
    );
    assert(point, `no ${selector} has "${text}"`);
    await this.page.mouse.click(point.x, point.y);
    await this.settle();
  }

  /** @type {(label: string, option: string) => Promise<void>} */
  async pick(label, option) {
    await this.page.select(`select[aria-label="${label}"]`, option);
    await this.settle();
  }

  /** @param {string} text Typed into the emptied filter. */
  async filter(text) {
    await this.page.$eval("input[type=search]", (input) => input.select());
    await this.page.focus("input[type=search]");
    await this.page.keyboard.press("Backspace");
    await this.page.keyboard.type(text);
    await this.press("Enter");
  }

  /** @param {string} selector */
  texts(selector) {
    return this.page.$$eval(selector, (all) => all.map((node) => node.textContent));
  }

  /**
   * The text of the elements that are not hidden.
   * @param {string} selector
   */
  shown(selector) {
    return this.page.$$eval(selector, (all) =>
      all
        .map((node) =>
          // biome-ignore lint/performance/useDomNodeTextContent: hidden text must not count.
          node instanceof HTMLElement && node.checkVisibility() ? node.innerText : "",
        )
        .join("\n")
        .trim(),
    );
  }

  /**
   * The text of the elements that a user can see without scrolling.
   * @param {string} selector
   */
  inSight(selector) {
    return this.page.$$eval(selector, (all) => {
      const seen = all.filter((node) => {
        const { x, y, width, height } = node.getBoundingClientRect();
        const at = (/** @type {number} */ down) =>
          document.elementFromPoint(x + Math.min(width / 2, 20), y + down);
        return height > 0 && [3, height - 3].every((down) => node.contains(at(down)));
      });
      return seen.map((node) => node.textContent).join("\n");
    });
  }

  status(pane = "Timeline") {
    return this.shown(inPane(pane, ".status"));
  }

  /** What is said of the selected instruction. */
  instruction() {
    return this.shown(".instruction");
  }

  /** The cells of a list's selected row. */
  selected(pane = "Instructions") {
    return this.texts(inPane(pane, "[aria-selected=true] > *"));
  }

  async summary() {
    return (await this.texts("aside"))[0];
  }

  /** The cycles in sight on a timeline. */
  async span(pane = "Timeline") {
    return Number.parseInt((await this.shown(inPane(pane, ".extent"))).replace(/,/g, ""), 10);
  }

  picture(pane = "Timeline") {
    return this.page.$eval(inPane(pane, "canvas"), (canvas) =>
      /** @type {HTMLCanvasElement} */ (canvas).toDataURL(),
    );
  }

  /**
   * The pixels of a timeline that have the colour of a variable of the style sheet.
   * @param {string} name
   */
  async pixels(name, pane = "Timeline") {
    const { width, found } = await this.page.$eval(
      inPane(pane, "canvas"),
      (node, name) => {
        const canvas = /** @type {HTMLCanvasElement} */ (node);
        const probe = canvas.appendChild(document.createElement("i"));
        probe.style.color = `var(--${name})`;
        const colour = [...(getComputedStyle(probe).color.match(/\d+/g)?.map(Number) ?? []), 255];
        const wanted = new Uint32Array(new Uint8Array(colour).buffer)[0];
        const image = canvas.getContext("2d")?.getImageData(0, 0, canvas.width, canvas.height);
        const found = [];
        for (const [at, pixel] of new Uint32Array(image?.data.buffer ?? []).entries()) {
          if (pixel === wanted) found.push(at);
        }
        return { width: canvas.width, found: JSON.stringify(found) };
      },
      name,
    );
    return /** @type {number[]} */ (JSON.parse(found)).map((at) => ({
      x: at % width,
      y: Math.floor(at / width),
    }));
  }
}
