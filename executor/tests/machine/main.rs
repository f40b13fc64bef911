//! The machine as a kernel outside the crate sees it.

mod data;
mod hazards;
mod log;
mod rig;
mod timing;
