//! A small chip with round constants, so that a test can work out its times by hand.

use hexprof_executor::{Buffer, Cost, DdrTensor, Fault, Machine, Program, TILE_BYTES, Thread};
use hexprof_model::chip::{Chip, Constant};
use hexprof_model::{EventKind, GgmlType, Region, Tensor};

pub(crate) type Outcome = Result<(), Fault>;

pub(crate) const REGION_BYTES: u64 = 8 * TILE_BYTES;

/// A cycle takes a nanosecond and DDR moves one byte in it. Every cost is 0, but for those given.
pub(crate) fn chip(constants: &[(Constant, f64)]) -> Chip {
    let mut chip = Chip::preset("v75").expect("a preset");
    chip.vtcm_bytes = 1 << 20;
    for &constant in Constant::ALL {
        chip.figure_mut(constant).value = if constant.is_rate() { 1.0 } else { 0.0 };
    }
    for &(constant, value) in [(Constant::Clock, 1000.0), (Constant::HvxCopy, 1.0)].iter().chain(constants) {
        chip.figure_mut(constant).value = value;
    }
    chip
}

/// An input and an output of 64 KiB each.
pub(crate) fn tensors() -> [DdrTensor; 2] {
    let tensor = Tensor::contiguous(GgmlType::F32, [128, 128, 1, 1]);
    [(); 2].map(|()| DdrTensor::zeroed(&tensor).expect("a small tensor"))
}

/// `kernel` gets the regions `input`, `weights` and `output`.
pub(crate) fn run_on(
    chip: &Chip,
    tensors: Option<&mut [DdrTensor]>,
    kernel: impl FnOnce(&mut Machine, [Buffer; 3]) -> Outcome,
) -> Result<Program, Fault> {
    let names = ["input", "weights", "output"];
    let plan: Vec<_> =
        (0..).zip(names).map(|(index, name)| Region::new(name, index * REGION_BYTES, REGION_BYTES)).collect();
    let mut machine = Machine::new(chip, &plan, tensors)?;
    let regions = names.map(|name| machine.region(name).expect("a planned region"));
    kernel(&mut machine, regions)?;
    machine.finish()
}

/// Without data.
pub(crate) fn program(kernel: impl FnOnce(&mut Machine, [Buffer; 3]) -> Outcome) -> Program {
    run_on(&chip(&[]), None, kernel).expect("a sound kernel")
}

pub(crate) fn compute(thread: &mut Thread, tile: u64, cycles: u64) -> Outcome {
    thread.hvx(EventKind::HVX_COMP, tile, &[Cost::Copy(cycles)], |_| Ok(()))
}
