//! The page's own markup, styles and code.
//!
//! The browser loads the ES modules as they are, from `data:` URLs in an import map. Such a URL has
//! no folder, so modules import each other as `page/…` and not by relative paths.

use serde_json::{Map, json};

macro_rules! files {
    ($($path:literal)*) => { &[$(($path, include_str!(concat!("page/", $path)))),*] };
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
    let imports = MODULES
        .iter()
        .map(|(path, text)| (format!("page/{path}"), data_url(path, text).into()))
        .collect::<Map<_, _>>();
    let page = PAGE
        .replace("NONCE", &format!("{nonce:x}"))
        .replace("/* styles */", &styles)
        .replace(r#"{ "imports": {} }"#, &json!({ "imports": imports }).to_string());
    let (before, after) = page.split_once("<!-- data -->").unwrap_or_default();
    (before.into(), after.into())
}

/// Escapes only what a URL or a `<script>` would misread, since base64 would add a third.
/// `sourceURL` names the module in stack traces.
fn data_url(path: &str, text: &str) -> String {
    let url = format!("data:text/javascript,{text}//# sourceURL={path}");
    let escapes = [('%', "%25"), ('#', "%23"), ('<', "%3C"), ('\n', "%0A")];
    escapes.iter().fold(url, |url, &(character, escape)| url.replace(character, escape))
}
