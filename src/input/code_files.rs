//! The code files of a dispatch, each read only when an address leads into it.

use std::sync::{Arc, OnceLock};

use super::{CodeFormat, CodeInput, Disassembler, Llvm};
use crate::code::{Binary, CodeObject, Function, Symbol, read_listing};
use crate::diagnostic::{Code, Diagnostic};
use crate::error::{Error, Result};
use crate::target::Family;
use crate::units::Pc;

/// One code object with the id that its process knows it by, if its file says.
type Member = (Option<u64>, Arc<dyn CodeObject>);

/// A file of code objects: an ELF, or a bundle or a listing of several.
#[derive(Debug)]
pub struct CodeFile {
    input: CodeInput,
    disassembler: Disassembler,
    members: OnceLock<Result<Vec<Member>, String>>,
}

impl CodeFile {
    /// Reads nothing yet.
    pub fn new(input: CodeInput, disassembler: Disassembler) -> Self {
        Self { input, disassembler, members: OnceLock::new() }
    }

    /// Where the file comes from.
    pub fn input(&self) -> &CodeInput {
        &self.input
    }

    /// Reads the file now, and fails if it holds no code.
    pub fn check(&self) -> Result<()> {
        self.read()
            .as_ref()
            .map(drop)
            .map_err(|reason| Error::invalid(&self.input.blob.name, reason))
    }

    /// The file's code objects. There are none if it cannot be read.
    pub fn members(&self) -> &[Member] {
        self.read().as_deref().unwrap_or_default()
    }

    fn read(&self) -> &Result<Vec<Member>, String> {
        self.members.get_or_init(|| {
            let bytes = self.input.blob.open().map_err(|error| error.reason())?;
            let (name, decoder_for) = (&self.input.blob.name, self.disassembler.decoder_for());
            let member = |binary: Binary| (self.input.id, Arc::new(binary) as _);
            match &self.input.format {
                CodeFormat::Listing => {
                    let listings = read_listing(&bytes.text())?.into_iter();
                    Ok(listings.map(|(id, listing)| (Some(id), Arc::new(listing) as _)).collect())
                }
                CodeFormat::Elf => {
                    Ok(Binary::all_in(name, &bytes, decoder_for)?.into_iter().map(member).collect())
                }
                CodeFormat::MachineCode { gpu, address, symbol } => {
                    let function = (*gpu, *address, symbol.as_str());
                    Ok(vec![member(Binary::from_machine_code(name, bytes, function, decoder_for)?)])
                }
            }
        })
    }

    fn may_hold(&self, id: u64) -> bool {
        self.input.format == CodeFormat::Listing || self.input.id == Some(id)
    }
}

/// The code that a dispatch may have run, most trusted first.
#[derive(Clone, Debug, Default)]
pub struct Library {
    pub files: Vec<Arc<CodeFile>>,
    /// Objects whose files give no id, with the id that they were found to have.
    pub adopted: Vec<(u64, Arc<CodeFile>, Arc<dyn CodeObject>)>,
}

impl Library {
    /// The objects that stand for `id`. There can be several: a listing holds only what ran.
    pub fn objects(&self, id: u64) -> impl Iterator<Item = (&CodeFile, &dyn CodeObject)> {
        let named = self.files.iter().filter(move |file| file.may_hold(id)).flat_map(move |file| {
            let members = file.members().iter().filter(move |member| member.0 == Some(id));
            members.map(|member| (&**file, &*member.1))
        });
        let adopted = self.adopted.iter().filter(move |adopted| adopted.0 == id);
        named.chain(adopted.map(|(_, file, object)| (&**file, &**object)))
    }

    /// The named function that holds `pc`, and its file.
    pub fn symbol_at(&self, pc: Pc) -> Option<(&CodeFile, &Symbol)> {
        self.objects(pc.code_object)
            .find_map(|(file, code)| Some((file, code.symbol_at(pc.address)?)))
    }

    /// Decodes the function that holds `pc`, and tells its file. If the only code there is for
    /// another family, the function says so and has no instructions.
    pub fn function_at(&self, family: Family, pc: Pc) -> Option<(&CodeFile, Function)> {
        let mut objects = self.objects(pc.code_object);
        let found =
            objects.find_map(|(file, code)| Some((file, code.function_at(family, pc.address)?)));
        found.or_else(|| {
            let (file, code) = self.objects(pc.code_object).next()?;
            let gpu = code.gpu().filter(|gpu| gpu.family() != Some(family))?;
            let message = format!("this code is for {gpu}, but the trace is from a {family} GPU");
            let mismatch =
                Diagnostic::new(Code::GpuMismatch, message).in_file(&file.input.blob.name);
            Some((file, Function { diagnostics: vec![mismatch], ..Function::default() }))
        })
    }

    /// The object whose function [`Self::function_at`] would decode.
    pub fn object_at(&self, family: Family, pc: Pc) -> Option<&dyn CodeObject> {
        let mut objects = self.objects(pc.code_object).map(|(_, object)| object);
        objects.find(|object| object.holds(family, pc.address))
    }

    /// Fails if its code objects are to be disassembled by a libLLVM that cannot be loaded.
    pub fn check_disassembler(&self) -> Result<()> {
        let needs_llvm = |file: &Arc<CodeFile>| {
            file.disassembler == Disassembler::Llvm && file.input.format != CodeFormat::Listing
        };
        match self.files.iter().any(needs_llvm).then(Llvm::get) {
            Some(Err(reason)) => Err(Error::nothing_to_decode(reason, Vec::new())),
            _ => Ok(()),
        }
    }

    /// Why the files that may hold one of `ids` could not be read or decoded.
    pub fn diagnostics(&self, ids: &[u64]) -> impl Iterator<Item = Diagnostic> {
        let needed =
            self.files.iter().filter(|file| ids.iter().any(|&id| id == 0 || file.may_hold(id)));
        needed.filter_map(|file| {
            let unreadable = |reason| Diagnostic::new(Code::UnreadableFile, reason);
            match file.read() {
                Err(reason) => Some(unreadable(reason).in_file(&file.input.blob.name)),
                // A bundle may well hold other GPUs' code beside the code that ran.
                Ok(members) if members.iter().any(|m| m.1.disassembler().is_ok()) => None,
                Ok(members) => members.first()?.1.disassembler().err(),
            }
        })
    }
}
