//! The page's own code, joined without a bundler.
//!
//! The files are ES modules, which is how the type checker and the linter read them. In the page
//! they share one scope, so their imports go, and a top-level name must be unique among all.

macro_rules! files {
    ($($path:literal)*) => { &[$(include_str!(concat!("page/", $path))),*] };
}

const PAGE: &str = include_str!("page/page.html");

const STYLES: &[&str] = files!("style/colours.css" "style/frame.css" "style/views.css");

/// Only `main.js` runs anything when it is loaded, so the order of the others does not matter.
const MODULES: &[&str] = files!(
    "common/blobs.js" "common/cycles.js" "common/data.js" "common/dom.js" "common/long_list.js"
    "common/numbers.js" "common/run.js" "common/selection.js" "common/splitter.js"
    "timeline/axis.js" "timeline/brush.js" "timeline/columns.js" "timeline/coverage.js"
    "timeline/describe.js" "timeline/detail.js" "timeline/gestures.js" "timeline/legend.js"
    "timeline/loader.js"     "timeline/paint.js" "timeline/paint_slot.js" "timeline/places.js" "timeline/scopes.js"
    "timeline/timeline.js" "timeline/tracks.js" "timeline/twins.js" "timeline/waves.js"
    "code/gutter.js" "code/listing.js" "code/pairs.js" "code/source.js"
    "views/cards.js" "views/comparison.js" "views/frame.js" "views/report.js"
    "main.js"
);

/// What stands before the page's data, and what after.
pub(super) fn around_data() -> (String, String) {
    let page = PAGE.replace("<!-- styles -->", &format!("<style>\n{}</style>", STYLES.concat()));
    let (before, after) = page.split_once("<!-- data and script -->").unwrap_or_default();
    (before.into(), format!("<script type=\"module\">\n{}</script>{after}", script()))
}

/// All modules as one.
fn script() -> String {
    let (mut script, mut in_import) = (String::new(), false);
    for line in MODULES.iter().flat_map(|module| module.lines()) {
        if in_import || line.starts_with("import ") {
            in_import = !line.ends_with(';');
        } else {
            script.extend([line.strip_prefix("export ").unwrap_or(line), "\n"]);
        }
    }
    script
}
