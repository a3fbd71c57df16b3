// Says what the timeline lacks, and why.

import { hasBlob } from "page/common/blobs.js";
import { counted, sum, whole } from "page/common/numbers.js";
import { ROWS } from "page/common/selection.js";

/** @import { Dispatch, Engine } from "page/common/data.js" */
/** @import { SharedSelection } from "page/common/selection.js" */

const DID_NOT_FIT = "did not fit into the page; raise --max-size.";

/** @param {Engine} engine */
function wavesInDetail({ chunks }) {
  return sum(chunks.filter(({ blob }) => hasBlob(blob)).map(({ waves }) => waves));
}

/** @param {Engine} engine */
export function describeEngine(engine) {
  if (engine.waves === 0) return "no traced wave";
  const [waves, kept] = [counted(engine.waves, "traced wave"), wavesInDetail(engine)];
  const omitted = hasBlob(engine.scopes) ? engine.scopes_omitted : engine.scope_count;
  const scopes = omitted > 0 ? `; the last ${counted(omitted, "marker scope")} left out` : "";
  if (kept === engine.waves) return waves + scopes;
  const which = kept === 0 ? "totals only" : `instructions of ${whole(kept)}, totals of the rest`;
  return `${waves}: ${which}${scopes}`;
}

/**
 * Nothing if the page holds every wave's instructions.
 * @param {Engine[]} engines
 */
function describeDetail(engines) {
  const [all, kept] = [sum(engines.map(({ waves }) => waves)), sum(engines.map(wavesInDetail))];
  if (kept === all) return null;
  const numbers = engines.filter((engine) => wavesInDetail(engine) > 0).map(({ engine }) => engine);
  const where = kept > 0 ? `, on SE ${numbers.join(", ")}` : "";
  return (
    `Single instructions are kept for ${whole(kept)} of ${counted(all, "wave")}${where}. ` +
    "All figures cover every wave. --detail and --max-size choose others."
  );
}

/** @param {Dispatch} dispatch */
function describePaths({ paths: [blob, count], engines }) {
  if (!hasBlob(blob)) return `The critical paths ${DID_NOT_FIT}`;
  const all = sum(engines.map(({ workgroups }) => workgroups[1]));
  if (count === all) return null;
  return `The critical path is drawn for a sample: ${whole(count)} of ${counted(all, "traced workgroup")}.`;
}

/**
 * @param {Dispatch} dispatch
 * @param {SharedSelection} selection
 */
export function describeCoverage(dispatch, { rows, now }) {
  const { engines, unit, units } = dispatch;
  if (rows === ROWS.units) return hasBlob(units) ? "" : `The ${unit}s ${DID_NOT_FIT}`;
  const ungrouped = engines.filter(({ waves, workgroups }) => waves > 0 && !hasBlob(workgroups[0]));
  const lacksGroups = rows === ROWS.workgroups && ungrouped.length > 0;
  const lacks = [
    describeDetail(engines),
    now.path && describePaths(dispatch),
    lacksGroups && `The workgroups of ${counted(ungrouped.length, "engine")} ${DID_NOT_FIT}`,
  ];
  return lacks.filter(Boolean).join(" ");
}
