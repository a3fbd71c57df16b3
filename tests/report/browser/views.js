// At both sizes of window, no view cuts anything off. In both themes, axe-core finds nothing
// serious. If `SCREENSHOTS` names a folder, a picture of each goes there.

import assert from "node:assert/strict";
import { basename } from "node:path";
import axe from "axe-core";
import { pageOf } from "./harness.js";
import { LARGE, SMALL } from "./tab.js";

/** @import { Tab } from "./tab.js" */

/** Runs in the page. Finds the text that is not wholly within its box, or its box within its pane. */
function findCutOff() {
  const boxes = document.querySelectorAll(
    ".status, .legend, .toolbar, .notice, header, :is(.listing, .pairs) .list .row > code",
  );
  const isCut = (/** @type {Element} */ node) => {
    const [own, pane] = [node, node.closest(".pane, .stack, #page") ?? node].map((n) =>
      n.getBoundingClientRect(),
    );
    const sticksOut =
      !node.closest(".list") && (own.bottom > pane.bottom + 1 || own.right > pane.right + 1);
    return (
      sticksOut ||
      node.scrollWidth > node.clientWidth + 1 ||
      node.scrollHeight > node.clientHeight + 1
    );
  };
  return [...boxes]
    .filter((node) => node.checkVisibility() && isCut(node))
    .map((node) => node.textContent);
}

/** @param {Tab} tab */
async function seriousViolations(tab) {
  if (!(await tab.page.evaluate(() => "axe" in window))) await tab.page.evaluate(axe.source);
  return tab.page.evaluate(async () => {
    /** @type {typeof axe} */
    const checker = Reflect.get(window, "axe");
    const { violations } = await checker.run({ resultTypes: ["violations"] });
    const serious = violations.filter(
      ({ impact }) => impact === "serious" || impact === "critical",
    );
    return serious.map(({ id, nodes }) => `${id}: ${nodes[0].html} ${nodes[0].failureSummary}`);
  });
}

/** @type {(tab: Tab) => Promise<void>} */
async function chooseInstruction(tab) {
  const hasFinding = (await tab.texts(".finding")).some((text) => /0x/.test(text));
  if (hasFinding) await tab.click(".finding:has(.link) .head");
  else await tab.press("h", "n");
}

/** @type {Record<string, Record<string, (tab: Tab) => Promise<void>>>} Each follows the one before. */
const VIEWS = {
  report: {
    opening: async () => {},
    finding: chooseInstruction,
    workgroups: (tab) => tab.press("r", "p"),
    units: (tab) => tab.click("aside button", { text: "Show all" }),
    keys: (tab) => tab.press("?"),
  },
  diff: {
    opening: async () => {},
    aligned: async (tab) => {
      await tab.pick("Order", "Program order");
      await chooseInstruction(tab);
    },
    filtered: (tab) => tab.filter("load"),
  },
};

/** @type {(tab: Tab, captures: string[], flags: string[]) => Promise<void>} */
export async function checkViews(tab, captures, flags) {
  const [faults, folder] = [/** @type {string[]} */ ([]), process.env.SCREENSHOTS];
  for (const [command, views] of Object.entries(VIEWS)) {
    const file = pageOf(command, ...captures.slice(0, command === "diff" ? 2 : 1), ...flags);
    for (const size of [SMALL, LARGE]) {
      await tab.open(file, "", size);
      for (const [view, show] of Object.entries(views)) {
        await show(tab);
        const name = `${basename(captures[0])}-${command}-${view}-${size.width}`;
        faults.push(
          ...(await tab.page.evaluate(findCutOff)).map((text) => `${name} cuts off: ${text}`),
        );
        for (const theme of ["light", "dark"]) {
          // Each size is checked in one theme, since a check takes seconds.
          const isChecked = (size === SMALL) === (theme === "light");
          if (!isChecked && !folder) continue;
          const isDark = await tab.page.$eval("html", ({ style }) => style.colorScheme === "dark");
          if (isDark !== (theme === "dark"))
            await tab.page.$eval("header button", (button) => button.click());
          await tab.settle();
          if (folder) await tab.page.screenshot({ path: `${folder}/${name}-${theme}.png` });
          if (isChecked)
            faults.push(...(await seriousViolations(tab)).map((text) => `${name}: ${text}`));
        }
      }
    }
  }
  assert.deepEqual(faults, []);
}
