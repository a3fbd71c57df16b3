//! The page's own markup, styles and code.
//!
//! The browser loads the ES modules as they are: `start.js` unpacks them into the `data:` URLs of an
//! import map. Such a URL has no folder, so modules import each other as `page/…`.

use std::collections::BTreeMap;

macro_rules! files {
    ($($path:literal)*) => { &[$((concat!("page/", $path), include_str!(concat!("page/", $path)))),*] };
}

const PAGE: &str = include_str!("page/page.html");

const STYLES: &[(&str, &str)] = files!("style/colours.css" "style/frame.css" "style/views.css");

const MODULES: &[(&str, &str)] = files!(
    "common/blobs.js" "common/cycles.js" "common/data.js" "common/dom.js" "common/long_list.js"
    "common/numbers.js" "common/run.js" "common/selection.js" "common/splitter.js"
    "timeline/axis.js" "timeline/brush.js" "timeline/columns.js" "timeline/coverage.js"
    "timeline/describe.js" "timeline/detail.js" "timeline/gestures.js" "timeline/legend.js"
    "timeline/linked.js" "timeline/loader.js" "timeline/paint.js" "timeline/paint_slot.js"
    "timeline/places.js" "timeline/scopes.js" "timeline/timeline.js" "timeline/tracks.js"
    "timeline/waves.js"
    "code/gutter.js" "code/listing.js" "code/pairs.js" "code/source.js"
    "views/cards.js" "views/comparison.js" "views/frame.js" "views/report.js"
    "main.js"
);

/// What stands before the page's data, and what after. The page's security policy admits only
/// scripts and styles that have its nonce. The nonce is the digest of the data, so no capture can
/// contain it, and the same capture still gives the same bytes.
pub(super) fn around_data(nonce: md5::Digest) -> (String, String) {
    let styles = String::from_iter(STYLES.iter().map(|&(_, text)| text));
    let page = PAGE
        .replace("NONCE", &format!("{nonce:x}"))
        .replace("/* styles */", &styles)
        .replace("/* start.js */", include_str!("page/start.js"));
    let (before, after) = page.split_once("<!-- data -->").unwrap_or_default();
    (before.into(), after.into())
}

/// Each module's code, by the name under which it is imported.
pub(super) fn modules() -> BTreeMap<&'static str, &'static str> {
    MODULES.iter().copied().collect()
}
