//! The frames of a differential flamegraph.
//!
//! inferno's own differential colours a frame by its self time, which only the innermost frames have here. So
//! each frame is instead named and coloured by the change of all that is under it.

use foldhash::HashMap;
use hexprof_analyzer::stacks::Stack;
use inferno::flamegraph::color::Color;

use crate::diff::words::change;

/// Runs drift by this much.
const LEAST_CHANGE: f64 = 0.05;
const UNCHANGED: [f64; 3] = [226.0, 228.0, 232.0];
/// Light enough for black text.
const SLOWER: [f64; 3] = [250.0, 105.0, 95.0];
const FASTER: [f64; 3] = [90.0, 160.0, 250.0];
/// The least change that is coloured already gets this much of its colour.
const LEAST_STRENGTH: f64 = 0.25;

/// A frame's weight in both runs.
#[derive(Clone, Copy, Default)]
pub(super) struct Weights {
    before: f64,
    after: f64,
}

impl Weights {
    /// What follows its name.
    pub(super) fn label(self) -> String {
        if self.before == 0.0 {
            " (new)".to_owned()
        } else {
            format!(" ({})", change(self.after / self.before - 1.0))
        }
    }

    /// Full at twice or half the time.
    pub(super) fn colour(self) -> Color {
        let ratio = self.after / self.before;
        let full = if ratio > 1.0 { SLOWER } else { FASTER };
        let strength = if (ratio - 1.0).abs() < LEAST_CHANGE {
            0.0
        } else {
            LEAST_STRENGTH + (1.0 - LEAST_STRENGTH) * ratio.log2().abs().min(1.0)
        };
        let [r, g, b] =
            [0, 1, 2].map(|part| (UNCHANGED[part] + strength * (full[part] - UNCHANGED[part])) as u8);
        Color { r, g, b }
    }
}

/// By the frames from the root to it.
pub(super) fn of_frames(stacks: &[Stack]) -> HashMap<&[String], Weights> {
    let mut frames: HashMap<&[String], Weights> = HashMap::default();
    for stack in stacks {
        for depth in 1..=stack.frames.len() {
            let weights = frames.entry(&stack.frames[..depth]).or_default();
            weights.before += stack.base.unwrap_or(0) as f64;
            weights.after += stack.weight as f64;
        }
    }
    frames
}
