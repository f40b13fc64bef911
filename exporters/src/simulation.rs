//! The results of `sim`.
