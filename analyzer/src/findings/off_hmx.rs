//! A large product or attention that ran on HVX, with the likely reason.

use hexprof_model::figures::{duration, number};
use hexprof_model::{GgmlType, Layout, Shape};

use super::{Evidence, Finding, named};

/// The backend keeps products of up to 4 rows on HVX, where they are bound by memory anyway.
const MOST_ROWS_FOR_HVX: u64 = 4;
const LARGE_FLOPS: u64 = 16 << 20;

pub(super) fn check(evidence: &Evidence) -> Vec<Finding> {
    let findings = evidence.groups.iter().filter_map(|(group, shape)| {
        let path = shape.kernel.path().filter(|path| path.starts_with("hvx"))?;
        let is_attention = shape.op == "FLASH_ATTN_EXT";
        let rows = if is_attention { shape.input(0)? } else { shape.matmul_operands()?.1 };
        let rows = if shape.op.starts_with("MUL_MAT_ID") { rows.dims[2] } else { rows.dims[1] };
        if rows <= MOST_ROWS_FOR_HVX || group.flops? < LARGE_FLOPS {
            return None;
        }
        let (reason, advice) = setting_reason(evidence, is_attention).unwrap_or_else(|| shape_reason(shape));
        let message = format!(
            "{} runs off HMX, on {path}: {}, {}, at {} TFLOPS. The likely reason is that {reason}. Try {advice}.",
            named(shape),
            duration(group.total_usec.0 as f64),
            evidence.share_of_phase(group.total_usec, group.identity.phase).1,
            number(group.tflops?),
        );
        let at_stake = group.roofline.map_or(group.total_usec.0 as f64, |roofline| roofline.headroom_usec);
        Some(Finding::of_group("off-hmx", at_stake, group, message))
    });
    findings.collect()
}

fn setting_reason(evidence: &Evidence, is_attention: bool) -> Option<(String, &'static str)> {
    let select = if is_attention { "GGML_HEXAGON_FA_SELECT" } else { "GGML_HEXAGON_MM_SELECT" };
    let is_set = |key: &str| evidence.runs.iter().any(|run| run.setting(key).is_some());
    if evidence
        .runs
        .iter()
        .any(|run| run.hmx_units == Some(0) || run.setting("GGML_HEXAGON_NHMX") == Some("0"))
    {
        Some(("HMX is off".into(), "unsetting GGML_HEXAGON_NHMX"))
    } else {
        is_set(select).then(|| (format!("{select} is set"), "unsetting it"))
    }
}

fn shape_reason(shape: &Shape) -> (String, &'static str) {
    let unexplained = "checking GGML_HEXAGON_NHMX, MM_SELECT and FA_SELECT, and that the op fits VTCM";
    let Some((weights, activation)) = shape.matmul_operands() else {
        return match shape.input(0).map(|queries| queries.dims[0]).filter(|head| !head.is_multiple_of(32)) {
            Some(head) => (format!("its head size, {head}, is no multiple of 32"), "padding the heads"),
            None => ("a setting keeps it there, since its dims suit HMX".into(), unexplained),
        };
    };
    let (weight, [k, n, batches, _]) = (weights[0], weights[0].dims);
    let is_float = weight.ty.block_elements() == Some(1);
    if [weight, activation].iter().any(|tensor| tensor.layout() == Some(Layout::Transposed)) {
        ("an operand is transposed".into(), "making it contiguous first")
    } else if !k.is_multiple_of(32) {
        (format!("K, {k}, is no multiple of 32"), "padding K")
    } else if is_float && !n.is_multiple_of(32) {
        (format!("N, {n}, is no multiple of 32, as float weights need"), "padding N")
    } else if batches > 1 && weight.ty != GgmlType::F16 && !shape.op.starts_with("MUL_MAT_ID") {
        (format!("it is batched with {} weights, not f16", weight.ty), "f16 weights")
    } else {
        ("a setting keeps it there, since its dims suit HMX".into(), unexplained)
    }
}
