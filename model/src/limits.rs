//! Bounds that keep a hostile or broken input from exhausting memory.

/// A longer line is skipped, with a warning.
pub const LINE_BYTES: usize = 1 << 20;
pub const SHAPES: usize = 1_000_000;
/// Ops, events and `# hexprof` facts together.
pub const RECORDS_PER_BATCH: usize = 10_000_000;
pub const SESSIONS: usize = 64;
pub const SIMULATED_OP_BYTES: u64 = 4 << 30;
