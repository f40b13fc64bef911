//! The case that the demo tells: a speech encoder whose transposing CONTs and MUL_MATs need work, and the fix.

use hexprof_kernels_under_test::{OpKind, Workload};
use hexprof_model::Layout;

/// The fix cuts each product's weights into this many chunks.
const CHUNKS: u64 = 4;

/// As builds up to August 2026 run it: transposes are scalar loops, and the planner gives most products one chunk.
pub(super) fn before(mut encoder: Workload) -> Workload {
    for (op, settings) in encoder.stages.iter_mut().flat_map(|stage| &mut stage.ops) {
        if op.kind == OpKind::Copy && op.inputs[0].tensor.layout() == Some(Layout::Transposed) {
            settings.set_path("scalar");
        }
    }
    encoder
}

/// With what the findings advise: transposes in tiles, which is the planner's own choice, and a smaller `nc`.
pub(super) fn after(mut encoder: Workload) -> Workload {
    for (op, settings) in encoder.stages.iter_mut().flat_map(|stage| &mut stage.ops) {
        if op.kind == OpKind::MulMat {
            settings.set("nc", op.inputs[0].tensor.dims[1] / CHUNKS);
        }
    }
    encoder
}

/// What the user does next, for two paths that are quoted for a shell.
pub(super) fn next_steps(log: &str, fixed: &str) -> String {
    format!(
        "
Try next, from the findings to the fix:
  1. See where the time goes.
       hexprof tui {log}
  2. See that nothing overlaps a MUL_MAT's one HMX job.
       hexprof phases {log} --filter MUL_MAT
  3. Search for better tilings.
       hexprof tune --from {log} --filter MUL_MAT
  4. The second log has both fixes: tiled transposes, and {CHUNKS} chunks a MUL_MAT.
       hexprof diff {log} {fixed}
With a device:
  hexprof record --target adb -o run.log -- llama-bench -m model.gguf"
    )
}
