//! The code view of a hot op, folded away in its card.

use std::collections::BTreeMap;

use hexprof_analyzer::code::CodeView;

use super::html::document;
use crate::code::profile_document;
use crate::markup::{Markup, html};

/// The code of the report's groups, by their numbers. Source text is shown where a view has it.
pub type GroupCode = BTreeMap<usize, CodeView>;

/// How many rows of each of the code's tables the page shows.
pub const CODE_ROWS: usize = 8;
/// The width of a listing, in characters.
const WIDTH: usize = 140;

/// Only the costliest group's starts open.
pub(super) fn details(view: &CodeView, rank: usize) -> Markup {
    html! {
        details(class = "hot-code", open ?= rank == 1) {
            summary : "Code: hot functions, loops and lines";
            : document(&profile_document(view, CODE_ROWS, WIDTH));
        }
    }
}
