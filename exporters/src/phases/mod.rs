//! The results of `phases`.
