//! A group's keys as words.

use hexprof_analyzer::hotspots::Identity;
use hexprof_model::Layout;
use hexprof_model::figures::UNKNOWN;

/// Its keys, the one that names it best first.
fn keys(identity: &Identity) -> impl Iterator<Item = String> {
    let Identity { op, dims, types, kernel, role, session, tensor, .. } = identity.clone();
    let layout =
        identity.layout.filter(|layout| *layout != Layout::Contiguous).map(|layout| layout.to_string());
    let layer = identity.layer.map(|layer| format!("layer {layer}"));
    let phase = identity.phase.map(|phase| phase.to_string());
    [op, role, tensor, session, layer, phase, dims, types, layout, kernel].into_iter().flatten()
}

pub(crate) fn label(identity: &Identity) -> String {
    keys(identity).next().unwrap_or_else(|| UNKNOWN.to_owned())
}

/// All its keys but the one in [`label`].
pub(crate) fn details(identity: &Identity) -> String {
    keys(identity).skip(1).collect::<Vec<_>>().join(", ")
}
