//! The results of `tiling`.
