// Says which waves the page holds instruction by instruction.

import { hasBlob } from "page/common/blobs.js";
import { counted, sum, whole } from "page/common/numbers.js";

/** @import { Engine } from "page/common/data.js" */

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
export function describeCoverage(engines) {
  const [all, kept] = [sum(engines.map(({ waves }) => waves)), sum(engines.map(wavesInDetail))];
  if (kept === all) return null;
  const numbers = engines.filter((engine) => wavesInDetail(engine) > 0).map(({ engine }) => engine);
  const where = kept > 0 ? `, on SE ${numbers.join(", ")}` : "";
  return (
    `Single instructions are kept for ${whole(kept)} of ${counted(all, "wave")}${where}. ` +
    "All figures cover every wave. --detail and --max-size choose others."
  );
}
