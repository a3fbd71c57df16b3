// Not a test. Prints how fast the named pages draw: `CHROMIUM=... node measure.js PAGE...`

import { statSync } from "node:fs";
import { browse, captures as files } from "./harness.js";

const LOADS = 5;

/** Runs in the page before its own code, and notes the first frame that has all its data. */
function watchFirstDraw() {
  const observer = new MutationObserver(() => {
    if (!document.querySelector(".pane[aria-busy=false]")) return;
    observer.disconnect();
    requestAnimationFrame(() => performance.mark("drawn"));
  });
  observer.observe(document, { subtree: true, attributeFilter: ["aria-busy"] });
}

/** Turns the wheel in to 16 cycles and out again, a step a frame. Returns each frame's time. */
async function timeZoom() {
  const canvas = /** @type {HTMLCanvasElement} */ (document.querySelector("canvas"));
  const [{ left, width }, times] = [canvas.getBoundingClientRect(), /** @type {number[]} */ ([])];
  const inSight = () => document.querySelector(".pane .extent")?.textContent ?? "";
  const whole = inSight();
  for (const [deltaY, end] of Object.entries({ "-50": "16 cycles", 50: whole })) {
    while (!inSight().startsWith(end)) {
      const start = performance.now();
      canvas.dispatchEvent(new WheelEvent("wheel", { deltaY: +deltaY, clientX: left + width / 2 }));
      await new Promise(requestAnimationFrame);
      times.push(performance.now() - start);
    }
  }
  return times;
}

/** @type {(times: number[], rank: number) => string} */
const quantile = (times, rank) =>
  `${times.toSorted((a, b) => a - b)[Math.round(rank * (times.length - 1))].toFixed(0)} ms`;

await browse(async (open) => {
  for (const file of files) {
    const [draws, frames] = [/** @type {number[]} */ ([]), /** @type {number[]} */ ([])];
    for (let load = 0; load < LOADS; load++) {
      const { page } = await open(file, "", watchFirstDraw);
      draws.push(await page.evaluate(() => performance.getEntriesByName("drawn")[0].startTime));
      frames.push(...(await page.evaluate(timeZoom)));
      await page.close();
    }
    const [median, slow, worst] = [0.5, 0.95, 1].map((rank) => quantile(frames, rank));
    console.log(`${file}: ${(statSync(file).size / 1e6).toFixed(2)} MB`);
    console.log(`  first draw: median ${quantile(draws, 0.5)}, worst ${quantile(draws, 1)}`);
    console.log(`  a frame of zooming: median ${median}, 95th percentile ${slow}, worst ${worst}`);
  }
});
