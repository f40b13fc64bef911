//! `hexprof code` on a library.

use std::path::Path;
use std::sync::Arc;

use anyhow::{Context, Result, anyhow, bail};
use hexprof_analyzer::code::{AnnotatedListing, FunctionCounts, LibraryView, ResolvedAddress};
use hexprof_emulator::{Function, Inspector, Library};
use hexprof_exporters::code::library_document;

use super::Code;
use crate::output::Caveats;

const FUNCTIONS_SHOWN: usize = 30;

pub(super) fn open(path: &Path) -> Result<Arc<Library>> {
    Library::open(path).map(Arc::new).with_context(|| format!("cannot read {}", path.display()))
}

pub(super) fn show(command: &Code) -> Result<()> {
    let library = open(&command.input)?;
    let inspector = Inspector::new(Arc::clone(&library));
    let mut chosen = Vec::new();
    for name in &command.function {
        chosen.extend(named(&inspector, name)?);
    }
    let counted = if chosen.is_empty() { inspector.functions().collect() } else { chosen.clone() };
    let counts = counted.iter().map(|function| FunctionCounts::of(&inspector.outline(function)));
    let mut view = LibraryView::new(counts.collect());
    view.architecture = library.architecture();
    library.sha256().clone_into(&mut view.sha256);
    view.has_lines = library.has_lines();
    let mut sources = command.sources.sources(&command.input);
    for function in chosen {
        view.listings.push(AnnotatedListing::new(inspector.listing(function), |frame| sources.line(frame)));
    }
    for &address in &command.address {
        let offset = address.wrapping_sub(command.base.unwrap_or(0));
        let function = inspector.function_at(offset).ok_or_else(|| outside(&library, address, offset))?;
        view.addresses.push(ResolvedAddress::new(address, offset, &inspector.listing(function)));
    }
    let warnings = Vec::from_iter(sources.warning());
    let caveats = Caveats { simulated: false, warnings: &warnings };
    command.format.print(&view, caveats, || library_document(&view, command.top.unwrap_or(FUNCTIONS_SHOWN)))
}

/// Static functions of different files may share a name.
pub(super) fn named<'a>(inspector: &'a Inspector, name: &str) -> Result<Vec<&'a Function>> {
    const MAX_SUGGESTED: usize = 8;
    let found: Vec<_> = inspector.functions().filter(|function| function.name == name).collect();
    if !found.is_empty() {
        return Ok(found);
    }
    let names = inspector.functions().map(|function| function.name.as_str());
    let alike: Vec<_> = names.filter(|other| other.contains(name)).take(MAX_SUGGESTED).collect();
    if alike.is_empty() {
        bail!(
            "the library has no function `{name}`. It may have been inlined: name the function that calls it"
        );
    }
    bail!("the library has no function `{name}`. It has {}", alike.join(", "))
}

fn outside(library: &Library, address: u32, offset: u32) -> anyhow::Error {
    let span = library.span();
    if span.contains(&offset) {
        return anyhow!(
            "{address:#x} is in the library, but in none of its functions: it is data or padding"
        );
    }
    anyhow!(
        "{address:#x} is outside the library, which spans {:#x} bytes. Give --base the address at which it was \
         loaded, as the crash report lists it",
        span.len()
    )
}
