//! A large product or attention that ran on HVX, with each of upstream's reasons that fits it.

use hexprof_model::figures::number;
use hexprof_model::{GgmlType, Layout, OpClass, Shape};

use super::{Cause, LogFacts};
use crate::hotspots::ShapeGroup;

/// The backend keeps products of up to 4 rows on HVX, where they are bound by memory anyway.
const MAX_ROWS_FOR_HVX: u64 = 4;
const LARGE_FLOPS: u64 = 16 << 20;
const TILE: u64 = 32;
/// The weights that HMX took in August 2026.
const HMX_TYPES: [&str; 7] = ["f16", "f32", "q4_0", "q4_1", "q8_0", "iq4_nl", "mxfp4"];
/// HMX attention takes head sizes that are multiples of this, and newer builds those of the next.
const HEAD_STEP: u64 = 64;
const NEWER_HEAD_STEP: u64 = 8;

/// A variable of the backend that chooses among an op's kernels.
struct KernelSwitch {
    name: &'static str,
    /// The least value that allows HMX in every build.
    least: u32,
}

const FOR_ATTENTION: KernelSwitch = KernelSwitch { name: "GGML_HEXAGON_FA_SELECT", least: 2 };
/// Later builds allow HMX from 2.
const FOR_PRODUCTS: KernelSwitch = KernelSwitch { name: "GGML_HEXAGON_MM_SELECT", least: 3 };

/// One of upstream's rules that an op breaks.
struct Reason {
    /// The same for every op that breaks it.
    rule: &'static str,
    /// With this op's figures, as a clause.
    detail: String,
    cure: &'static str,
}

fn reason(fits: bool, rule: &'static str, detail: impl Into<String>, cure: &'static str) -> Option<Reason> {
    fits.then(|| Reason { rule, detail: detail.into(), cure })
}

pub(super) fn check(facts: &LogFacts, ShapeGroup { group, shape, .. }: &ShapeGroup) -> Option<Cause> {
    let path = shape.kernel.path().filter(|path| path.starts_with("hvx"))?;
    let class = shape.class();
    let mut reasons = match class {
        OpClass::Attention => of_attention(shape)?,
        OpClass::Product | OpClass::ExpertProduct => of_product(shape)?,
        _ => return None,
    };
    if group.flops? < LARGE_FLOPS {
        return None;
    }
    reasons.splice(0..0, of_settings(facts, class));
    let ran = format!("runs on {path} at {} TFLOPS", number(group.tflops?));
    let joined = |part: fn(&Reason) -> &str| reasons.iter().map(part).collect::<Vec<_>>().join(", and ");
    Some(if reasons.is_empty() {
        let seen = format!("{ran}, although its dims and types suit HMX.");
        Cause { code: "off-hmx", title: "Off HMX".to_owned(), seen, advice: unseen(facts, class), share: 1.0 }
    } else {
        Cause {
            code: "off-hmx",
            title: format!("Off HMX, for {}", joined(|reason| reason.rule)),
            seen: format!("{ran}, since {}.", joined(|reason| &reason.detail)),
            advice: format!("Try {}.", joined(|reason| reason.cure)),
            share: 1.0,
        }
    })
}

fn of_settings(facts: &LogFacts, class: OpClass) -> impl Iterator<Item = Reason> + use<> {
    let value = |key: &str| facts.runs.iter().find_map(|run| run.setting(key)?.parse::<u32>().ok());
    let KernelSwitch { name: select, least } =
        if class == OpClass::Attention { FOR_ATTENTION } else { FOR_PRODUCTS };
    let chosen = value(select).filter(|value| *value < least);
    let is_off = value("GGML_HEXAGON_NHMX") == Some(0);
    let has_none = !is_off && facts.runs.iter().any(|run| run.hmx_units == Some(0));
    [
        reason(is_off, "a setting", "GGML_HEXAGON_NHMX is 0", "unsetting it"),
        reason(
            has_none,
            "lack of an HMX unit",
            "the session reports no HMX",
            "unsetting GGML_HEXAGON_NHMX, if the chip has one",
        ),
        chosen.and_then(|value| reason(true, "a setting", format!("{select} is {value}"), "unsetting it")),
    ]
    .into_iter()
    .flatten()
}

/// `None` if it has too few rows for HMX.
fn of_product(shape: &Shape) -> Option<Vec<Reason>> {
    let (weights, activation) = shape.matmul_operands()?;
    let weight = weights[0];
    let [k, n, ..] = weight.dims;
    let has_experts = shape.class() == OpClass::ExpertProduct;
    let has_one_matrix = weight.dims[2..] == [1, 1];
    // Newer builds merge the batches that share a matrix into rows.
    let rows = match () {
        () if has_experts => activation.dims[2],
        () if has_one_matrix => activation.rows()?,
        () => activation.dims[1],
    };
    let is_batched = !has_experts && (!has_one_matrix || activation.dims[2..] != [1, 1]);
    let is_float = weight.ty.block_elements() == Some(1);
    let ty = &weight.ty;
    let reasons = [
        reason(
            [weight, activation].iter().any(|tensor| tensor.layout() == Some(Layout::Transposed)),
            "a transposed operand",
            "an operand is transposed",
            "making it contiguous first",
        ),
        reason(!k.is_multiple_of(TILE), "its K", format!("K, {k}, is no multiple of 32"), "padding K"),
        reason(
            is_float && !n.is_multiple_of(TILE),
            "its N",
            format!("N, {n}, is no multiple of 32, as float weights need"),
            "padding N",
        ),
        reason(
            !HMX_TYPES.contains(&ty.name()),
            "its type",
            format!("HMX has no kernel for {ty} weights in builds up to August 2026"),
            "weights in q4_0, q8_0 or f16",
        ),
        reason(
            is_batched && has_one_matrix && (*ty != GgmlType::F16 || activation.dims[1] <= MAX_ROWS_FOR_HVX),
            "batched activations",
            "its activations are batched",
            "reshaping them to 2D, as newer builds do",
        ),
        reason(
            is_batched && !has_one_matrix && *ty != GgmlType::F16,
            "batched weights",
            format!("its weights are batched, and are {ty}, not f16"),
            "f16 weights",
        ),
    ];
    (rows > MAX_ROWS_FOR_HVX).then(|| reasons.into_iter().flatten().collect())
}

/// `None` if it has too few tokens for HMX.
fn of_attention(shape: &Shape) -> Option<Vec<Reason>> {
    let operands = [shape.input(1)?, shape.input(2)?];
    let odd_head = operands.iter().map(|tensor| tensor.dims[0]).find(|size| !size.is_multiple_of(HEAD_STEP));
    let odd_type = operands.iter().map(|tensor| &tensor.ty).find(|ty| **ty != GgmlType::F16);
    let reasons = [
        odd_head.and_then(|size| {
            let suits_newer = size.is_multiple_of(NEWER_HEAD_STEP);
            let step = if suits_newer { HEAD_STEP } else { NEWER_HEAD_STEP };
            let cure =
                if suits_newer { "a newer build, which takes multiples of 8" } else { "padding the heads" };
            reason(true, "its head size", format!("its head size, {size}, is no multiple of {step}"), cure)
        }),
        odd_type.and_then(|ty| {
            let cure =
                if *ty == GgmlType::Q8_0 { "an f16 KV cache, or a newer build" } else { "an f16 KV cache" };
            reason(true, "the KV cache's type", format!("its keys or values are {ty}, not f16"), cure)
        }),
    ];
    (shape.input(0)?.dims[1] > MAX_ROWS_FOR_HVX).then(|| reasons.into_iter().flatten().collect())
}

/// What to check of the reasons that a log does not show.
fn unseen(facts: &LogFacts, class: OpClass) -> String {
    let mut checks = Vec::new();
    if class != OpClass::Attention {
        checks.push("whether the graph asks it for F32 precision");
    }
    checks.push("whether its smallest tiling fits VTCM");
    let is_on_hmx = |ops: &ShapeGroup| ops.shape.kernel.path().is_some_and(|path| path.starts_with("hmx"));
    if !facts.groups.iter().any(is_on_hmx) && facts.runs.iter().all(|run| run.hmx_units.is_none()) {
        checks.push("whether HMX is there and on, since no op here used it");
    }
    format!("The log does not show the other reasons. Check {}.", checks.join("; "))
}
