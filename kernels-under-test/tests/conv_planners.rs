//! The convolution planners against figures derived from upstream's source, for 8 MiB and 8 threads.

use hexprof_kernels_under_test::{
    NamedLayout, OpSpec, Pair, Plan, PlanError, PlanOptions, Planner, Settings, StatedConv, WrittenOp,
};
use hexprof_model::chip::Chip;

/// `extras` holds an optional `cwhn` or `f32`, and the conv params as a plan's text has them.
fn op(text: &str, extras: &str) -> OpSpec {
    let mut written = WrittenOp::new(text);
    written.types = extras.contains("f32").then(|| "f32 x f32".to_owned());
    written.layout = extras.contains("cwhn").then_some(NamedLayout::Cwhn);
    written.conv = StatedConv::from_plan_text(&hexprof_model::KernelParams::new(extras));
    written.spec().unwrap()
}

fn plan(op: &OpSpec, planner: Planner, settings: &str) -> Result<Plan, PlanError> {
    let mut options = PlanOptions::new(8 << 20, 8);
    options.planner = planner;
    options.settings = settings.parse().unwrap();
    op.plan(&options)
}

/// Checks `key value` pairs against the plan's parameters, counts and totals.
fn assert_has(plan: &Plan, path: &str, expected: &str) {
    assert_eq!(plan.path, path);
    let words: Vec<_> = expected.split(' ').collect();
    for pair in words.chunks(2) {
        let found = match pair[0] {
            "vtcm" => Some(plan.vtcm_bytes),
            "jobs" => Some(plan.hmx_jobs),
            "multiplies" => Some(plan.tile_multiplies),
            key => plan.param(key).or(plan.count(key)),
        };
        assert_eq!(found, pair[1].parse().ok(), "{} of {}", pair[0], plan.text().text());
    }
}

const POINTWISE: &str = "CONV_2D 1:1:256:256 x 32:250:256:1";
const RESNET: &str = "CONV_2D 3:3:64:64 x 56:56:64:1";
const WIDE: &str = "CONV_2D 3:3:512:512 x 64:64:512:1";

#[rustfmt::skip]
const FIRST_FIT: [(&str, &str, &str, &str); 8] = [
    (POINTWISE, "f32", "window", "pixel_tiles 250 ct 63 rb 4 cs 32 vtcm 7915520 jobs 8 multiplies 16000"),
    ("CONV_2D 1:1:256:256 x 16:125:256:1", "f32", "window",
        "pixel_tiles 63 ct 16 rb 8 cs 32 vtcm 5933056 jobs 4 multiplies 4032"),
    (RESNET, "pad 1", "window", "pixel_tiles 102 ct 26 rb 2 halo 4 cs 16 vtcm 2107392 jobs 4 multiplies 3672"),
    (RESNET, "cwhn pad 1", "window", "ct 26 rb 2 cs 5 vtcm 2123776 jobs 4 multiplies 3672"),
    (RESNET, "pad 1 stride 1,2", "tiled", "pixel_tiles 56 ct 56 rb 2 seg 2 ns 2 vtcm 6236160 jobs 1 multiplies 2016"),
    ("CONV_2D 3:3:3:32 x 32:32:3:1", "pad 1", "folded", "pixel_tiles 32 ct 12 rb 1 halo 3 vtcm 708608 jobs 3 multiplies 96"),
    (WIDE, "pad 1", "window", "pixel_tiles 132 ct 33 rb 1 sb 4 st 4 vtcm 7378944 jobs 64 multiplies 304128"),
    ("CONV_2D 3:3:128:128 x 512:512:128:1", "pad 1", "window",
        "pixel_tiles 8224 ct 128 rb 4 halo 33 st 16 vtcm 8177664 jobs 65 multiplies 1184256"),
];

/// Also runs the plan, which must do the jobs and multiplies that it promises.
fn assert_plans_and_runs(op: &OpSpec, planner: Planner, path: &str, expected: &str) {
    let plan = plan(op, planner, "").unwrap();
    assert_has(&plan, path, expected);
    let program = op.program(&plan, &Chip::preset("v81").unwrap()).unwrap();
    assert_eq!((program.hmx_jobs, program.tile_multiplies), (plan.hmx_jobs, plan.tile_multiplies), "{op}");
}

#[test]
fn first_fit_gives_the_derived_plans() {
    for (text, extras, path, expected) in FIRST_FIT {
        assert_plans_and_runs(&op(text, extras), Planner::FirstFit, path, expected);
    }
}

#[test]
fn cost_changes_two_of_them() {
    for (text, extras, path, first_fit) in FIRST_FIT {
        let expected = match text {
            POINTWISE => "rb 8 ct 63 sb 4 nth 8 vtcm 6916096 jobs 4",
            WIDE => "rb 16 ct 11 sb 1 st 4 nth 8 vtcm 7802880 jobs 12",
            _ => first_fit,
        };
        assert_plans_and_runs(&op(text, extras), Planner::Cost, path, expected);
    }
}

#[test]
fn the_wide_layer_moves_the_derived_bytes() {
    let tilings = [
        (Planner::FirstFit, "", 7378944, "163 MB"),
        (Planner::FirstFit, "rb=8,ct=33,sb=2,st=2", 8161280, "31.8 MB"),
        (Planner::FirstFit, "rb=16,ct=15,sb=1,st=1", 8130560, "24.0 MB"),
        (Planner::Cost, "", 7802880, "25.0 MB"),
    ];
    for (planner, settings, vtcm_bytes, moved) in tilings {
        let plan = plan(&op(WIDE, "pad 1"), planner, settings).unwrap();
        assert_eq!(plan.vtcm_bytes, vtcm_bytes);
        assert_eq!(hexprof_model::figures::traffic(plan.total_ddr_bytes()), moved);
    }
}

#[test]
fn the_depthwise_planner_gives_the_derived_plans() {
    let front_end = op("CONV_2D_DW 3:3:1:256 x 64:500:256:1", "f32 pad 1 stride 2");
    assert_has(&plan(&front_end, Planner::Cost, "").unwrap(), "whcn-fast", "oc 250 tasks 256 vtcm 2595840");
    let large = op("CONV_2D_DW 3:3:1:256 x 512:512:256:1", "f32 pad 1");
    assert_has(&plan(&large, Planner::Cost, "").unwrap(), "whcn-fast", "oc 64 tasks 2048 vtcm 4410368");
    let channels_first = op("CONV_2D_DW 3:3:1:32 x 14:14:32:1", "cwhn pad 1");
    assert_has(&plan(&channels_first, Planner::Cost, "").unwrap(), "cwhn", "oc 14 tasks 1 nth 1");
}

#[test]
fn a_refusal_names_the_limit() {
    let refusals = [
        (RESNET, "pad 1", "ct=103", "from 1 to 102"),
        (RESNET, "pad 1", "cs=3", "[2, 4, 8, 16, 32]"),
        (RESNET, "pad 1", "nth=9", "from 1 to 8"),
        (RESNET, "pad 1", "path=folded", "KW*Cin <= 32"),
        (RESNET, "stride 2", "", "only stride 1 along the width"),
        (WIDE, "pad 1", "rb=16", "the limit is 8,388,608"),
        ("CONV_2D 11:11:2048:32 x 16:16:2048:1", "", "", "bytes of VTCM"),
        ("CONV_2D 3:3:32:64 x 56:56:64:1", "", "", "C = 64"),
        ("CONV_2D_DW 9:9:1:8 x 32:32:8:1", "", "", "at most 64 taps"),
        ("CONV_2D_DW 3:3:1:8 x 32:32:8:1", "stride 3", "", "stride 1 or 2"),
    ];
    for (text, extras, settings, limit) in refusals {
        let message = plan(&op(text, extras), Planner::FirstFit, settings).unwrap_err().to_string();
        assert!(message.contains(limit), "{message}");
    }
    let huge = WrittenOp::new("CONV_2D 3:3:512:512 x 2048:2048:512:1").spec();
    assert!(huge.unwrap_err().to_string().contains("4 GiB"));
}

#[test]
fn a_plans_text_reads_back_and_unused_settings_are_named() {
    let op = op(RESNET, "pad 1 stride 1,2");
    let stated = plan(&op, Planner::Cost, "ct=7,ns=1").unwrap();
    assert_eq!(Settings::from_logged(&stated.text()), stated.settings());
    assert_eq!(StatedConv::from_plan_text(&stated.text()).or_default(), op.conv);
    let unused = "sb=2".parse::<Settings>().unwrap().check_used([&stated].into_iter()).unwrap_err();
    assert!(unused.to_string().ends_with("choose from rb, ct, seg, ns, nth, path"), "{unused}");
}

#[test]
fn no_dims_overflow_a_planner() {
    const SIZES: [u64; 12] = [1, 1, 1, 1, 3, 32, 4096, 1 << 20, 1 << 29, 1 << 32, (1 << 63) - 1, u64::MAX];
    let mut random = fastrand::Rng::with_seed(1);
    let mut planned = 0;
    let mut too_large = 0;
    for _ in 0..3000 {
        let [a, b, c, d, e, f, g] = [(); 7].map(|()| SIZES[random.usize(..SIZES.len())]);
        let texts = [
            format!("CONV_2D {a}:{b}:{c}:{d} x {e}:{f}:{c}:{g}"),
            format!("CONV_2D_DW {a}:{b}:1:{c} x {e}:{f}:{c}:{g}"),
            format!("MUL_MAT {a}:{b} x {a}:{c}:{d}:{e}"),
            format!("CONT {a}:{b}:{c}:{d}"),
        ];
        let mut written = WrittenOp::new(random.choice(texts).unwrap());
        if written.op.starts_with("CONV") {
            let mut pair = || random.choice([1, 1, 2, 32767]).map(|size| Pair(size, size));
            written.conv = StatedConv { stride: pair(), pad: pair(), dilation: pair() };
        }
        match written.spec().and_then(|op| plan(&op, Planner::Cost, "")) {
            Ok(plan) => planned += u32::from(plan.vtcm_bytes <= 8 << 20),
            Err(error) => too_large += u32::from(error.to_string().contains("more than 4 GiB")),
        }
    }
    assert!(planned > 100 && too_large > 1000, "{planned} planned, {too_large} too large");
}
