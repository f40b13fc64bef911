//! Whether a run is within a budget.
