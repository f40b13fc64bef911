//! MUL_MAT and the copies: upstream's plans, and right results under any shape, layout and tiling.

use std::collections::BTreeSet;

use fastrand::Rng;
use hexprof_kernels_under_test::{
    ConvParams, NamedLayout, OpSpec, Operand, Plan, PlanError, PlanOptions, Planner, WrittenOp,
};
use hexprof_model::chip::Chip;
use hexprof_model::{GgmlType, Tensor};

fn chip() -> Chip {
    Chip::preset("v75").expect("a preset")
}

fn written(text: &str, types: &str) -> WrittenOp {
    let mut op = WrittenOp::new(text);
    op.types = Some(types.into());
    op
}

fn plan(op: &WrittenOp, settings: &str) -> Result<Plan, PlanError> {
    let mut options = PlanOptions::for_chip(&chip());
    options.settings = settings.parse().expect("settings");
    op.spec()?.plan(&options)
}

fn pick<T: Clone>(random: &mut Rng, items: &[T]) -> T {
    items[random.usize(..items.len())].clone()
}

/// Dense in the order `order`, the fastest dim first, but for a gap of `gap` elements after each row.
fn laid_out(ty: &str, dims: [u64; 4], order: [usize; 4], gap: u64) -> Operand {
    let ty = GgmlType::named(ty);
    let (size, block) = ty.block_bytes().zip(ty.block_elements()).expect("a known type");
    let mut strides = [0; 4];
    let mut stride = size;
    for dim in order {
        strides[dim] = stride;
        stride *= dims[dim] / if dim == 0 { block } else { 1 } + if dim == order[0] { gap } else { 0 };
    }
    Operand::new("", &Tensor::new(ty, dims, Some(strides))).expect("a small tensor")
}

/// The result must be right, and the run must do the work that the plan says, with or without data.
fn check(op: &OpSpec, plan: &Plan, chip: &Chip, seed: u64) {
    let case = format!("{op} {} {} {}", op.types_text(), op.strides_text(), plan.settings());
    let checked = op.check(plan, chip, seed).unwrap_or_else(|error| panic!("{case}: {error}"));
    assert!(checked.passed(), "{case}: NMSE {}", checked.nmse);
    let run = checked.program;
    assert_eq!(
        (run.hmx_jobs, run.tile_multiplies, &run.ddr_bytes),
        (plan.hmx_jobs, plan.tile_multiplies, &plan.ddr_bytes),
        "{case}"
    );
    assert!(op.program(plan, chip) == Ok(run), "{case}: timing-only differs");
}

/// Checks every combination of the knobs' values on `path`, and returns their number.
fn check_every_tiling(op: &OpSpec, path: &str) -> usize {
    let mut chip = chip();
    chip.hvx_threads = 3;
    chip.vtcm_bytes = 1 << 20;
    let mut options = PlanOptions::for_chip(&chip);
    options.settings.set_path(path);
    let knobs = op.knobs(&op.plan(&options).expect("an op for that path"), &options);
    let tilings = knobs.iter().map(|knob| knob.values.len()).product();
    for tiling in 0..tilings {
        knobs.iter().fold(tiling, |rest, knob| {
            options.settings.set(knob.name, knob.values[rest % knob.values.len()]);
            rest / knob.values.len()
        });
        check(op, &op.plan(&options).expect("small ops fit under any tiling"), &chip, tiling as u64);
    }
    tilings
}

/// Runs the default plan and a random tiling on each path that takes the op, and returns those paths.
fn check_every_path(op: &OpSpec, random: &mut Rng) -> Vec<&'static str> {
    let chip = chip();
    let mut paths = Vec::new();
    for &path in op.kind.paths() {
        let mut options = PlanOptions::for_chip(&chip);
        options.settings.set_path(path);
        let Ok(default) = op.plan(&options) else { continue };
        for knob in op.knobs(&default, &options) {
            options.settings.set(knob.name, pick(random, &knob.values));
        }
        for plan in [default, op.plan(&options).expect("small ops fit under any tiling")] {
            check(op, &plan, &chip, random.u64(..));
        }
        paths.push(path);
    }
    paths
}

fn random_matmul(random: &mut Rng) -> OpSpec {
    const IN_ORDER: [usize; 4] = [0, 1, 2, 3];
    let ty = pick(random, &["f16", "f32", "q8_0", "q4_0"]);
    let is_float = ty.starts_with('f');
    let k = if is_float && random.u8(..4) == 0 { random.u64(1..200) } else { 32 * random.u64(1..6) };
    let m = pick(random, &[1, 1, 2, 4, 5, 31, 32, 33, 70, 131]);
    let (w2, w3) = pick(random, &[(1, 1), (1, 1), (2, 1), (2, 2)]);
    let b2 = w2 * pick(random, &[1, 1, 3]);
    let b3 = w3;
    let (name, count) = pick(
        random,
        &[
            ("MUL_MAT", 1),
            ("MUL_MAT", 1),
            ("MUL_MAT+ADD", 1),
            ("MUL_MAT+MUL_MAT+MUL_MAT", 3),
            ("MUL_MAT_NX", 2),
        ],
    );
    let widths: Vec<_> = (0..count).map(|_| pick(random, &[17, 32, 33, 64, 100, 160])).collect();
    let mut source = |ty: &str, dims| {
        let orders =
            [IN_ORDER, IN_ORDER, [0, 2, 1, 3], if ty.starts_with('f') { [1, 0, 2, 3] } else { IN_ORDER }];
        laid_out(ty, dims, pick(random, &orders), random.u64(..2))
    };
    let mut inputs: Vec<_> = widths.iter().map(|&n| source(ty, [k, n, w2, w3])).collect();
    let activations = source(if k % 3 == 0 { "f16" } else { "f32" }, [k, m, b2, b3]);
    inputs.insert(if name == "MUL_MAT_NX" { count } else { 1 }, activations);
    if name == "MUL_MAT+ADD" {
        inputs.push(laid_out(
            "f32",
            pick(random, &[[widths[0], 1, 1, 1], [widths[0], m, b2, b3]]),
            IN_ORDER,
            0,
        ));
    }
    let listed = if name == "MUL_MAT_NX" { &widths[..] } else { &widths[count - 1..] };
    let outputs = listed.iter().map(|&n| laid_out("f32", [n, m, b2, b3], IN_ORDER, 0)).collect();
    OpSpec::new(name, inputs, outputs, ConvParams::default()).expect("a legal op")
}

fn random_copy(random: &mut Rng) -> OpSpec {
    let pairs = [
        ("f32", "f32"),
        ("f32", "f32"),
        ("f16", "f16"),
        ("i32", "i32"),
        ("f32", "f16"),
        ("f16", "f32"),
        ("f32", "i32"),
        ("i32", "f32"),
    ];
    let (from, to) = pick(random, &pairs);
    let dims = [
        pick(random, &[1, 2, 31, 33, 70, 130]),
        pick(random, &[1, 7, 65]),
        random.u64(1..4),
        random.u64(1..3),
    ];
    let mut order = [0, 1, 2, 3];
    random.shuffle(&mut order[usize::from(from != to)..]);
    let order = pick(random, &[order, order, [0, 1, 2, 3]]);
    let source = laid_out(from, dims, order, if from != to && dims[0] == 1 { 0 } else { random.u64(..2) });
    let target_dims =
        if from == to && random.bool() { [dims[1] * dims[2], dims[0], dims[3], 1] } else { dims };
    let target = laid_out(to, target_dims, [0, 1, 2, 3], u64::from(dims[0] > 1 && random.u8(..4) == 0));
    let is_cpy = random.bool();
    let name = if is_cpy { "CPY" } else { "DUP" };
    let inputs = if is_cpy { vec![source, target.clone()] } else { vec![source] };
    OpSpec::new(name, inputs, vec![target], ConvParams::default()).expect("a legal op")
}

fn check_random_ops(cases: usize, make: fn(&mut Rng) -> OpSpec) -> Vec<&'static str> {
    let mut random = Rng::with_seed(7);
    let mut taken = BTreeSet::new();
    for _ in 0..cases {
        let op = make(&mut random);
        if let Err(error) = op.plan(&PlanOptions::for_chip(&chip())) {
            panic!("{op} {} {}: {error}", op.types_text(), op.strides_text());
        }
        taken.extend(check_every_path(&op, &mut random));
    }
    taken.into_iter().collect()
}

#[test]
fn matmuls_match_the_reference_under_any_tiling() {
    assert_eq!(check_random_ops(200, random_matmul), ["hmx-tiled", "hvx-tiled"]);
}

#[test]
fn copies_match_the_reference_under_any_tiling() {
    assert_eq!(
        check_random_ops(400, random_copy),
        ["convert", "dma", "elements", "gather", "scalar", "tiled"]
    );
}

#[test]
fn awkward_matmuls_match_the_reference_under_every_tiling() {
    for ty in ["f16", "f32", "q8_0", "q4_0"] {
        let op = |dims| written(dims, &format!("{ty} x f32")).spec().unwrap();
        assert_eq!(check_every_tiling(&op("MUL_MAT 96:70 x 96:67"), "hmx-tiled"), 3 * 3 * 2 * 3 * 3);
        assert_eq!(check_every_tiling(&op("MUL_MAT 96:130 x 96:1"), "hvx-tiled"), 32 * 3);
        assert_eq!(check_every_tiling(&op("MUL_MAT 32:130 x 32:3"), "hvx-tiled"), 32 * 3 * 3);
    }
}

#[test]
fn awkward_copies_match_the_reference_under_every_tiling() {
    let in_order = [0, 1, 2, 3];
    let transposed = [1, 0, 2, 3];
    let cases = [
        ("convert", "f32", "f16", [130, 7, 2, 1], in_order),
        ("gather", "f32", "f32", [5, 33, 2, 1], in_order),
        ("dma", "i32", "i32", [70, 3, 5, 2], [0, 2, 1, 3]),
        ("tiled", "f32", "f32", [131, 97, 2, 1], transposed),
        ("tiled", "f16", "f16", [131, 70, 1, 1], transposed),
        ("gather", "f32", "f16", [5, 33, 2, 1], in_order),
        ("tiled", "i32", "i32", [131, 70, 1, 1], transposed),
        ("elements", "f16", "f16", [33, 17, 2, 1], transposed),
    ];
    for (path, from, to, dims, order) in cases {
        let target = laid_out(to, dims, in_order, 0);
        let inputs = vec![laid_out(from, dims, order, 1), target.clone()];
        let op = OpSpec::new("CPY", inputs, vec![target], ConvParams::default()).unwrap();
        assert!(check_every_tiling(&op, path) >= 12, "{path}");
    }
}

#[test]
fn newer_builds_gather_while_converting_and_transpose_short_runs() {
    let cases = [
        ("f32", "f16", [8, 33, 1, 1], [0, 1, 2, 3], 1, ["gather", "convert"]),
        ("i32", "i32", [70, 40, 1, 1], [1, 0, 2, 3], 0, ["tiled", "elements"]),
        ("f32", "f32", [16, 21, 13, 1], [0, 2, 1, 3], 0, ["tiled", "gather"]),
        ("f16", "f16", [2, 70, 45, 2], [0, 2, 1, 3], 0, ["tiled", "gather"]),
        ("f32", "f32", [12, 21, 13, 1], [0, 2, 1, 3], 0, ["dma", "gather"]),
        ("f32", "f32", [64, 21, 13, 1], [0, 2, 1, 3], 0, ["dma", "dma"]),
    ];
    for (from, to, dims, order, gap, paths) in cases {
        let target = laid_out(to, dims, [0, 1, 2, 3], 0);
        let inputs = vec![laid_out(from, dims, order, gap), target.clone()];
        let op = OpSpec::new("CPY", inputs, vec![target], ConvParams::default()).unwrap();
        let planned = [Planner::Cost, Planner::FirstFit].map(|planner| {
            let mut options = PlanOptions::for_chip(&chip());
            options.planner = planner;
            op.plan(&options).unwrap().path
        });
        assert_eq!(planned, paths, "{dims:?}");
        check_every_path(&op, &mut Rng::with_seed(1));
    }
}

/// The paths and the threads are those that ggml of 2026-08-21 took on an emulated v75.
#[test]
fn augusts_copies_take_the_paths_that_its_code_took() {
    const IN_ORDER: [usize; 4] = [0, 1, 2, 3];
    const PERMUTED: [usize; 4] = [0, 2, 1, 3];
    const TRANSPOSED: [usize; 4] = [1, 0, 2, 3];
    let chip = chip();
    let mut options = PlanOptions::for_chip(&chip);
    options.planner = "august".parse().unwrap();
    let copy = |name: &str, source: Operand, to: &str, dims: Option<[u64; 4]>| {
        let target = laid_out(to, dims.unwrap_or(source.dims()), IN_ORDER, 0);
        OpSpec::new(name, vec![source], vec![target], ConvParams::default()).unwrap()
    };
    let dense = |ty| laid_out(ty, [256, 96, 1, 1], IN_ORDER, 0);
    let cases = [
        (dense("f32"), "f32", None, "vector nth=4"),
        (dense("f16"), "f16", None, "vector nth=4"),
        (dense("f32"), "f16", None, "vector nth=4"),
        (dense("f16"), "f32", None, "vector nth=4"),
        (dense("f32"), "f32", Some([128, 192, 1, 1]), "vector nth=4"),
        (laid_out("f32", [256, 90, 1, 1], IN_ORDER, 64), "f32", None, "vector nth=4"),
        (laid_out("f32", [8, 512, 1, 1], IN_ORDER, 8), "f32", None, "vector nth=4"),
        (laid_out("f32", [64, 24, 16, 1], PERMUTED, 0), "f32", None, "vector nth=4"),
        (laid_out("f32", [64, 8, 48, 1], PERMUTED, 0), "f32", Some([512, 48, 1, 1]), "vector nth=4"),
        (laid_out("f32", [64, 12, 16, 1], PERMUTED, 0), "f32", Some([128, 96, 1, 1]), "scalar nth=4"),
        (laid_out("f32", [128, 192, 1, 1], TRANSPOSED, 0), "f32", None, "scalar nth=4"),
        (laid_out("f16", [128, 192, 1, 1], TRANSPOSED, 0), "f16", None, "scalar nth=4"),
        (laid_out("f32", [2048, 2, 4, 1], TRANSPOSED, 0), "f32", None, "scalar nth=2"),
        (laid_out("f32", [32, 24, 16, 1], [1, 2, 0, 3], 0), "f32", None, "scalar nth=4"),
    ];
    for (source, to, dims, expected) in cases {
        let op = copy("CPY", source, to, dims);
        let plan = op.plan(&options).unwrap();
        assert_eq!(plan.summary().params.to_string(), expected, "{op} {}", op.strides_text());
        assert_eq!(plan.vtcm_bytes, 0, "{op}");
        check(&op, &plan, &chip, 1);
    }
    let convolution = written("CONV_2D 3:3:8:8 x 9:9:8:1", "f16 x f32").spec().unwrap();
    for op in [copy("DUP", dense("f32"), "f32", None), copy("CPY", dense("f32"), "i32", None), convolution] {
        assert!(op.plan(&options).unwrap_err().to_string().contains("August 2026"), "{op}");
    }
}

#[test]
fn matmul_plans_take_the_vtcm_that_devices_print() {
    let cases = [
        ("MUL_MAT 2048:2048 x 2048:512", "q8_0 x f32", "", "hmx-tiled", 8275968),
        ("MUL_MAT 2048:1024 x 2048:128", "q4_0 x f32", "b=1", "hmx-tiled", 6293504),
        ("MUL_MAT 2048:2048 x 2048:1", "q8_0 x f32", "", "hvx-tiled", 4825088),
    ];
    for (text, types, settings, path, vtcm_bytes) in cases {
        let plan = plan(&written(text, types), settings).unwrap();
        assert_eq!((plan.path, plan.vtcm_bytes), (path, vtcm_bytes), "{text}");
    }
}

/// As ggml of August 2026 printed them on the emulator. The last is worked out from its layout function.
#[test]
fn grouped_fused_and_float_plans_take_upstreams_vtcm() {
    let cases = [
        ("MUL_MAT 128:64:8:1 x 128:45:32:1", "f16 x f32", 149504),
        ("MUL_MAT+ADD 256:32 x 256:1 x 32:1", "q8_0 x f32 x f32", 603264),
        ("MUL_MAT 128:1057 x 128:1", "f16 x f32", 34048),
        ("MUL_MAT 256:16 x 256:3", "f16 x f32", 34304),
        ("MUL_MAT 2048:1 x 2048:512", "f32 x f32", 4718592),
        ("MUL_MAT 256:16:3:2 x 256:1:3:2", "f16 x f32", 98304),
        ("MUL_MAT+MUL_MAT 2048:4096 x 2048:1 x 2048:4096", "q8_0 x f32 x q8_0", 4825088),
    ];
    for (text, types, vtcm_bytes) in cases {
        assert_eq!(plan(&written(text, types), "").unwrap().vtcm_bytes, vtcm_bytes, "{text} {types}");
    }
}

#[test]
fn hmx_takes_more_than_four_rows_of_whole_tiles() {
    let cases = [
        ("64:64 x 64:5", "f16", "hmx-tiled"),
        ("64:64 x 64:4", "f16", "hvx-tiled"),
        ("48:64 x 48:5", "f16", "hvx-tiled"),
        ("64:40 x 64:5", "f16", "hvx-tiled"),
        ("64:40 x 64:5", "q4_0", "hmx-tiled"),
        ("64:64:2:1 x 64:5:2:1", "f16", "hmx-tiled"),
        ("64:64:2:1 x 64:5:2:1", "q8_0", "hvx-tiled"),
    ];
    for (dims, ty, path) in cases {
        let op = written(&format!("MUL_MAT {dims}"), &format!("{ty} x f32"));
        assert_eq!(plan(&op, "").unwrap().path, path, "{dims} {ty}");
    }
}

#[test]
fn what_cannot_run_is_refused_with_its_limit() {
    let cases = [
        ("MUL_MAT 256:32 x 256:1", "q6_K x f32", "", "f16, f32, q8_0 or q4_0"),
        ("MUL_MAT 48:32 x 48:8", "f16 x f32", "path=hmx-tiled", "multiple of 32, not 48"),
        ("MUL_MAT 64:64 x 64:64", "f16 x f32", "mc=40", "multiple of 32"),
        ("MUL_MAT 1048576:32 x 1048576:1", "q8_0 x f32", "", "the limit is 8,388,608"),
        ("CPY 64:64 x 64:64", "f16 x i32", "", "to and from f32"),
        ("CONT 64:64", "f32", "path=tiled", "dense along another dim"),
    ];
    for (text, types, settings, expected) in cases {
        let message = plan(&written(text, types), settings).unwrap_err().to_string();
        assert!(message.contains(expected), "{text}: {message}");
    }
}

#[test]
fn the_tiled_transpose_beats_the_older_one_that_moves_45_mb_a_second() {
    let mut op = written("CONT 256:256", "f32");
    let chip = chip();
    op.layout = Some(NamedLayout::Transposed);
    let op = op.spec().unwrap();
    let [tiled, elements] = [Planner::Cost, Planner::FirstFit].map(|planner| {
        let mut options = PlanOptions::for_chip(&chip);
        options.planner = planner;
        op.program(&op.plan(&options).unwrap(), &chip).unwrap().time(&chip).usec
    });
    assert!((35.0..55.0).contains(&(256.0 * 256.0 * 4.0 / elements)), "{elements}");
    assert!(tiled * 50.0 < elements, "{tiled}");
}
