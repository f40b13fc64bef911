//! The results of `replay` and `calibrate`.
