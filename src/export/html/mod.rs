//! One self-contained HTML page: the summary, a timeline and the listing of each dispatch.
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
mod file;
mod files;
mod listing;
mod scopes;

use std::path::{Path, PathBuf};
use std::sync::Arc;

use blobs::{BlobStore, Stored};
use budget::Optional;
use cards::Details;
use dispatch::{Drawn, Findings, Timeline};
use file::PageFile;
use files::SourceFiles;

use super::sources::Evidence;
use crate::analysis::summary::{self, Summary};
use crate::analysis::wording::class_name;
use crate::analysis::{CycleClass, loops, waits};
use crate::code::short_name;
use crate::error::{Error, Result};
use crate::pipeline::{Answer, Capture, Report, Selection, Takes, Trace};

pub use budget::DetailChoice;

/// What goes into a page.
#[derive(Clone, Debug, Default)]
pub struct HtmlOptions {
    /// Single instructions are left out to keep the page within this size.
    pub most_bytes: u64,
    /// The waves whose single instructions are wanted. None stands for all.
    pub detail: Vec<DetailChoice>,
    /// Leave out the text of source files.
    pub no_sources: bool,
    pub sources: Vec<PathBuf>,
    pub source_map: Vec<(String, PathBuf)>,
}

/// What a page came to.
#[derive(Clone, Debug)]
pub struct Written {
    pub bytes: u64,
    /// The traced waves, and the waves whose single instructions the page holds.
    pub waves: u64,
    pub waves_in_detail: u64,
    /// The source files whose text the page holds, and the files that it names without their text.
    pub sources: u64,
    pub sources_missing: u64,
    /// The source files whose text may not be what was compiled.
    pub sources_changed: u64,
    /// Where the earlier page went, if no checksum tells whether it was edited.
    pub set_aside: Option<PathBuf>,
}

/// A page that is being put together.
#[derive(Debug)]
pub struct HtmlPage {
    file: PageFile,
    options: HtmlOptions,
    store: Arc<BlobStore>,
    files: SourceFiles,
    /// The entries of the picker.
    labels: Vec<String>,
    comparisons: Vec<String>,
    /// The elapsed and the total cycles of the dispatch that took longest, and its position.
    costliest: ((Option<u64>, u64), usize),
    essential: Vec<Stored>,
    /// By dispatch.
    optional: Vec<Vec<Optional>>,
    waves: u64,
    /// The engines that have traced waves.
    engines: Vec<u32>,
}

fn engine_blob(dispatch: usize, engine: u32, part: &str) -> String {
    format!("d{dispatch}e{engine}{part}")
}

impl HtmlPage {
    /// Fails if `path` cannot be written, or holds something other than an unedited page.
    pub fn new(path: &Path, options: HtmlOptions) -> Result<Self> {
        let file = PageFile::new(path)?;
        Ok(Self {
            store: BlobStore::in_folder(&file.folder()).into(),
            file,
            options,
            files: SourceFiles::default(),
            labels: Vec::new(),
            comparisons: Vec::new(),
            costliest: Default::default(),
            essential: Vec::new(),
            optional: Vec::new(),
            waves: 0,
            engines: Vec::new(),
        })
    }

    /// Adds the selected dispatches of `capture`, and returns their summary.
    pub fn add(&mut self, capture: &Capture, selection: &Selection) -> Result<Report<Summary>> {
        Ok(self.add_dispatches(capture, selection, Takes::WAVES, "")?.0)
    }

    /// Also returns each dispatch's position in the page, which shows none that has only totals.
    fn add_dispatches(
        &mut self,
        capture: &Capture,
        selection: &Selection,
        takes: Takes,
        prefix: &str,
    ) -> Result<(Report<Summary>, Vec<Option<usize>>)> {
        // A comparison needs every instruction.
        let summary = summary::Options { unabridged: !prefix.is_empty() };
        let (mut views, mut positions) = (Vec::new(), Vec::new());
        let report = Report::of(capture, selection, takes, |trace| {
            positions.push(trace.totals().is_none().then_some(self.optional.len()));
            if trace.totals().is_some() {
                return trace.analyse(&summary);
            }
            self.add_dispatch(trace, summary.clone()).map(|(answer, view)| {
                views.push(view);
                answer
            })
        })?;
        // A dispatch's name and cards depend on the other dispatches.
        let shown = report.dispatches.iter().zip(&positions).filter_map(|(a, p)| Some((a, (*p)?)));
        for ((answer, position), (content, details)) in shown.zip(views) {
            let content =
                content::Dispatch { cards: cards::cards(answer, &details, &report), ..content };
            self.essential.push(self.store.put_json(format!("d{position}"), &content));
            self.labels.push(format!("{prefix}{}", cards::label(answer)));
            let cost = (answer.coverage.elapsed_cycles, content.listing.total);
            if cost > self.costliest.0 {
                self.costliest = (cost, position);
            }
        }
        Ok((report, positions))
    }

    fn add_dispatch(
        &mut self,
        trace: &Trace<'_>,
        summary: summary::Options,
    ) -> Result<(Answer<Summary>, (content::Dispatch, Details))> {
        let timeline = Timeline::new(self.optional.len(), self.store.clone(), self.options.clone());
        let all = (timeline, summary, waits::Options::default(), loops::Options::default());
        let (Answer { coverage, found }, documents) = crate::analysis::with_cards(trace, all)?;
        let (
            Drawn { engines: recorded, colours, regions, by_instruction, by_line },
            summary,
            waits,
            loops,
        ) = found;

        let (mut engines, mut optional) = (Vec::new(), Vec::new());
        for recorded in recorded {
            self.waves += recorded.engine.waves as u64;
            self.engines.extend((recorded.engine.waves > 0).then_some(recorded.engine.engine));
            self.essential.push(recorded.table);
            optional.extend(recorded.optional);
            engines.push(recorded.engine);
        }
        self.optional.push(optional);

        let findings = Findings {
            total: by_instruction.overall.total,
            instructions: by_instruction.hotspots,
            lines: by_line.hotspots,
            waits: waits.waits,
            loops: loops.rows,
        };
        let program = trace.program();
        let evidence = Evidence::new(trace.raw().map(|raw| raw.dispatch), trace.library(), program);
        let files = self.files.add(
            listing::source_paths(program, &findings),
            evidence,
            &self.options,
            &self.store,
        );
        let name = |symbol: Option<&str>| symbol.map_or("an unnamed kernel".into(), short_name);
        let content = content::Dispatch {
            cards: Vec::new(),
            clock_hz: summary.clock_hz,
            listing: listing::listing(program, &findings, &files, colours.into_iter()),
            kernels: trace.kernels().map(|kernel| name(kernel.symbol.as_deref())).collect(),
            engines,
        };
        let details = Details { loops: findings.loops, regions, documents };
        Ok((Answer { coverage, found: summary }, (content, details)))
    }

    pub fn write(self, title: &str) -> Result<Written> {
        self.check_choices()?;
        let Self { file, store, files, mut essential, .. } = self;
        let name = |&key| content::ClassName { key, name: class_name(key) };
        let index = content::Index {
            title,
            generator: concat!("sqtt ", env!("CARGO_PKG_VERSION")),
            classes: CycleClass::ALL.iter().map(name).collect(),
            files: &files.listed,
            dispatches: &self.labels,
            costliest: self.costliest.1,
            comparisons: &self.comparisons,
        };
        essential.push(store.put_json("index".into(), &index));
        essential.push(store.put_json("modules".into(), &assets::modules()));
        essential.extend_from_slice(&files.stored);

        let least = file.own_bytes() + essential.iter().map(Stored::page_bytes).sum::<u64>();
        let kept = budget::fitting(&self.optional, self.options.most_bytes.saturating_sub(least));
        let blobs = essential.iter().chain(kept.iter().map(|part| &part.blob));
        let path = file.path().to_owned();
        let failure = Error::writing(&path);
        let set_aside = file.write(&store.finish().map_err(failure)?, blobs)?;
        Ok(Written {
            bytes: least + kept.iter().map(|part| part.blob.page_bytes()).sum::<u64>(),
            waves: self.waves,
            waves_in_detail: kept.iter().map(|part| part.waves).sum(),
            sources: files.stored.len() as u64,
            sources_missing: (files.listed.len() - files.stored.len()) as u64,
            sources_changed: files.listed.iter().filter(|file| file.changed).count() as u64,
            set_aside,
        })
    }

    fn check_choices(&self) -> Result<()> {
        let mut engines = self.options.detail.iter().map(DetailChoice::engine);
        engines.find(|engine| !self.engines.contains(engine)).map_or(Ok(()), |engine| {
            Err(Error::InvalidOption(format!("--detail: shader engine {engine} traced no wave")))
        })
    }
}
