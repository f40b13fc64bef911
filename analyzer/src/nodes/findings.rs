//! What to look at first in a profile of nodes.

use hexprof_model::figures::{duration, percent};
use serde::Serialize;

use super::report::NodeReport;

/// Ops that move or convert data and compute nothing.
const CONVERSIONS: [&str; 8] = [
    "Transpose",
    "Reshape",
    "Cast",
    "Convert",
    "Quantize",
    "Dequantize",
    "QuantizeLinear",
    "DequantizeLinear",
];
/// The share of the cycles from which conversions are a finding.
const NOTABLE_CONVERSIONS: f64 = 0.05;
/// The share of a call from which the time outside the accelerator is a finding.
const NOTABLE_OUTSIDE: f64 = 0.5;

/// Something in a profile of nodes that is worth looking at.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct NodeFinding {
    /// The rule that found it, such as `conversions`. It stays the same between versions.
    pub code: &'static str,
    /// The evidence, and then what to try.
    pub message: String,
}

pub(super) fn list(report: &NodeReport) -> Vec<NodeFinding> {
    [outside_npu(report), reference_kernels(report), conversions(report)].into_iter().flatten().collect()
}

fn outside_npu(report: &NodeReport) -> Option<NodeFinding> {
    let call = report.latency.call_usec()?;
    let inside = report.latency.accelerator_usec?;
    let outside = (call - inside).0 as f64 / call.0.max(1) as f64;
    (outside > NOTABLE_OUTSIDE).then(|| NodeFinding {
        code: "outside-npu",
        message: format!(
            "{} of a call is spent outside the accelerator ({} of {}). Detailed profiling itself adds to \
             that, so time the call at the basic level before acting on it.",
            percent(outside),
            duration((call - inside).0 as f64),
            duration(call.0 as f64),
        ),
    })
}

fn reference_kernels(report: &NodeReport) -> Option<NodeFinding> {
    let kernels = report.analysis.iter().flat_map(|analysis| &analysis.kernels);
    let worst = kernels.filter(|kernel| kernel.is_reference).max_by_key(|kernel| kernel.cycles)?;
    let share = report.kernels.iter().find(|kernel| kernel.op == worst.name)?.share?;
    Some(NodeFinding {
        code: "reference-kernel",
        message: format!(
            "{} is an unoptimised reference kernel and takes {} of the cycles. Give its node types or \
             shapes that HTP has a kernel for.",
            worst.name,
            percent(share)
        ),
    })
}

fn conversions(report: &NodeReport) -> Option<NodeFinding> {
    let is_conversion = |op: &str| CONVERSIONS.iter().any(|known| known.eq_ignore_ascii_case(op));
    let ops: Vec<_> =
        report.op_types.iter().filter(|op| is_conversion(&op.op) && op.total_cycles.0 > 0).collect();
    let share: f64 = ops.iter().filter_map(|op| op.share).sum();
    // With nothing else selected, the share says nothing.
    (share >= NOTABLE_CONVERSIONS && ops.len() < report.op_types.len()).then(|| NodeFinding {
        code: "conversions",
        message: format!(
            "{} of the cycles only move or convert data ({}). Feed the graph in the layout and type that \
             it computes in, such as quantised NHWC.",
            percent(share),
            ops.iter().map(|op| op.op.as_str()).collect::<Vec<_>>().join(", "),
        ),
    })
}
