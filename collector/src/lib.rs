//! Turns Hexagon profile logs into batches, and captures them from devices.

pub mod capture;
mod decode;

pub use decode::decode;
