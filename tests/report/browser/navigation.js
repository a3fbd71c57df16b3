// Zooming, selecting across the views, the address bar and the keyboard.

import assert from "node:assert/strict";
import { cpSync, readdirSync } from "node:fs";
import { assertHas, grouped, pageOf, sqttJson } from "./harness.js";
import { inPane, SMALL } from "./tab.js";

/** @import { Tab } from "./tab.js" */

/** @param {Tab} tab */
async function zoom(tab) {
  const [whole, overview, { mouse }] = [await tab.span(), await tab.picture(), tab.page];
  await tab.press("w", "w");
  assert.equal(await tab.span(), Math.round(whole / 4));
  const zoomed = await tab.picture();
  assert(zoomed !== overview);
  await tab.press("d");
  assert(zoomed !== (await tab.picture()));

  const { x, y } = await tab.page.$eval("canvas", (canvas) =>
    canvas.getBoundingClientRect().toJSON(),
  );
  await mouse.move(x + 400, y + 10);
  while ((await tab.span()) > 16) {
    await mouse.wheel({ deltaY: -1000 });
    await tab.settle();
  }
  await tab.press("0");
  assert(overview === (await tab.picture()));

  await mouse.down();
  await mouse.move(x + 600, y + 10, { steps: 2 });
  await mouse.up();
  await tab.settle();
  const span = await tab.span();
  assert(whole / 7 < span && span < whole / 4, `${span} of ${whole}`);
}

/** @param {Tab} tab */
async function isolateClass(tab) {
  for (const track of ["barrier", "wait_vmem", "issue_matrix", "series", "scope-0", "scope-1"]) {
    assert((await tab.pixels(track)).length > 50, `${track} is not drawn`);
  }
  await tab.click(".legend button", { text: "barrier" });
  assert.equal((await tab.pixels("wait_vmem")).length, 0);
  assert((await tab.pixels("barrier")).length > 50);
  await tab.press("Escape", "0");
}

/** @param {Tab} tab */
async function selectAcrossViews(tab) {
  const waits = await tab.pixels("wait_vmem");
  const topRow = waits.filter(({ y }) => y === waits[0].y + 1);
  const inside = topRow.find(({ x }, at) => topRow[at + 8]?.x === x + 8);
  assert(inside);
  await tab.click("canvas", { offset: { x: inside.x + 4, y: inside.y } });
  assert.match(await tab.status(), /s_waitcnt vmcnt\(0\).*2 operations.*in stage tiles/s);
  assert.equal((await tab.selected())[6], "s_waitcnt vmcnt(0)");
  assertHas(`${await tab.selected("Source")}`, "tile[thread] = fragment;");

  await tab.press("Escape");
  assert.deepEqual([await tab.selected(), await tab.selected("Source")], [[], []]);
  const unmarked = (await tab.pixels("ink")).length;
  await tab.click(inPane("Source", "[role=option]"), { text: "s_barrier()" });
  assert.equal((await tab.selected())[6], "s_barrier");
  assert((await tab.pixels("ink")).length > unmarked + 100, "its executions are underlined");

  await tab.page.focus(inPane("Instructions", ".list"));
  await tab.press("ArrowDown", "Enter");
  const [, , , , address, , text] = await tab.selected();
  assert.notEqual(text, "s_barrier");
  const first = await tab.status();
  assertHas(first, `${address} ${text}`);
  await tab.press("n");
  assert.notEqual(await tab.status(), first);
  await tab.press("N");
  assert.equal(await tab.status(), first);
}

/** @param {Tab} tab */
function stateOf(tab) {
  return Promise.all([tab.status(), tab.selected(), tab.selected("Source"), tab.summary()]);
}

/** @param {Tab} tab */
async function keepInAddress(tab) {
  const [span, state] = [await tab.span(), await stateOf(tab)];
  await tab.reopen();
  assert.deepEqual(await stateOf(tab), state);
  assert(Math.abs((await tab.span()) - span) <= 1);
}

/** @type {(tab: Tab, args: string[]) => Promise<void>} */
export async function checkNavigation(tab, args) {
  const file = pageOf("report", ...args);
  await tab.open(file);
  for (const step of [zoom, isolateClass, selectAcrossViews, keepInAddress]) await step(tab);
  const nonsense =
    "#dispatch=9&finding=9,9&instruction=99999&line=7,7&wave=0,999&execution=1e9&view=9,2&class=99&rows=7&order=5";
  for (const hash of [nonsense, "#wave=0,0&execution=99999&view=x", "#%"]) {
    await tab.open(file, hash);
    await tab.press("f", "n", "h", "n");
    assert.match(await tab.status(), /^0x/);
  }
}

/**
 * The outline of a selected wave of the last engine is in sight, and so is its instruction.
 * @type {(tab: Tab, capture: string) => Promise<void>}
 */
export async function checkLinks(tab, capture) {
  await tab.open(pageOf("report", capture));
  const row = Number((await tab.shown(inPane("Instructions", ".extent"))).split(" ")[2]) - 1;
  for (const rows of [0, 1]) {
    await tab.open(pageOf("report", capture), `#instruction=${row}&wave=1,11&rows=${rows}`, SMALL);
    assertHas(await tab.status(), "Wave on SE 1");
    assert.notEqual(await tab.inSight(inPane("Instructions", "[aria-selected=true]")), "");
    const scrolled = await tab.page.$eval(".tracks", (tracks) => tracks.scrollTop);
    const picture = await tab.picture();
    await tab.page.evaluate((to) => location.assign(to), `#instruction=${row}&rows=${rows}`);
    await tab.settle();
    assert(scrolled > 100 && picture !== (await tab.picture()), "no outline is in sight");
  }
}

/**
 * Its second dispatch is the costlier.
 * @type {(tab: Tab, capture: string) => Promise<void>}
 */
export async function checkHistory(tab, capture) {
  const { dispatches } = sqttJson("summary", capture);
  await tab.open(pageOf("report", capture));
  const states = [];
  for (const [step, keys] of ["", "h", "nwd", "[", "h"].entries()) {
    await tab.press(...keys);
    const { dispatch, instructions } = dispatches[step < 3 ? 1 : 0];
    assertHas(await tab.summary(), `Dispatch ${dispatch} on`);
    assertHas(await tab.summary(), `CAPTURE --dispatch ${dispatch}`);
    assertHas(await tab.summary(), `${grouped(instructions)} instructions`);
    states.push([(await tab.hash()).replace("#dispatch=1", ""), ...(await stateOf(tab))]);
  }
  for (const state of states.toReversed().slice(1)) {
    await tab.go(-1);
    assert.deepEqual(
      [(await tab.hash()).replace("#dispatch=1", ""), ...(await stateOf(tab))],
      state,
    );
  }
  await tab.go(2);
  assert.deepEqual(await stateOf(tab), states[2].slice(1));
}

/** @type {(tab: Tab, capture: string) => Promise<void>} */
export async function checkLaunches(tab, capture) {
  cpSync(capture, "many", { recursive: true });
  for (const name of readdirSync(capture).filter((name) => name.endsWith(".att")))
    for (let id = 2; id <= 20; id++)
      cpSync(`${capture}/${name}`, `many/${name.replace("_1.att", `_${id}.att`)}`);
  const options = (/** @type {string} */ label) => tab.texts(`[aria-label=${label}] option`);

  await tab.open(pageOf("report", "many", "--max-size=0.2"));
  assert.deepEqual(await options("Kernel"), [
    "gemm, 20 launches of 96 waves (grid unknown): 30,500 cycles each",
  ]);
  const launches = await options("Launch");
  assert.equal(launches.length, 20);
  await tab.pick("Launch", launches[1]);
  assertHas(await tab.summary(), "Dispatch 2 on");
  await tab.pick("Launch", launches[19]);
  assertHas(await tab.shown(".notice"), "sqtt report CAPTURE --dispatch 20");
  await tab.press("]");
  assertHas(await tab.summary(), "Dispatch 1 on");

  await tab.open(pageOf("diff", "many", "many", "--max-size=0.3"));
  await tab.pick("Launch", (await options("Launch"))[1]);
  assertHas(await tab.summary(), "Dispatch 2: 30,500 cycles");
}

/** @type {(tab: Tab, capture: string) => Promise<void>} */
export async function checkFilter(tab, capture) {
  await tab.open(pageOf("report", capture), "#wave=0,0");
  const whole = await tab.span();
  for (let turn = 0; turn < 2; turn++) {
    await tab.press("h", "f");
    assertHas(await tab.status(), (await tab.selected())[4]);
    assert((await tab.span()) < whole / 4);
  }

  const [selected, notice] = [
    await tab.selected(),
    () => tab.shown(inPane("Instructions", ".notice")),
  ];
  await tab.filter("v_mfma");
  assertHas(await notice(), "The filter hides the selected instruction.");
  await tab.click(".notice button");
  assert.deepEqual([await notice(), await tab.selected()], ["", selected]);
  await tab.filter("v_mfma");
  await tab.press("h");
  assert.deepEqual([await notice(), (await tab.selected())[6].slice(0, 6)], ["", "v_mfma"]);
  await tab.press("Escape");
  await tab.filter("no such");
  assertHas(await notice(), "No instruction fits the filter.");
}

/** @type {(tab: Tab, capture: string) => Promise<void>} */
export async function checkKeyboard(tab, capture) {
  await tab.open(pageOf("report", capture));
  await tab.press("h", "n");
  const controls = "button, select, input, summary, .term, .list, .tracks, .divider";
  const count = await tab.page.$$eval(
    controls,
    (all) => all.filter((node) => node.checkVisibility()).length,
  );
  await tab.page.evaluate(() => {
    addEventListener(
      "focusin",
      ({ target }) => target instanceof HTMLElement && target.classList.add("reached"),
    );
  });
  await tab.page.focus("header select");
  const last = () =>
    tab.page.$$eval(".instruction .term", (all) => all.at(-1) === document.activeElement);
  for (let stops = 0; stops < 2 * count && !(await last()); stops++)
    await tab.page.keyboard.press("Tab");
  const missed = await tab.page.$$eval(`:is(${controls}):not(.reached)`, (all) =>
    all.filter((node) => node.checkVisibility()).map((node) => node.outerHTML),
  );
  assert.deepEqual(missed, []);

  const meanings = {
    exposed: "takes the SIMD's own time",
    hidden: "did other useful work",
    floor: "one resource alone",
  };
  for (const [term, meaning] of Object.entries(meanings)) {
    await tab.page.$$eval(
      "span.term",
      (all, term) => all.find((node) => node.textContent === term)?.focus(),
      term,
    );
    await tab.settle();
    assertHas(await tab.shown(".hint"), meaning);
  }

  await tab.press("Escape");
  await tab.page.focus(".tracks");
  const said = [];
  for (let track = 0; track < 12; track++) {
    await tab.press("ArrowDown");
    said.push(await tab.status());
  }
  assert.match(
    said.join("\n"),
    /^SE 0.*occupancy.*Bytes in flight.*Wave on SE 0.*of SIMD 0 is busy/s,
  );
  await tab.press("Escape", "ArrowDown", "Enter", "ArrowDown");
  assertHas(await tab.status(), "SE 1");
  await tab.press("?");
  assertHas(await tab.shown("dialog"), "Draw the critical path");
  await tab.press("Enter");
  assert.equal(await tab.shown("dialog"), "");
}
