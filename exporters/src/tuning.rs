//! The results of `tune`.
