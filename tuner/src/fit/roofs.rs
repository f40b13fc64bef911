//! Keeps fitted rates and the hardware's peaks consistent, so that no simulated op beats its roofline.

use hexprof_model::NSEC_PER_USEC;
use hexprof_model::chip::{Basis, Chip, Constant, Figure};

use super::least_squares::{COARSE_NOISE, FitProblem};
use super::sample::FitSample;

/// An op that reaches this share of a roof puts the roof itself in doubt.
const NEAR: f64 = 0.95;
/// A rate this little beyond its roof is the same figure, rounded.
const ROUNDING: f64 = 1.001;
const TILE_KILOFLOPS: f64 = 65.536;

/// A rate, and its value at its roof.
pub(super) struct RateLimit {
    pub(super) rate: Constant,
    pub(super) limit: f64,
}

struct RateAndRoof {
    rate: Constant,
    roof: Constant,
    /// From the rate's unit to the roof's, and back.
    convert: fn(f64) -> f64,
    /// An op's work in the roof's unit, times nanoseconds.
    work: fn(&FitSample) -> f64,
}

const PAIRS: [RateAndRoof; 2] = [
    RateAndRoof {
        rate: Constant::DdrBandwidth,
        roof: Constant::PeakDdr,
        convert: |gbps| gbps,
        work: |sample| sample.program.ddr_bytes.iter().sum::<u64>() as f64,
    },
    RateAndRoof {
        rate: Constant::HmxTile,
        roof: Constant::PeakHmx,
        convert: |ns_or_tflops| TILE_KILOFLOPS / ns_or_tflops,
        work: |sample| sample.program.tile_multiplies as f64 * TILE_KILOFLOPS,
    },
];

impl RateAndRoof {
    fn is_beyond(&self, chip: &Chip) -> bool {
        (self.convert)(chip[self.rate]) > chip[self.roof] * ROUNDING
    }
}

pub(super) fn is_same(rate: f64, other: f64) -> bool {
    rate.max(other) <= rate.min(other) * ROUNDING
}

/// A free rate that `fitted` has beyond a roof that no op comes near.
/// Simulated times are exact, so their rates are never in doubt.
pub(super) fn broken(problem: &FitProblem, fitted: &Chip) -> Option<RateLimit> {
    let is_near = |pair: &RateAndRoof, sample: &FitSample| {
        (pair.work)(sample) / (sample.measured.usec * NSEC_PER_USEC as f64) >= NEAR * fitted[pair.roof]
    };
    let mut beyond = PAIRS.iter().filter(|pair| {
        problem.noise >= COARSE_NOISE && problem.free.contains(&pair.rate) && pair.is_beyond(fitted)
    });
    let pair = beyond.find(|pair| !problem.samples.iter().any(|sample| is_near(pair, sample)))?;
    Some(RateLimit { rate: pair.rate, limit: (pair.convert)(fitted[pair.roof]) })
}

/// Lifts each roof that a fitted rate has passed. A roof is never lowered.
pub(super) fn raise(chip: &mut Chip, source: &str) {
    for pair in &PAIRS {
        let peak = (pair.convert)(chip[pair.rate]);
        if pair.is_beyond(chip) && pair.roof.range().contains(&peak) {
            *chip.figure_mut(pair.roof) = Figure::new(peak, Basis::Fitted, source);
        }
    }
}
