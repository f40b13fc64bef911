//! The columns of a table of hotspots, defined once for the terminal, Markdown, the page and the TUI.
//!
//! A [`KeyColumn`] says which ops a group holds, and a [`Figure`] what they cost. Each table only chooses
//! columns and lays them out.

mod figure;
mod key;

pub use self::figure::{Figure, bounds_note};
pub use self::key::{KeyColumn, phases, roles};
