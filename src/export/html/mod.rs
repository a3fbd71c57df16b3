//! One self-contained HTML page: the explanation, a timeline and the listing of each dispatch.
//!
//! Its figures and words come from the analyses that the commands print, in the same pass as the
//! timeline. `docs/reference/report.md` describes the page, whose own code is in `page/`.

mod assets;
mod blobs;
mod budget;
mod cards;
mod comparison;
mod content;
mod detail;
mod dispatch;
mod engine;
mod explanation;
mod file;
mod files;
mod listing;
mod picker;
mod scopes;
mod titles;
mod workgroups;

use std::path::{Path, PathBuf};
use std::sync::Arc;

use blobs::{BlobStore, Stored};
use budget::{Entries, Entry, Optional, Rank};
use cards::Details;
use dispatch::{Drawn, Measured, Timeline};
use file::PageFile;
use files::SourceFiles;
use picker::{Dispatches, Drawing};

use super::sources::Evidence;
use crate::analysis::measure::PipeRates;
use crate::analysis::summary::Summary;
use crate::analysis::survey::{self, Survey};
use crate::analysis::wording::class_name;
use crate::analysis::{CycleClass, waits};
use crate::code::short_name;
use crate::diagnostic::Diagnostic;
use crate::error::{Error, Result};
use crate::pipeline::{Answer, Capture, Report, Selection, Takes, Trace};
use crate::target::Target;

pub use budget::DetailChoice;
pub use comparison::html_diff;
#[cfg(feature = "cli")]
pub(crate) use comparison::html_outline;

/// What goes into an HTML page. Start from [`Default`] and set what differs.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct HtmlOptions {
    /// Single instructions and then whole dispatches are left out to keep the page within this many
    /// bytes: 20 MB by default.
    pub max_size: u64,
    /// The waves whose single instructions are wanted. None stands for all.
    pub detail: Vec<DetailChoice>,
    /// Leave out the text of source files.
    pub no_sources: bool,
    /// As [`ExportOptions::sources`](crate::ExportOptions::sources).
    pub sources: Vec<PathBuf>,
    /// As [`ExportOptions::source_map`](crate::ExportOptions::source_map).
    pub source_map: Vec<(String, PathBuf)>,
}

impl Default for HtmlOptions {
    fn default() -> Self {
        let (detail, no_sources, sources, source_map) = Default::default();
        Self { max_size: 20_000_000, detail, no_sources, sources, source_map }
    }
}

/// What an HTML page came to.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct WrittenPage {
    /// Its size.
    pub bytes: u64,
    /// The dispatches that it only lists, with their elapsed time.
    pub dispatches_left_out: u64,
    /// The comparisons of launches that it only lists.
    pub comparisons_left_out: u64,
    /// The traced waves of the other dispatches.
    pub waves: u64,
    /// The waves whose single instructions it holds.
    pub waves_in_detail: u64,
    /// The source files whose text it holds.
    pub sources: u64,
    /// The source files that it names without their text.
    pub sources_missing: u64,
    /// The source files whose text may not be what was compiled.
    pub sources_changed: u64,
    /// Where the earlier page went, if no checksum tells whether it was edited.
    pub set_aside: Option<PathBuf>,
    /// What was lost, repaired or assumed on reading.
    pub diagnostics: Vec<Diagnostic>,
}

/// Writes the page of `sqtt report` for the selected dispatches: one file that opens anywhere.
///
/// `out` appears whole or not at all, and only an unedited page of sqtt is replaced. `-` is stdout.
///
/// ```
/// let capture = sqtt::Capture::open(&["fixtures/gfx942"], &Default::default())?;
/// # let folder = tempfile::tempdir().unwrap();
/// # let out = folder.path().join("report.html");
/// let page = sqtt::html_report(&capture, &Default::default(), &out, &Default::default())?;
/// assert_eq!(page.waves_in_detail, page.waves);
/// # Ok::<(), sqtt::Error>(())
/// ```
pub fn html_report(
    capture: &Capture,
    selection: &Selection,
    out: impl AsRef<Path>,
    options: &HtmlOptions,
) -> Result<WrittenPage> {
    let mut page = HtmlPage::new(out.as_ref(), options)?;
    let mut dispatches = Dispatches::new(capture, selection.clone(), 0);
    let report = Report::of(capture, selection, Takes::WAVES, |trace| {
        let coverage = match dispatches.meet(&mut page, trace)? {
            Some(drawn) => drawn.coverage.clone(),
            None => trace.cover()?,
        };
        Ok(Answer { coverage, found: () })
    })?;
    page.picker = dispatches.list(&report, "");
    Rank::ALL.into_iter().try_for_each(|rank| dispatches.add_all(&mut page, &report, rank))?;
    page.write(&titles::of_one(capture.path()), report.all_diagnostics().cloned().collect())
}

/// A page that is being put together.
#[derive(Debug)]
struct HtmlPage {
    file: PageFile,
    options: HtmlOptions,
    store: Arc<BlobStore>,
    files: SourceFiles,
    picker: Vec<content::PickerRow>,
    entries: Entries,
    /// The engines that have traced waves.
    engines: Vec<u32>,
}

fn engine_blob(dispatch: usize, engine: u32, part: &str) -> String {
    format!("d{dispatch}e{engine}{part}")
}

fn lanes(trace: &Trace<'_>, summary: &Summary) -> Vec<u32> {
    let target = Target::of(trace.program().family(), trace.gpu());
    let entries = trace.kernels().map(|kernel| kernel.entry).chain([None]);
    let of_entry = |entry| {
        let kernel = summary.kernels.iter().find(|kernel| kernel.context.entry == entry);
        PipeRates::new(target, kernel.and_then(|kernel| kernel.resources.wave_size)).lanes
    };
    entries.map(of_entry).collect()
}

impl HtmlPage {
    /// Fails if `path` cannot be written, or holds something other than an unedited page.
    fn new(path: &Path, options: &HtmlOptions) -> Result<Self> {
        let file = PageFile::new(path)?;
        Ok(Self {
            store: BlobStore::in_folder(&file.folder()).into(),
            file,
            options: options.clone(),
            files: SourceFiles::default(),
            picker: Vec::new(),
            entries: Entries::new(options.max_size),
            engines: Vec::new(),
        })
    }

    /// Stores the timeline of the dispatch at `position`. Its summary is unabridged, as a comparison
    /// needs it.
    fn draw(&mut self, trace: &Trace<'_>, position: usize) -> Result<Drawing> {
        let timeline = Timeline::new(position, self.store.clone(), self.options.clone());
        let all = (timeline, survey::Options, waits::Options::default());
        let (Answer { coverage, found }, documents) = crate::analysis::with_cards(trace, all)?;
        let (drawn, Survey { summary, loops, kernels }, waits) = found;
        let Drawn { engines: recorded, colours, lane_bytes, regions, by_instruction, by_line } =
            drawn;

        let [units_blob, paths_blob] = ["u", "p"].map(|part| format!("d{position}{part}"));
        let units = Vec::from_iter(recorded.iter().map(|recorded| &recorded.units));
        let paths = Vec::from_iter(kernels.iter().flat_map(|kernel| &kernel.paths));
        let blobs = [
            self.store.put_json(units_blob.clone(), &units),
            self.store.put(paths_blob.clone(), workgroups::pack_paths(&paths)),
        ];
        let paths = (paths_blob, paths.len());
        let optional = blobs.map(|blob| Optional { blob, waves: 0 }).into();
        let mut entry = Entry { optional, ..Entry::default() };
        let mut engines = Vec::new();
        for recorded in recorded {
            entry.waves += recorded.engine.waves as u64;
            self.engines.extend((recorded.engine.waves > 0).then_some(recorded.engine.engine));
            entry.essential.push(recorded.table);
            entry.optional.extend(recorded.optional);
            engines.push(recorded.engine);
        }

        let measured = Measured {
            total: by_instruction.overall.total,
            instructions: by_instruction.hotspots,
            lines: by_line.hotspots,
            waits: waits.waits,
            loops,
            kernels,
            colours,
            lane_bytes,
        };
        let program = trace.program();
        let evidence = Evidence::new(trace.raw().map(|raw| raw.dispatch), trace.library(), program);
        let files = self.files.add(
            listing::source_paths(program, &measured),
            evidence,
            &self.options,
            &self.store,
        );
        let name = |symbol: Option<&str>| symbol.map_or("an unnamed kernel".into(), short_name);
        let content = content::Dispatch {
            cards: Vec::new(),
            clock_hz: summary.clock_hz,
            listing: listing::listing(program, &measured, &files),
            kernels: trace.kernels().map(|kernel| name(kernel.symbol.as_deref())).collect(),
            lanes: lanes(trace, &summary),
            unit: coverage.family.target().unit_name,
            units: units_blob,
            paths,
            engines,
        };
        let explanations = measured.kernels.into_iter().map(|kernel| kernel.explanation).collect();
        let details = Details { explanations, loops: measured.loops, regions, documents };
        Ok(Drawing { answer: Answer { coverage, found: summary }, content, details, entry })
    }

    fn write(self, title: &str, diagnostics: Vec<Diagnostic>) -> Result<WrittenPage> {
        self.check_choices()?;
        let Self { file, store, files, picker, entries, .. } = self;
        let name = |&key| content::ClassName { key, name: class_name(key) };
        let index = content::Index {
            title,
            generator: concat!("sqtt ", env!("CARGO_PKG_VERSION")),
            classes: CycleClass::ALL.iter().map(name).collect(),
            files: &files.listed,
            picker: &picker,
        };
        let mut essential = vec![
            store.put_json("index".into(), &index),
            store.put_json("assets".into(), &assets::packed()),
        ];
        essential.extend_from_slice(&files.stored);

        let bytes =
            |blobs: &[Stored]| file.own_bytes() + blobs.iter().map(Stored::page_bytes).sum::<u64>();
        let entries = entries.fitting(self.options.max_size.saturating_sub(bytes(&essential)));
        essential.extend(entries.iter().flat_map(|entry| &entry.essential).cloned());
        let least = bytes(&essential);
        let kept = budget::fitting(&entries, self.options.max_size.saturating_sub(least));
        let left_out = |is_comparison: bool| {
            let rows = picker.iter().filter(|row| (row.part == "kernel") == is_comparison);
            let held = entries.iter().filter(|entry| entry.is_comparison == is_comparison);
            (rows.map(|row| row.launches.len()).sum::<usize>() - held.count()) as u64
        };
        let blobs = essential.iter().chain(kept.iter().map(|part| &part.blob));
        let path = file.path().to_owned();
        let failure = Error::writing(&path);
        let set_aside = file.write(&store.finish().map_err(failure)?, blobs)?;
        Ok(WrittenPage {
            bytes: least + kept.iter().map(|part| part.blob.page_bytes()).sum::<u64>(),
            dispatches_left_out: left_out(false),
            comparisons_left_out: left_out(true),
            waves: entries.iter().map(|entry| entry.waves).sum(),
            waves_in_detail: kept.iter().map(|part| part.waves).sum(),
            sources: files.stored.len() as u64,
            sources_missing: (files.listed.len() - files.stored.len()) as u64,
            sources_changed: files.listed.iter().filter(|file| file.changed).count() as u64,
            set_aside,
            diagnostics,
        })
    }

    fn check_choices(&self) -> Result<()> {
        let mut engines = self.options.detail.iter().map(DetailChoice::engine);
        engines.find(|engine| !self.engines.contains(engine)).map_or(Ok(()), |engine| {
            Err(Error::InvalidOption(format!("--detail: shader engine {engine} traced no wave")))
        })
    }
}
