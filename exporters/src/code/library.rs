//! A library's functions, the listing of some, and where crash addresses lie.

use hexprof_analyzer::code::{FunctionCounts, LibraryView, ResolvedAddress};
use hexprof_model::figures::{count, counted};

use super::{HOW_TO_GET_LINES, listing};
use crate::document::{Column, Document, Table};

/// A table of the library's first `top` functions, or the listings and addresses if any were asked for.
pub fn library_document(view: &LibraryView, top: usize) -> Document {
    let mut page = Document::new();
    if view.listings.is_empty() && view.addresses.is_empty() {
        overview(&mut page, view, top);
    }
    for address in &view.addresses {
        resolved(&mut page, address);
    }
    for function in &view.listings {
        page.append(listing::document(function));
    }
    if !view.has_lines {
        page.note(format!("It has no source lines. {HOW_TO_GET_LINES}"));
    }
    page
}

fn overview(page: &mut Document, view: &LibraryView, top: usize) {
    let code = format!(
        "v{}, {}, {}, {}",
        view.architecture,
        counted(view.functions.len() as u64, "function"),
        counted(view.packets, "packet"),
        counted(view.unknown_words, "unknown word")
    );
    page.fields([("Code", code), ("SHA-256", view.sha256.clone())]);
    let mut table = Table::new([
        Column::code("function").whole_if_room(),
        Column::number("packets"),
        Column::number("loops").foldable_with_title().kept_if_room(),
        Column::number("spills"),
        Column::number("soft floats"),
        Column::number("divides"),
        Column::number("unknown").foldable_with_title(),
    ]);
    view.functions.iter().take(top).for_each(|function| table.row(row(function)));
    page.table(table);
    let rest = match view.functions.len().saturating_sub(top) {
        0 => String::new(),
        rest => format!(" {} not shown: raise -n.", counted(rest as u64, "more function")),
    };
    page.note(format!(
        "In brackets: how many are inside a loop. These are places in the code, not how often they run. A \
         spill is a vector load or store at a fixed place on the stack. --function NAME lists one.{rest}"
    ));
}

fn row(function: &FunctionCounts) -> [String; 7] {
    let marked = |all: u64, in_loops: u64| match in_loops {
        0 => count(all),
        _ => format!("{} ({})", count(all), count(in_loops)),
    };
    [
        function.name.clone(),
        count(function.packets),
        count(function.loops),
        marked(function.vector_spills, function.vector_spills_in_loops),
        marked(function.soft_floats, function.soft_floats_in_loops),
        marked(function.divides, function.divides_in_loops),
        if function.unknown_words == 0 { String::new() } else { count(function.unknown_words) },
    ]
}

fn resolved(page: &mut Document, address: &ResolvedAddress) {
    page.heading(format!("{:#x} is {}+{:#x}", address.address, address.function, address.function_offset));
    let frames = address.frames.iter().enumerate().map(|(depth, frame)| {
        let place = frame.file.as_ref().zip(frame.line).map(|(file, line)| format!(" at {file}:{line}"));
        (
            if depth == 0 { "In" } else { "Inlined into" },
            format!("{}{}", frame.function, place.unwrap_or_default()),
        )
    });
    page.fields(frames.chain([("Packet", format!("{{ {} }}", address.text.join("; ")))]));
}
