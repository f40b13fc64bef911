//! The tables of the vector unit.

/// The text of each table.
pub(super) const TABLES: &[&str] = &[
    include_str!("../../tables/hvx/alu.txt"),
    include_str!("../../tables/hvx/multiply.txt"),
    include_str!("../../tables/hvx/permute.txt"),
    include_str!("../../tables/hvx/shift.txt"),
    include_str!("../../tables/hvx/float.txt"),
    include_str!("../../tables/hvx/memory.txt"),
    include_str!("../../tables/hvx/undefined.txt"),
];
