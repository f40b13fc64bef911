//! The vector unit, run on a machine and held against things that it does not share code with.

mod ieee;
mod lanes;
mod manual;
mod qfloat;
