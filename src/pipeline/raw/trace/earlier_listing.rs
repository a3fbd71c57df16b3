//! Choosing between a dispatch's code objects and the `code.json` of an earlier export.
//!
//! A code object beside a trace may be another build than the one that ran.

use std::sync::Arc;

use super::RawTrace;
use crate::input::{CodeFile, CodeFormat, Library};
use crate::isa::Facts;
use crate::parallel;
use crate::pipeline::raw::capture::RawDispatch;
use crate::pipeline::raw::inference::fits_exactly;
use crate::stitch::Stitcher;
use crate::units::Pc;
use crate::wave::Decoder;

/// The code that is trusted most.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Preferred {
    CodeObjects,
    Listings,
}

pub(crate) fn is_listing(file: &CodeFile) -> bool {
    file.input().format == CodeFormat::Listing
}

/// A listing that names branch targets by labels does not give their offsets.
fn stitches_alike(own: &Facts, listed: &Facts) -> bool {
    (own.class, own.role) == (listed.class, listed.role)
        && listed.target_offset.is_none_or(|offset| own.target_offset == Some(offset))
}

impl RawDispatch<'_> {
    /// With [`Preferred::Listings`], listings replace the code objects that they list.
    pub(crate) fn library_preferring(&self, preferred: Preferred) -> Library {
        let mut library = self.library();
        if preferred == Preferred::CodeObjects || library.files.iter().all(|file| is_listing(file))
        {
            return library;
        }
        let disassembler = self.capture.options.disassembler;
        let earlier = self.input.listing.clone().map(|input| CodeFile::new(input, disassembler));
        let given = library.files.extract_if(.., |file| is_listing(file));
        let listings: Vec<_> = given.chain(earlier.map(Arc::new)).collect();
        let listed = || listings.iter().flat_map(|file| file.members()).map(|member| member.0);
        library.files.retain(|file| listed().all(|id| id != file.input().id));
        library.files.splice(..0, listings);
        library
    }
}

impl RawTrace<'_> {
    /// The library that prefers listings, if a listing has code that this trace's code objects
    /// lack or contradict.
    pub(crate) fn rival_library(&self) -> Option<Library> {
        let files = &self.library.files;
        let has_listing =
            self.dispatch.input.listing.is_some() || files.iter().any(|file| is_listing(file));
        if !has_listing || files.iter().all(|file| is_listing(file)) {
            return None;
        }
        let (family, program) = (self.family(), self.program());
        let rival = self.dispatch.library_preferring(Preferred::Listings);
        let differs = |pc| {
            let listed = rival.function_at(family, pc).filter(|found| is_listing(found.0));
            let mut listed = listed.into_iter().flat_map(|found| found.1.instructions);
            program.find(pc).is_none()
                || listed.any(|listed| {
                    let own = program.find(Pc { address: listed.address, ..pc });
                    own.is_none_or(|own| !stitches_alike(&program[own].facts, &listed.facts))
                })
        };
        self.roots().into_iter().any(differs).then_some(rival)
    }

    /// How many traced waves fit its code exactly.
    pub(crate) fn fitting_waves(&self) -> usize {
        if self.program().instructions().is_empty() {
            return 0;
        }
        let stitcher = Stitcher::new(self.program());
        let engines = parallel::map(&self.engines, |engine| {
            let batches = Decoder::new(&engine.buffer(), &engine.prescan, &self.loads);
            let tracks = batches.flat_map(|batch| batch.tracks);
            tracks.map(|track| usize::from(fits_exactly(&stitcher, track))).sum::<usize>()
        });
        engines.into_iter().sum()
    }
}
