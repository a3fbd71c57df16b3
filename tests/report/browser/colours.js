// The classes' colours stay apart in both themes, under the browser's own colour-blind filters.

import assert from "node:assert/strict";
import { pageOf, sqttJson } from "./harness.js";

/** @import { Page } from "puppeteer-core" */
/** @import { Tab } from "./tab.js" */

/** In OKLab, where about 0.02 can just be noticed. */
const LEAST_DISTANCE = 0.05;
const VISIONS = /** @type {const} */ (["none", "protanopia", "deuteranopia", "tritanopia"]);
const SIZE = 10;

/**
 * The colours of the first `count` squares along the top of the screen, in OKLab.
 * @type {(page: Page, count: number) => Promise<number[][]>}
 */
async function seen(page, count) {
  const png = await page.screenshot({
    clip: { x: 0, y: 0, width: count * SIZE, height: SIZE },
    captureBeyondViewport: false,
  });
  return page.evaluate(
    async ({ bytes, count, size }) => {
      const context = new OffscreenCanvas(count * size, size).getContext("2d");
      context?.drawImage(await createImageBitmap(new Blob([new Uint8Array(bytes)])), 0, 0);
      const probe = document.body.appendChild(document.createElement("i"));
      return Array.from({ length: count }, (_, at) => {
        const pixel = context?.getImageData((at + 0.5) * size, size / 2, 1, 1).data.slice(0, 3);
        probe.style.color = `oklab(from rgb(${pixel}) l a b)`;
        return getComputedStyle(probe).color.slice(6, -1).split(" ").map(Number);
      });
    },
    { bytes: [...png], count, size: SIZE },
  );
}

/** @type {(tab: Tab, capture: string) => Promise<void>} */
export async function checkColours(tab, capture) {
  // The time after a wave's last instruction has the colour of that before its first.
  const { exit: _, ...cycles } = sqttJson("summary", capture).dispatches[0].cycles;
  const names = [...Object.keys(cycles), "surface"];
  await tab.open(pageOf("report", capture));
  const { page } = tab;
  await page.evaluate(
    ({ names, size }) => {
      for (const [at, name] of names.entries()) {
        const square = document.body.appendChild(document.createElement("i"));
        const place = `position: fixed; top: 0; left: ${at * size}px; padding: ${size / 2}px`;
        square.style.cssText = `${place}; background: var(--${name})`;
      }
    },
    { names, size: SIZE },
  );
  const views = new Set();
  for (const theme of ["light", "dark"]) {
    for (const type of VISIONS) {
      await page.emulateVisionDeficiency(type);
      const colours = await seen(page, names.length);
      views.add(`${colours}`);
      for (const [at, colour] of colours.entries()) {
        for (const [n, other] of colours.slice(0, at).entries()) {
          const distance = Math.hypot(...colour.map((value, axis) => value - other[axis]));
          const pair = `${names[at]} and ${names[n]}`;
          assert(
            distance >= LEAST_DISTANCE,
            `${pair} are ${distance} apart in ${theme} with ${type}`,
          );
        }
      }
    }
    await tab.press("t");
  }
  assert.equal(views.size, 2 * VISIONS.length, "each theme and filter changes the colours");
  await page.emulateVisionDeficiency("none");
}
