//! The pruner's bounds against the executor's times, over seeded ops, chips and tilings.

use std::collections::BTreeSet;

use fastrand::Rng;
use hexprof_kernels_under_test::{Knob, NamedLayout, OpSpec, Pair, PlanOptions, TilingPruner, WrittenOp};
use hexprof_model::chip::{Chip, Constant};

fn typed(text: String, types: &str) -> WrittenOp {
    let mut op = WrittenOp::new(text);
    op.types = Some(types.into());
    op
}

fn any_op(random: &mut Rng) -> Option<OpSpec> {
    let mut any = |values: &[u64]| values[random.usize(..values.len())];
    let kw = any(&[1, 3, 3, 5]);
    let kh = any(&[1, 3, 4]);
    let w = any(&[7, 32, 33, 70]);
    let h = any(&[3, 9, 20]);
    let cin = any(&[1, 3, 8, 33, 96]);
    let cout = any(&[5, 32, 70, 200]);
    let images = any(&[1, 1, 2, 3]);
    let k = 32 * any(&[1, 3, 16]);
    let n = any(&[17, 64, 330]);
    let m = any(&[1, 4, 33, 131]);
    let mut op;
    let layout;
    match any(&[0, 0, 0, 1, 2, 2, 3]) {
        0 => {
            op = typed(format!("CONV_2D {kw}:{kh}:{cin}:{cout} x {w}:{h}:{cin}:{images}"), "f16 x f32");
            layout = NamedLayout::Cwhn;
        }
        1 => {
            op = typed(format!("CONV_2D_DW {kw}:{kh}:1:{cin} x {w}:{h}:{cin}:{images}"), "f32 x f32");
            layout = NamedLayout::Cwhn;
        }
        2 => {
            let types = ["q4_0 x f32", "q8_0 x f32", "f16 x f32"][any(&[0, 1, 2]) as usize];
            op = typed(format!("MUL_MAT {k}:{n}:1:1 x {k}:{m}:{images}:1"), types);
            layout = NamedLayout::Contiguous;
        }
        _ => {
            let types = ["f32 -> f32", "f32 -> f16"][any(&[0, 1]) as usize];
            op = typed(format!("CPY {n}:{m}:{images}:1"), types);
            layout = NamedLayout::Transposed;
        }
    }
    op.layout = (any(&[0, 1]) == 1).then_some(layout);
    // Only the convolutions have that layout.
    if layout == NamedLayout::Cwhn {
        op.conv.stride = Some(Pair(any(&[1, 1, 1, 1, 2, 3]), any(&[1, 1, 1, 2])));
        op.conv.pad = Some(Pair(any(&[0, 1, 2, 9]), any(&[0, 1, 9])));
        op.conv.dilation = Some(Pair(any(&[1, 1, 1, 2]), any(&[1, 1, 3])));
    }
    op.spec().ok()
}

fn any_chip(random: &mut Rng) -> Option<Chip> {
    let mut chip = Chip::preset(random.choice(["v73", "v75", "v79", "v81"])?)?;
    for constant in Constant::ALL.iter().filter(|constant| !constant.is_emulator_only()) {
        chip.figure_mut(*constant).value *= random.choice([0.1, 0.5, 1.0, 1.0, 2.0, 10.0])?;
    }
    Some(chip)
}

struct BoundedCase {
    path: String,
    /// The bound's share of the time.
    share: f64,
}

/// Offers the pruner one tiling and a time just above its own.
fn bound_any_tiling(random: &mut Rng) -> Option<BoundedCase> {
    let op = any_op(random)?;
    let chip = any_chip(random)?;
    let mut options = PlanOptions::for_chip(&chip);
    options.settings.set_path(random.choice(op.kind.paths())?);
    let mut knobs: Vec<Knob> = op.knobs(&op.plan(&options).ok()?, &options);
    for knob in &mut knobs {
        let reach = if random.bool() { knob.values.len() } else { knob.values.len().min(4) };
        knob.values = vec![knob.values[random.usize(..reach)]];
    }
    let point: Vec<_> = knobs.iter().map(|knob| knob.values[0]).collect();
    let plan = op.plan_at(&knobs, &point, &options).ok()?;
    let usec = op.program(&plan, &chip).unwrap().time(&chip).usec;
    let case = format!("{op} {} {} {}: {usec}", op.types_text(), op.strides_text(), plan.settings());

    let pruner = TilingPruner::new((&op, &plan), &knobs, &options, &chip).unwrap();
    let to_beat = usec * (1.0 + 1e-12);
    let clusters = pruner.clusters(to_beat, u64::MAX).unwrap();
    assert_eq!(clusters.tilings.len(), 1, "the cluster's bound is too high for {case}");
    let found = pruner.tilings_of(&clusters.tilings[0], to_beat).unwrap();
    // The released names find the same. Their work differs, since the pruner remembers what it has timed.
    assert_eq!(pruner.members(&clusters.tilings[0], to_beat).unwrap().0, found.tilings);
    assert_eq!(pruner.families(to_beat, u64::MAX).unwrap().0, clusters.tilings);
    let members = found.tilings;
    assert_eq!(members.iter().map(|it| &it.point).collect::<Vec<_>>(), [&point], "{case}");
    Some(BoundedCase { path: format!("{:?} {}", op.kind, plan.path), share: members[0].least_usec / usec })
}

#[test]
fn no_bound_exceeds_its_tilings_time_and_most_come_near() {
    let mut random = Rng::with_seed(1);
    let cases: Vec<_> =
        std::iter::repeat_with(|| bound_any_tiling(&mut random)).flatten().take(6000).collect();
    let paths: BTreeSet<_> = cases.iter().map(|case| &case.path).collect();
    assert!(paths.len() >= 11, "{paths:?}");
    let near = cases.iter().filter(|case| case.share > 0.9).count();
    assert!(2 * near > cases.len(), "{near}");
}
