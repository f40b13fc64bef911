//! Both convolutions against the reference, over seeded shapes, layouts and tilings.

use std::collections::BTreeSet;

use fastrand::Rng;
use hexprof_model::chip::Chip;
use hexprof_model::{EventKind, Span};

use crate::geometry::{COUT_FIRST, CWHN, PLAIN, strides_in};
use crate::{Checked, NamedLayout, OpSpec, Pair, Plan, PlanOptions, Planner, WrittenOp};

fn chip() -> Chip {
    Chip::preset("v81").unwrap()
}

fn padded(text: &str, stride: Pair, pad: u64) -> OpSpec {
    let mut op = WrittenOp::new(text);
    op.conv.stride = Some(stride);
    op.conv.pad = Some(Pair(pad, pad));
    op.spec().unwrap()
}

fn plan(op: &OpSpec, settings: &str) -> Plan {
    op.plan(&PlanOptions { settings: settings.parse().unwrap(), ..PlanOptions::for_chip(&chip()) }).unwrap()
}

fn pick(random: &mut Rng, values: &[u64]) -> u64 {
    values[random.usize(..values.len())]
}

/// Sizes on both sides of a tile's 32. It is `None` where the kernel is larger than the image.
fn any_op(random: &mut Rng, depthwise: bool) -> Option<OpSpec> {
    let mut any = |values: &[u64]| pick(random, values);
    let kw = any(&[1, 2, 3, 3, 5, 8]);
    let kh = any(&[1, 2, 3, 3, 4, 8]);
    let iw = any(&[1, 2, 7, 19, 31, 32, 33, 64, 70]);
    let ih = any(&[1, 3, 9, 14]);
    let cin = any(&[1, 2, 3, 8, 9, 32, 33, 65]);
    let cout = any(&[1, 5, 16, 32, 33, 70]);
    let images = any(&[1, 1, 2, 3]);
    let name = if depthwise { "CONV_2D_DW" } else { "CONV_2D" };
    let kernel = if depthwise { [1, cin] } else { [cin, cout] };
    let mut op =
        WrittenOp::new(format!("{name} {kw}:{kh}:{}:{} x {iw}:{ih}:{cin}:{images}", kernel[0], kernel[1]));
    op.types = Some(format!("f{} x f32", any(&[16, 32])));
    op.conv.stride =
        Some(if any(&[0, 1]) == 0 { Pair(1, 1) } else { Pair(any(&[1, 2, 3]), any(&[1, 2, 3])) });
    op.conv.pad = Some(Pair(any(&[0, 1, 1, 2, 9]), any(&[0, 1, 1, 2, 9])));
    op.conv.dilation = Some(Pair(any(&[1, 1, 1, 2]), any(&[1, 1, 3])));
    op.layout = (any(&[0, 1]) == 1).then_some(NamedLayout::Cwhn);
    let mut op = op.spec().ok()?;
    if any(&[0, 0, 0, 1]) == 1 {
        let kernel = &mut op.inputs[0].tensor;
        let order = [PLAIN, COUT_FIRST][any(&[0, 1]) as usize];
        kernel.strides = Some(strides_in(order, kernel.dims, kernel.ty.block_bytes()?));
    }
    Some(op)
}

/// Any path that the op can take, and then any legal value of some or all of its parameters.
fn any_plan(random: &mut Rng, op: &OpSpec) -> Option<Plan> {
    let mut options = PlanOptions::for_chip(&chip());
    options.planner = Planner::ALL[random.usize(..Planner::ALL.len())];
    options.settings.set_path(random.choice(op.kind.paths())?);
    let share_stated = random.f32() * 2.0;
    for knob in op.knobs(&op.plan(&options).ok()?, &options) {
        if random.f32() < share_stated {
            let reach = if random.bool() { knob.values.len() } else { knob.values.len().min(4) };
            options.settings.set(knob.name, pick(random, &knob.values[..reach]));
        }
    }
    op.plan(&options).ok()
}

fn assert_runs_as_planned(op: &OpSpec, plan: &Plan, checked: &Checked) {
    let context = format!("{op} {} {}: {}", op.types_text(), op.strides_text(), plan.text().text());
    let program = &checked.program;
    assert!(checked.passed(), "NMSE {} for {context}", checked.nmse);
    assert_eq!(program.hmx_jobs, plan.hmx_jobs, "{context}");
    assert_eq!(program.tile_multiplies, plan.tile_multiplies, "{context}");
    assert_eq!(program.ddr_bytes, plan.ddr_bytes, "{context}");
    assert!(op.program(plan, &chip()).unwrap() == *program, "timing-only differs for {context}");
}

#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct PathAndLayout {
    path: &'static str,
    is_cwhn: bool,
}

/// Checks `count` seeded cases, and returns the paths and layouts that they met.
fn check_many(seed: u64, count: usize, depthwise: bool, largest_weight: f32) -> BTreeSet<PathAndLayout> {
    let mut random = Rng::with_seed(seed);
    let mut any_case = || {
        let op = any_op(&mut random, depthwise)?;
        any_plan(&mut random, &op).map(|plan| (op, plan))
    };
    let cases = std::iter::repeat_with(&mut any_case).flatten().take(count);
    let check = |(op, plan): (OpSpec, Plan)| {
        let checked = op.check_with(&plan, &chip(), seed, largest_weight);
        let checked = checked.unwrap_or_else(|error| panic!("{error} for {op}: {}", plan.text().text()));
        assert_runs_as_planned(&op, &plan, &checked);
        PathAndLayout { path: plan.path, is_cwhn: crate::geometry::is_in(CWHN, &op.inputs[1]) }
    };
    cases.map(check).collect()
}

#[test]
fn conv_2d_is_right_on_every_path_and_in_both_layouts() {
    assert_eq!(check_many(1, 400, false, 1.0).len(), 6);
}

#[test]
fn weights_whose_sums_would_overflow_fp16_are_scaled() {
    assert_eq!(check_many(2, 120, false, 60_000.0).len(), 6);
}

#[test]
fn conv_2d_dw_is_right_in_both_layouts() {
    let paths: BTreeSet<_> = check_many(3, 400, true, 1.0).into_iter().map(|met| met.path).collect();
    assert!(paths.contains("whcn") && paths.contains("cwhn"));
    for stride in [1, 2] {
        let op = padded("CONV_2D_DW 3:3:1:5 x 32:21:5:2", Pair(stride, stride), 1);
        let plan = plan(&op, "path=whcn-fast,oc=4");
        assert_runs_as_planned(&op, &plan, &op.check(&plan, &chip(), 3).unwrap());
    }
}

/// Checks each combination of the knobs' values on three threads, with steps of up to three tiles.
fn check_every_tiling(op: &OpSpec, path: &str, largest_weight: f32) -> usize {
    let mut options = PlanOptions::new(8 << 20, 3);
    options.settings.set_path(path);
    let knobs = op.knobs(&op.plan(&options).unwrap(), &options);
    let tilings = knobs.iter().fold(vec![options], |tilings, knob| {
        let with = |options: &PlanOptions, value: &u64| {
            let mut options = options.clone();
            options.settings.set(knob.name, *value);
            options
        };
        knob.values
            .iter()
            .take(if matches!(knob.name, "sb" | "st") { 3 } else { 12 })
            .flat_map(|value| tilings.iter().map(|options| with(options, value)))
            .collect()
    });
    let plans = tilings.iter().map(|options| op.plan(options).unwrap());
    let check = |plan: &Plan| {
        assert_runs_as_planned(op, plan, &op.check_with(plan, &chip(), 4, largest_weight).unwrap());
    };
    plans.inspect(check).count()
}

#[test]
fn every_tiling_of_a_small_layer_is_right() {
    let op = padded("CONV_2D 3:3:5:35 x 13:3:5:2", Pair(1, 1), 1);
    for path in op.kind.paths() {
        assert!(check_every_tiling(&op, path, 60_000.0) > 50, "{path}");
    }
    let depthwise = padded("CONV_2D_DW 3:3:1:5 x 13:11:5:2", Pair(1, 1), 1);
    assert_eq!(check_every_tiling(&depthwise, "whcn", 1.0), 11 * 3);
}

#[test]
fn a_step_with_more_descriptors_than_the_ring_has_slots_still_runs() {
    let op = padded("CONV_2D 1:1:2:2 x 1:1:2:2000", Pair(1, 1), 0);
    let plan = plan(&op, "ct=63,sb=32,st=32,nth=1");
    assert_runs_as_planned(&op, &plan, &op.check(&plan, &chip(), 5).unwrap());
}

/// The infos of one thread's spans of a kind. The HMX thread is the last.
fn infos(op: &OpSpec, settings: &str, thread: usize, kind: EventKind) -> Vec<u16> {
    let spans = op.program(&plan(op, settings), &chip()).unwrap().spans(&chip());
    spans[thread].iter().filter(|span| span.kind() == kind).map(|span| Span::info(*span)).collect()
}

#[test]
fn window_infos_count_within_the_chunk() {
    // 16 pixel tiles with a halo of 3, and 2 row tiles.
    let op = padded("CONV_2D 3:3:32:64 x 30:16:32:1", Pair(1, 1), 1);
    let tiling = "ct=8,sb=2,st=3,cs=8,nth=2";
    assert_eq!(infos(&op, tiling, 1, EventKind::HVX_W_PREP), [1, 3, 5, 7]);
    assert_eq!(infos(&op, tiling, 1, EventKind::HVX_A_PREP), [6, 8, 10, 6, 8, 10]);
    assert_eq!(infos(&op, tiling, 1, EventKind::HVX_O_PROC), [4, 4, 7, 7, 4, 4, 7, 7]);
    assert_eq!(infos(&op, tiling, 8, EventKind::HMX_COMP).len(), 2);
}

#[test]
fn tiled_infos_are_global_and_steps_stay_within_a_row() {
    // 4 output rows of 3 tiles.
    let op = padded("CONV_2D 3:3:64:32 x 96:8:64:1", Pair(1, 2), 1);
    let tiling = "ct=8,seg=2,nth=2";
    assert_eq!(infos(&op, tiling, 0, EventKind::HVX_W_PREP), [0, 512]);
    assert_eq!(infos(&op, tiling, 0, EventKind::HVX_A_PREP), [0, 2, 3, 8, 9]);
    assert_eq!(infos(&op, tiling, 1, EventKind::HVX_O_PROC), [4, 6, 10]);
}

#[test]
fn a_depthwise_thread_computes_its_run_of_tasks() {
    let op = padded("CONV_2D_DW 3:3:1:3 x 10:10:3:1", Pair(1, 1), 1);
    assert_eq!(infos(&op, "oc=5,nth=2", 1, EventKind::HVX_COMP), [3, 4, 5]);
    assert_eq!(infos(&op, "oc=5,nth=2", 1, EventKind::DMA).len(), 2 + 3 + 3);
}
