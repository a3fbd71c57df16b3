//! The page's own markup, styles and code.
//!
//! No bundler is involved: `start.js` unpacks them into the `data:` URLs of an
//! import map. Such a URL has no folder, so modules import each other as `page/…`.

use std::collections::BTreeMap;

macro_rules! files {
    ($($path:literal)*) => { &[$((concat!("page/", $path), include_str!(concat!("page/", $path)))),*] };
}

const PAGE: &str = include_str!("page/page.html");

const STYLES: &[(&str, &str)] = files!(
    "style/colours.css" "style/frame.css" "style/cards.css" "style/timeline.css" "style/lists.css"
);

const MODULES: &[(&str, &str)] = files!(
    "common/address.js" "common/blobs.js" "common/cycles.js" "common/data.js" "common/dom.js"
    "common/long_list.js" "common/numbers.js" "common/run.js" "common/selection.js"
    "common/splitter.js" "common/terms.js" "timeline/axis.js" "timeline/brush.js"
    "timeline/columns.js" "timeline/controls.js" "timeline/counterparts.js" "timeline/coverage.js"
    "timeline/describe.js" "timeline/detail.js" "timeline/gestures.js" "timeline/in_flight.js"
    "timeline/legend.js" "timeline/linked.js" "timeline/loader.js" "timeline/paint.js"
    "timeline/paint_levels.js" "timeline/paint_waves.js" "timeline/paths.js" "timeline/places.js"
    "timeline/scopes.js" "timeline/timeline.js" "timeline/tracks.js" "timeline/typical.js"
    "timeline/waves.js" "timeline/workgroups.js" "code/arrangement.js" "code/assembly.js"
    "code/gutter.js" "code/instruction.js" "code/listing.js" "code/pairs.js" "code/program_order.js"
    "code/source.js" "views/cards.js" "views/comparison.js" "views/findings.js" "views/frame.js"
    "views/report.js" "views/words.js" "main.js"
);

/// What stands before the page's data, and what after. The page's security policy admits only
/// scripts and styles that have its nonce. The nonce is the digest of the data, so no capture can
/// contain it, and the same capture still gives the same bytes.
pub(super) fn around_data(nonce: md5::Digest) -> (String, String) {
    let page = PAGE
        .replace("NONCE", &format!("{nonce:x}"))
        .replace("/* start.js */", &compact(include_str!("page/start.js")));
    let (before, after) = page.split_once("<!-- data -->").unwrap_or_default();
    (before.into(), after.into())
}

/// What `start.js` unpacks: the styles, and each module's code by the name that imports it.
pub(super) fn packed() -> (String, BTreeMap<&'static str, String>) {
    let styles = STYLES.iter().map(|&(_, text)| compact(text)).collect();
    (styles, MODULES.iter().map(|&(name, code)| (name, compact(code))).collect())
}

/// Drops indents and lines of comments, which are a third of a small page. Lines keep their numbers.
fn compact(code: &str) -> String {
    let (mut kept, mut is_in_comment) = (String::new(), false);
    for mut line in code.lines().map(str::trim_start) {
        if is_in_comment || line.starts_with("/*") {
            let rest = line.split_once("*/").map(|parts| parts.1);
            (is_in_comment, line) = (rest.is_none(), rest.unwrap_or_default());
        }
        kept.extend([if line.starts_with("//") { "" } else { line }, "\n"]);
    }
    kept
}
