//! What a chip is made of, and how fast each part runs. Chips are data: see `model/chips/`.

mod constant;
mod file;
mod model_error;

use std::ops::Index;

use serde::Serialize;

pub use constant::{Basis, Constant, Figure};
pub use file::ChipError;
pub use model_error::ModelError;

use crate::RunInfo;

/// The backend runs at most this many HVX threads.
pub const MAX_HVX_THREADS: u32 = 10;
const MAX_VTCM_BYTES: u64 = 1 << 30;

/// `chip[Constant::Clock]` is a constant's value.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Chip {
    /// A preset's name such as `v79`, or the name in a chip file.
    pub name: String,
    /// 75 for v75.
    pub arch: u32,
    /// How many threads can use the vector unit at once.
    pub hvx_threads: u32,
    /// The size of the on-chip memory that kernels work in.
    pub vtcm_bytes: u64,
    /// On a device's MUL_MAT shapes, each left out of the fit in turn. `None` unless these very constants
    /// were fitted to a device.
    pub mul_mat_error: Option<ModelError>,
    /// In the order of [`Constant::ALL`].
    figures: Vec<Figure>,
}

/// The hardware's peaks, which no kernel need reach.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Roofs {
    /// The bandwidth of main memory.
    pub ddr_gbps: Figure,
    /// HMX's fp16 arithmetic.
    pub hmx_tflops: Figure,
    /// fp16, over all threads.
    pub hvx_gflops: Figure,
    /// For the kernels in which HMX multiplies integers.
    pub hmx_integer_tops: Figure,
}

impl Chip {
    /// This chip with the threads and VTCM that a log states. They belong to the part and its settings,
    /// not to the architecture. Figures that no chip can have are passed over.
    #[must_use]
    pub fn as_in_run(mut self, run: &RunInfo) -> Self {
        let threads = run.hvx_threads.filter(|threads| (1..=MAX_HVX_THREADS).contains(threads));
        let vtcm = run.vtcm_bytes.filter(|bytes| (1..=MAX_VTCM_BYTES).contains(bytes));
        self.hvx_threads = threads.unwrap_or(self.hvx_threads);
        self.vtcm_bytes = vtcm.unwrap_or(self.vtcm_bytes);
        self
    }

    /// A constant's value, with where it comes from.
    pub fn figure(&self, constant: Constant) -> &Figure {
        &self.figures[constant as usize]
    }

    /// For changing a constant, as a fit does. The new value is not checked.
    pub fn figure_mut(&mut self, constant: Constant) -> &mut Figure {
        &mut self.figures[constant as usize]
    }

    /// Its peaks, for as many HVX threads as it has.
    pub fn roofs(&self) -> Roofs {
        let mut hvx_gflops = self.figure(Constant::PeakHvx).clone();
        hvx_gflops.value *= f64::from(self.hvx_threads);
        Roofs {
            ddr_gbps: self.figure(Constant::PeakDdr).clone(),
            hmx_tflops: self.figure(Constant::PeakHmx).clone(),
            hvx_gflops,
            hmx_integer_tops: self.figure(Constant::PeakHmxInteger).clone(),
        }
    }
}

impl Index<Constant> for Chip {
    type Output = f64;

    fn index(&self, constant: Constant) -> &f64 {
        &self.figure(constant).value
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_constant_of_every_preset_names_its_source() {
        for name in Chip::preset_names() {
            let chip = Chip::preset(name).unwrap();
            assert_eq!(format!("v{}", chip.arch), chip.name);
            assert!(Constant::ALL.iter().all(|constant| !chip.figure(*constant).source.is_empty()), "{name}");
        }
    }

    #[test]
    fn a_log_names_its_chip_and_overrides_its_size() {
        let mut run = RunInfo::default();
        assert_eq!(Chip::of_run(&run), None);
        run.arch = Some(79);
        run.hvx_threads = Some(2);
        run.vtcm_bytes = Some(0);
        let chip = Chip::of_run(&run).unwrap();
        assert_eq!((chip.name.as_str(), chip.hvx_threads, chip.vtcm_bytes), ("v79", 2, 8 << 20));
        assert!((chip.roofs().hvx_gflops.value / chip[Constant::PeakHvx] - 2.0).abs() < 1e-9);
        run.settings.insert(crate::setting::CHIP.into(), "v75".into());
        assert_eq!(Chip::of_run(&run).unwrap().arch, 75);
    }
}
