//! A stand-in for the emulator that a fit can ask thousands of times.
//!
//! One run takes seconds, so a search cannot try many chips. But an op's time is a sum of costs along its
//! longest chain, and so is linear in those costs until another chain becomes the longest. One more run for each
//! constant gives the slopes, and the fit works on those.

use hexprof_model::chip::{Chip, Constant};

/// Errors up to about this size count by their square, and larger ones by much less. An op that the model does
/// not describe must not bend the constants for all others.
const USUAL_ERROR: f64 = 0.08;
/// How far a guessed constant is thought to be from its starting value, as a logarithm.
const GUESS_SPREAD: f64 = 0.7;
/// The same for one that the pipeline or a published rate bounds. A packet takes one or two cycles on any chip.
const BOUNDED_SPREAD: f64 = 0.15;
const BOUNDED: [Constant; 4] =
    [Constant::Packet, Constant::VectorPacket, Constant::DdrBandwidth, Constant::HmxTile];
/// The search moves one constant at a time by a factor, first by e to this power and then by ever less.
const FIRST_STEP: f64 = 0.5;
const HALVINGS: usize = 9;
const MAX_SWEEPS: usize = 200;

/// A constant as a time, which for a rate is its inverse.
pub(super) fn cost(chip: &Chip, constant: Constant) -> f64 {
    if constant.is_rate() { chip[constant].recip() } else { chip[constant] }
}

pub(super) fn set_cost(chip: &mut Chip, constant: Constant, cost: f64) {
    let value = if constant.is_rate() { cost.recip() } else { cost };
    let range = constant.range();
    chip.figure_mut(constant).value = value.clamp(*range.start(), *range.end());
}

/// The cycles of each shape on one chip, and how they grow with each constant's cost.
pub(super) struct Slopes {
    pub chip: Chip,
    pub cycles: Vec<f64>,
    pub by_constant: Vec<ConstantSlopes>,
}

pub(super) struct ConstantSlopes {
    pub constant: Constant,
    pub by_shape: Vec<f64>,
}

/// What one fit must match.
pub(super) struct FitGoal<'a> {
    /// The device's cycles for each shape. `None` for one that is left out.
    pub measured: &'a [Option<f64>],
    /// The constants that may change.
    pub free: &'a [Constant],
    /// The free constants are drawn towards this chip's, and the others are taken from it.
    pub prior: &'a Chip,
}

impl Slopes {
    /// The largest share of a shape's time that is due to the constant.
    pub(super) fn largest_share(&self, constant: Constant) -> f64 {
        let slopes =
            self.by_constant.iter().filter(|own| own.constant == constant).flat_map(|own| &own.by_shape);
        let shares =
            slopes.zip(&self.cycles).map(|(slope, cycles)| slope * cost(&self.chip, constant) / cycles);
        shares.fold(0.0, f64::max)
    }

    pub(super) fn fit(&self, target: &FitGoal<'_>) -> Chip {
        let mut chip = target.prior.clone();
        let mut least = self.loss(&chip, target);
        for step in std::iter::successors(Some(FIRST_STEP), |step| Some(step / 2.0)).take(HALVINGS) {
            for _ in 0..MAX_SWEEPS {
                let before = least;
                for (&constant, shift) in target.free.iter().flat_map(|free| [(free, step), (free, -step)]) {
                    let kept = cost(&chip, constant);
                    set_cost(&mut chip, constant, kept * shift.exp());
                    let loss = self.loss(&chip, target);
                    if loss < least {
                        least = loss;
                    } else {
                        set_cost(&mut chip, constant, kept);
                    }
                }
                if least >= before {
                    break;
                }
            }
        }
        chip
    }

    fn loss(&self, chip: &Chip, target: &FitGoal<'_>) -> f64 {
        let mut predicted = self.cycles.clone();
        for ConstantSlopes { constant, by_shape } in &self.by_constant {
            let change = cost(chip, *constant) - cost(&self.chip, *constant);
            predicted.iter_mut().zip(by_shape).for_each(|(cycles, slope)| *cycles += slope * change);
        }
        let errors = predicted.iter().zip(target.measured);
        let errors =
            errors.filter_map(|(predicted, measured)| Some((predicted.max(1.0) / (*measured)?).ln()));
        let misfit: f64 = errors.map(|error| (error / USUAL_ERROR).hypot(1.0) - 1.0).sum();
        let surprise = |&constant: &Constant| {
            let spread = if BOUNDED.contains(&constant) { BOUNDED_SPREAD } else { GUESS_SPREAD };
            ((chip[constant] / target.prior[constant]).ln() / spread).powi(2) / 2.0
        };
        misfit + target.free.iter().map(surprise).sum::<f64>()
    }
}
