//! The results of `diff`, `check` and `sweep`.
