//! Which of a profile's inferences can be compared.

use hexprof_model::nodes::{Inference, Profile};

/// The first inference powers the NPU on, so it is the warm-up if others follow.
pub(crate) fn is_warmup(inference: &Inference, profile: &Profile) -> bool {
    inference.index == 0 && profile.inferences.len() > 1
}

/// Those that lost no rows. If all lack rows, as in a file that was trimmed to some nodes, they still compare
/// with each other.
pub(crate) fn whole_inferences(profile: &Profile) -> Vec<&Inference> {
    let mut all: Vec<_> =
        profile.inferences.iter().filter(|inference| !inference.samples.is_empty()).collect();
    // A selection leaves no stated totals, but a cut inference is still the beginning of the one before.
    if let [.., earlier, last] = all[..]
        && last.samples.len() < earlier.samples.len()
        && last.samples.iter().zip(&earlier.samples).all(|(own, other)| own.node == other.node)
    {
        all.pop();
    }
    if !all.iter().all(|inference| inference.lacks_rows()) {
        all.retain(|inference| !inference.lacks_rows());
    }
    all
}
