//! The explorer without a terminal.

mod behaviour;
mod driver;
mod made_up;
mod reading;
mod snapshots;
