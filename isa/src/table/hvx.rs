//! The tables of the vector unit.

/// The text of each table.
pub(super) const TABLES: &[&str] = &[];
