// The suite that needs only `fixtures/`: `CHROMIUM=... node fixtures.js FIXTURES`

import { cpSync, mkdirSync, readdirSync, readFileSync, writeFileSync } from "node:fs";
import { checkColours } from "./colours.js";
import { checkBaselines, checkDiff, checkTitles } from "./diff.js";
import { checkExplanation, checkTracks } from "./explanation.js";
import { capture, scenario, sqtt } from "./harness.js";
import { checkHostile } from "./hostile.js";
import {
  checkFilter,
  checkHistory,
  checkKeyboard,
  checkLaunches,
  checkLinks,
  checkNavigation,
} from "./navigation.js";
import { checkNumbers } from "./numbers.js";
import { checkOpens, checkWithoutCode } from "./opens.js";
import { checkPolicy } from "./policy.js";
import { isFirefox } from "./tab.js";
import { checkTotals } from "./totals.js";
import { checkViews } from "./views.js";

const [gfx942, gfx1100, gfx1201] = ["gfx942", "gfx1100", "gfx1201"].map(capture);
const sources = ["--source-map", `./fixtures=${capture("")}`];

// Dispatch 1 has only one of the engines of dispatch 2.
mkdirSync("two");
for (const name of readdirSync(gfx942)) {
  cpSync(`${gfx942}/${name}`, `two/${name.replace("_1.att", "_2.att")}`);
  if (name.endsWith("engine_0_1.att")) cpSync(`${gfx942}/${name}`, `two/${name}`);
}

// The families differ in their data, which one browser is enough for.
const families = ["gfx942", "gfx1030", "gfx1100", "gfx1201", "gfx1250"];
for (const name of families.slice(0, isFirefox ? 1 : undefined)) {
  scenario(`${name} shows the numbers of the commands`, async (tab) => {
    await checkNumbers(tab, capture(name));
    await checkExplanation(tab, capture(name));
  });
}
scenario("the tracks show workgroups, barriers, paths, bytes and CUs", (tab) =>
  checkTracks(tab, gfx942),
);
scenario("the views zoom and share a selection", (tab) =>
  checkNavigation(tab, ["two", ...sources]),
);
scenario("each launch of a kernel can be chosen", (tab) => checkLaunches(tab, gfx942));
scenario("a link scrolls to what it selects", (tab) => checkLinks(tab, gfx942));
scenario("Back returns to the selection and the dispatch before", (tab) =>
  checkHistory(tab, "two"),
);
scenario("F finds an instruction, and a filter says what it hides", (tab) =>
  checkFilter(tab, gfx942),
);
scenario("the keyboard reaches every track and term", (tab) => checkKeyboard(tab, gfx942));
scenario("without code, no wait gets a class that may be wrong", (tab) =>
  checkWithoutCode(tab, gfx1201),
);
scenario("a cut trace and an export open", async (tab) => {
  const trace = readFileSync(`${gfx1100}/demo_1_shader_engine_0_1.att`);
  writeFileSync("cut_1_shader_engine_0_1.att", trace.subarray(0, trace.length / 4));
  await checkOpens(tab, "cut_1_shader_engine_0_1.att");
  sqtt("export", gfx1201, "-o", "exported");
  await checkOpens(tab, "exported");
});
scenario("totals cover the waves whose detail is left out", (tab) => checkTotals(tab, gfx942));
scenario("a diff shows both sides", (tab) => checkDiff(tab, [gfx1100, gfx1201]));
scenario("a diff against a baseline has the same pairs", (tab) =>
  checkBaselines(tab, [gfx1100, gfx1201]),
);
scenario("a diff tells two folders of one name apart", (tab) => checkTitles(tab, gfx1100));
scenario("every view is whole and accessible", (tab) =>
  checkViews(tab, [gfx1100, gfx1201], sources),
);
scenario("only the page's own scripts and styles apply", (tab) =>
  checkPolicy(tab, [gfx1100, gfx1201]),
);
if (process.platform !== "win32") {
  scenario("markup in names and sources stays text", (tab) => checkHostile(tab, gfx942));
}
// Firefox has no such filters for tests.
if (!isFirefox)
  scenario("the colours stay apart for colour-blind readers", (tab) => checkColours(tab, gfx942));
