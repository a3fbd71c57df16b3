// Not a test. Prints how large the named pages are and how fast they draw, each also as a ratio to
// the first: `CHROMIUM=... node measure.js PAGE...`, or with `FIREFOX`.

import { statSync } from "node:fs";
import { launchTab } from "./tab.js";

const LOADS = Number(process.env.LOADS ?? 5);

/** Runs in the page before its own code, and notes the first frame that has all its data. */
function watchFirstDraw() {
  const observer = new MutationObserver(() => {
    if (!document.querySelector(".pane[aria-busy=false]")) return;
    observer.disconnect();
    requestAnimationFrame(() => performance.mark("drawn"));
  });
  observer.observe(document, { subtree: true, attributeFilter: ["aria-busy"] });
}

/** Turns the wheel in to 16 cycles and out again, a step a frame. Returns each frame's drawing time. */
async function timeZoom() {
  const canvas = /** @type {HTMLCanvasElement} */ (document.querySelector("canvas"));
  const [{ left, width }, times] = [canvas.getBoundingClientRect(), /** @type {number[]} */ ([])];
  const inSight = () => canvas.closest(".pane")?.querySelector(".extent")?.textContent ?? "";
  const whole = inSight();
  for (const [deltaY, end] of Object.entries({ "-50": "16 cycles", 50: whole })) {
    while (!inSight().startsWith(end)) {
      // A frame's callbacks run in order, so the page's drawing lies between these two.
      let start = 0;
      requestAnimationFrame(() => {
        start = performance.now();
      });
      canvas.dispatchEvent(new WheelEvent("wheel", { deltaY: +deltaY, clientX: left + width / 2 }));
      await new Promise(requestAnimationFrame);
      times.push(performance.now() - start);
    }
  }
  return times;
}

/** @type {(times: number[], rank: number) => number} */
const quantile = (times, rank) =>
  times.toSorted((a, b) => a - b)[Math.round(rank * (times.length - 1))];

const pages = process.argv.slice(2).map((file) => ({
  file,
  draws: /** @type {number[]} */ ([]),
  frames: /** @type {number[]} */ ([]),
}));
const tab = await launchTab();
await tab.page.evaluateOnNewDocument(watchFirstDraw);
// The pages take turns, so that a busy minute slows them alike.
for (let load = 0; load < LOADS; load++) {
  for (const { file, draws, frames } of pages) {
    await tab.open(file);
    draws.push(await tab.page.evaluate(() => performance.getEntriesByName("drawn")[0].startTime));
    frames.push(...(await tab.page.evaluate(timeZoom)));
  }
}
await tab.page.browser().close();

const figures = pages.map(({ file, draws, frames }) => ({
  "size, kB": statSync(file).size / 1e3,
  "first draw, least ms": quantile(draws, 0),
  "first draw, median ms": quantile(draws, 0.5),
  "script of a frame, median ms": quantile(frames, 0.5),
  "script of a frame, 95th percentile ms": quantile(frames, 0.95),
}));
for (const [at, { file }] of pages.entries()) {
  console.log(file);
  for (const [name, value] of Object.entries(figures[at])) {
    console.log(
      `  ${name}: ${value.toFixed(1)} (${(value / Reflect.get(figures[0], name)).toFixed(2)})`,
    );
  }
}
