//! Bounds that keep a hostile or broken input from exhausting memory.

/// A longer line is skipped, with a warning.
pub const LINE_BYTES: usize = 1 << 20;
/// Distinct shapes in one log.
pub const SHAPES: usize = 1_000_000;
/// Ops, events and `# hexprof` facts together.
pub const RECORDS_PER_BATCH: usize = 10_000_000;
/// Sessions in one log.
pub const SESSIONS: usize = 64;
/// All the tensors of one op that the executor runs.
pub const SIMULATED_OP_BYTES: u64 = 4 << 30;
