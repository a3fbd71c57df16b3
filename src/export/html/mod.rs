//! One self-contained HTML page: the summary, a timeline and the listing of each dispatch.
//!
//! Its figures are handed in, from the analyses that the command line prints. Only the timeline
//! is streamed here. `docs/report.md` describes the page, whose own code is in `page/`.

mod assets;
mod blobs;
mod budget;
mod content;
mod detail;
mod document;
mod engine;
mod files;
mod listing;
mod scopes;

use std::path::{Path, PathBuf};

use blobs::{BlobStore, Stored};
pub use budget::DetailChoice;
use budget::Optional;
pub use content::{Breakdown, Card, CardPart, Compared, Comparison, Remark, Section, Side};
use document::Document;
use engine::{Recorder, Shared};
use files::SourceFiles;

use super::sources::{Evidence, SourceOptions};
use crate::analysis::{CycleClass, Hotspot, LoopProfile, Phaser, WaitLinker, WaitRow};
use crate::code::short_name;
use crate::error::{Error, Result};
use crate::pipeline::{Input, Subject, marker_clocks};

/// What goes into a page.
#[derive(Clone, Debug, Default)]
pub struct HtmlOptions {
    /// Single instructions are left out to keep the page within this size.
    pub most_bytes: u64,
    /// The waves whose single instructions are wanted. None stands for all.
    pub detail: Vec<DetailChoice>,
    /// Leave out the text of source files.
    pub no_sources: bool,
    pub sources: SourceOptions,
}

/// What the analyses found in one dispatch.
#[derive(Debug, Default)]
pub struct Findings {
    /// Its entry in the picker.
    pub label: String,
    pub cards: Vec<Card>,
    pub clock_hz: Option<u64>,
    pub elapsed_cycles: Option<u64>,
    /// The cycles of all instructions.
    pub total: u64,
    /// The hotspots by instruction, and by source line.
    pub instructions: Vec<Hotspot>,
    pub lines: Vec<Hotspot>,
    pub waits: Vec<WaitRow>,
    /// Each with its caption.
    pub loops: Vec<(LoopProfile, String)>,
}

/// What a page came to.
#[derive(Clone, Debug)]
pub struct Written {
    pub bytes: u64,
    /// The traced waves, and those among them whose single instructions it holds.
    pub waves: u64,
    pub waves_in_detail: u64,
    /// The source files whose text it holds, and those that it names without.
    pub sources: u64,
    pub sources_missing: u64,
    /// Those whose text may not be what was compiled.
    pub sources_changed: u64,
    /// Where the earlier page went, if no checksum tells whether it was edited.
    pub set_aside: Option<PathBuf>,
}

/// A page that is being put together.
#[derive(Debug)]
pub struct HtmlPage {
    document: Document,
    options: HtmlOptions,
    store: BlobStore,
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
        let document = Document::new(path)?;
        Ok(Self {
            store: BlobStore::in_folder(&document.folder()),
            document,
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

    /// How many dispatches it has, and so the position of the next.
    pub fn dispatches(&self) -> usize {
        self.labels.len()
    }

    /// Adds the view of a kernel before and after.
    pub fn compare(&mut self, comparison: &Comparison<'_>) {
        let name = format!("c{}", self.comparisons.len());
        self.essential.push(self.store.put_json(name, comparison));
        self.comparisons.push(comparison.label.clone());
    }

    /// Adds the dispatches of `input`, each with its `findings`.
    pub fn add(&mut self, input: &Input, findings: Vec<Findings>) -> Result<()> {
        let mut findings = findings.into_iter();
        input.for_each(|subject| match findings.next() {
            Some(findings) => self.add_dispatch(subject, findings),
            None => Ok(()),
        })?;
        Ok(())
    }

    fn add_dispatch(&mut self, subject: &Subject<'_>, findings: Findings) -> Result<()> {
        let (program, position) = (subject.program(), self.labels.len());
        let (markers, lags) = marker_clocks(subject)?;
        let shared = Shared {
            subject,
            dispatch: position,
            phaser: Phaser::new(program, subject.gpu()),
            linker: WaitLinker::new(program),
            markers,
            entries: subject.kernels().map(|kernel| kernel.entry).collect(),
            colours: program.ids().map(|_| u16::MAX.into()).collect(),
            counter_names: subject.counter_names(),
            store: &self.store,
            options: &self.options,
        };
        let start =
            |engine| Recorder::new(&shared, engine, lags.get(&engine).cloned().unwrap_or_default());
        let (recorded, _) = subject.fold(start, Recorder::add, Recorder::finish)?;
        let classes = shared.colours.into_iter().map(|colour| colour.into_inner().to_be_bytes());

        let (mut engines, mut optional) = (Vec::new(), Vec::new());
        for recorded in recorded {
            self.waves += recorded.engine.waves as u64;
            self.engines.extend((recorded.engine.waves > 0).then_some(recorded.engine.engine));
            self.essential.push(recorded.table);
            optional.extend(recorded.optional);
            engines.push(recorded.engine);
        }
        let paths = listing::source_paths(program, &findings);
        let evidence =
            Evidence::new(subject.trace().map(|t| t.dispatch), subject.library(), program);
        let files = self.files.add(paths, evidence, &self.options, &self.store);
        let name = |symbol: Option<&str>| symbol.map_or("an unnamed kernel".into(), short_name);
        let dispatch = content::Dispatch {
            cards: &findings.cards,
            clock_hz: findings.clock_hz,
            listing: listing::listing(program, &findings, &files, classes),
            kernels: subject.kernels().map(|kernel| name(kernel.symbol.as_deref())).collect(),
            engines,
        };
        self.essential.push(self.store.put_json(format!("d{position}"), &dispatch));
        self.optional.push(optional);
        let cost = (findings.elapsed_cycles, findings.total);
        if cost > self.costliest.0 {
            self.costliest = (cost, position);
        }
        self.labels.push(findings.label);
        Ok(())
    }

    /// Writes the file. `class_name` words the cycle classes.
    pub fn write(self, title: &str, class_name: fn(CycleClass) -> &'static str) -> Result<Written> {
        self.check_choices()?;
        let Self { document, store, files, mut essential, .. } = self;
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
        essential.extend_from_slice(&files.stored);

        let least = document.own_bytes() + essential.iter().map(Stored::page_bytes).sum::<u64>();
        let kept = budget::fitting(&self.optional, self.options.most_bytes.saturating_sub(least));
        let blobs = essential.iter().chain(kept.iter().map(|part| &part.blob));
        let path = document.path().to_owned();
        let failure = Error::writing(&path);
        let set_aside = document.write(&store.finish().map_err(failure)?, blobs)?;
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
