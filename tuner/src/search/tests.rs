use hexprof_kernels_under_test::{
    NamedLayout, OpSpec, Pair, PlanOptions, Planner, Settings, Simulation, Workload, WrittenOp,
};
use hexprof_model::chip::{Basis, Chip, Constant};
use hexprof_model::figures::traffic;

use super::explorer::TilingExplorer;
use super::proof::prove;
use super::space::{Space, with};
use super::verdict::TieJudge;
use super::{SearchOptions, Subjects, TunedOp, TuningVerdict, tune};

fn chip(hvx_threads: u32, vtcm_bytes: u64) -> Chip {
    let mut chip = Chip::preset("v81").unwrap();
    chip.hvx_threads = hvx_threads;
    chip.vtcm_bytes = vtcm_bytes;
    chip
}

fn op(text: &str) -> OpSpec {
    let mut op = WrittenOp::new(text);
    op.conv.pad = text.contains(" 3:3:").then_some(Pair(1, 1));
    op.layout = text.starts_with("CONT").then_some(NamedLayout::Transposed);
    op.spec().unwrap()
}

fn plan_options(chip: &Chip, settings: &str) -> PlanOptions {
    let mut options = PlanOptions::for_chip(chip);
    options.settings = settings.parse().unwrap();
    options
}

fn subjects(op: &OpSpec) -> Subjects {
    Subjects::of_workload(Workload::of_ops("one", [(op.clone(), Settings::default())]))
}

fn tuned(op: &OpSpec, chip: &Chip, options: &SearchOptions) -> TunedOp {
    tune(&subjects(op), chip, options, &|| ()).unwrap().0.ops.remove(0)
}

/// Each kind of op, with few enough tilings to run them all.
const SMALL: [(&str, &str); 9] = [
    ("CONV_2D 3:3:40:70 x 20:9:40:1", "path=window,sb=2,cs=8"),
    ("CONV_2D 3:3:40:70 x 20:9:40:1", "path=tiled"),
    ("CONV_2D_DW 3:3:1:12 x 32:40:12:1", ""),
    ("MUL_MAT 256:320 x 256:200", "path=hmx-tiled"),
    ("CONT 200:130", "path=tiled"),
    ("CONT 40:30", "path=elements"),
    ("MUL_MAT 256:320 x 256:20", "path=hvx-tiled"),
    ("CONV_2D 3:3:40:40 x 20:6:40:1", "path=window,rb=2,nth=2"),
    ("CONV_2D 3:3:4:40 x 20:9:4:1", "path=folded,st=3"),
];

#[test]
fn pruning_loses_no_winner() {
    let chip = chip(3, 1 << 20);
    for (text, settings) in SMALL {
        let op = op(text);
        let options = plan_options(&chip, settings);
        let space = Space::around(&op, &op.plan(&options).unwrap(), &options);
        let points =
            space.knobs.iter().enumerate().fold(vec![space.planned.clone()], |points, (index, knob)| {
                points
                    .iter()
                    .flat_map(|point| knob.values.iter().map(move |value| with(point, index, *value)))
                    .collect()
            });
        let plans = points.iter().filter_map(|point| space.plan(point).ok());
        let fastest = plans.map(|plan| op.program(&plan, &chip).unwrap().time(&chip).cycles).min().unwrap();
        let found = tuned(&op, &chip, &SearchOptions { effort: None, ..SearchOptions::new(options.clone()) });
        assert!(found.coverage.complete && found.check.unwrap().passed, "{text}");
        assert_eq!((found.best.cycles, found.coverage.gap), (fastest, Some(0.0)), "{text}");

        let spaces = [space];
        let prove_alone = |limit| {
            let mut explorer = TilingExplorer::new(&op, &chip, &spaces, &|| ());
            explorer.try_all(0, std::slice::from_ref(&spaces[0].planned), None, u64::MAX);
            let floor = prove(&mut explorer, limit).unwrap();
            (explorer.best(|_| true).unwrap().timing, floor)
        };
        let (best, floor) = prove_alone(u64::MAX);
        assert_eq!((best.cycles, floor), (fastest, Some(best.usec)), "{text} without descents");
        for limit in [0, 30_000, 100_000] {
            assert!(prove_alone(limit).1 <= Some(best.usec), "{text} cut short at {limit}");
        }
    }
}

#[test]
fn the_search_finds_what_upstream_later_fixed() {
    let chip = chip(8, 8 << 20);
    let mut options = SearchOptions { seed: None, ..SearchOptions::new(PlanOptions::for_chip(&chip)) };
    options.plan.planner = Planner::FirstFit;
    let found = tuned(&op("CONV_2D 3:3:512:512 x 64:64:512:1"), &chip, &options);
    assert_eq!((found.verdict, &*traffic(found.default.plan.ddr_bytes)), (TuningVerdict::Better, "163 MB"));
    assert!((21_500_000..28_000_000).contains(&found.best.plan.ddr_bytes), "{:?}", found.best);
    assert!(found.reason.contains("reads the input once, not 16 times"), "{}", found.reason);
    assert!(found.coverage.complete);
}

#[test]
fn the_search_finds_the_tiled_transpose() {
    let chip = chip(2, 8 << 20);
    let mut options = SearchOptions::new(PlanOptions::for_chip(&chip));
    options.plan.planner = Planner::FirstFit;
    let reason = tuned(&op("CONT 64:100"), &chip, &options).reason;
    assert!(reason.starts_with("It takes the tiled path in place of elements, with "), "{reason}");
    assert!(reason.ends_with(" DMA transfers, not 6,400."), "{reason}");
}

#[test]
fn a_search_that_is_cut_short_says_what_could_still_be_saved() {
    let chip = Chip::preset("v79").unwrap();
    let options =
        SearchOptions { effort: Some(1), seed: None, ..SearchOptions::new(PlanOptions::for_chip(&chip)) };
    let coverage = tuned(&op("CONV_2D 3:3:3:32 x 224:224:3:1"), &chip, &options).coverage;
    assert!(
        !coverage.complete && coverage.gap.is_some_and(|gap| (0.001..0.5).contains(&gap)),
        "{coverage:?}"
    );
}

#[test]
fn results_keep_to_the_budget_and_to_what_is_stated() {
    let chip = chip(2, 400 << 10);
    let options = SearchOptions::new(plan_options(&chip, "st=2,cs=8,path=window"));
    let found = tuned(&op("CONV_2D 3:3:32:96 x 30:20:32:1"), &chip, &options);
    for candidate in found.candidates.iter().chain(&found.tradeoff) {
        let tiling = candidate.plan.params.to_string();
        assert!(candidate.plan.vtcm_bytes <= 400 << 10, "{tiling}");
        assert!(tiling.ends_with("st=2 cs=8 nth=1") || tiling.ends_with("st=2 cs=8 nth=2"), "{tiling}");
    }
    assert!(found.candidates.is_sorted_by_key(|candidate| candidate.cycles));
    assert_eq!(found.candidates.iter().filter(|candidate| candidate.default).count(), 1);
    assert!(found.tradeoff.is_sorted_by(|a, b| a.plan.vtcm_bytes < b.plan.vtcm_bytes && a.cycles > b.cycles));
    let map = &found.heat_map;
    let least = map.usec.iter().flatten().flatten().copied().reduce(f64::min);
    assert_eq!(map.usec[map.best.0][map.best.1], least);
}

#[test]
fn the_tuned_workload_runs_the_best_tilings() {
    let chip = chip(4, 1 << 20);
    let options = SearchOptions::new(PlanOptions::for_chip(&chip));
    let (tuning, workload) = tune(&subjects(&op(SMALL[2].0)), &chip, &options, &|| ()).unwrap();
    let simulation = Simulation::plan(&workload, &chip, &options.plan).unwrap();
    assert_eq!(simulation.plans()[0].1.summary(), tuning.ops[0].best.plan);
}

#[test]
fn a_gain_that_rests_on_an_assumed_constant_is_a_tie() {
    // Forks are made dearer until one chunk just beats four. At half that cost it would not.
    let op = op(SMALL[0].0);
    let mut chip = chip(2, 8 << 20);
    let program = |settings| op.program(&op.plan(&plan_options(&chip, settings)).unwrap(), &chip).unwrap();
    let few_forks = program("ct=7");
    let many_forks = program("ct=2");
    let judged = |chip: &Chip| {
        let usec = many_forks.time(chip).usec;
        TieJudge::new(op.kind, chip, &few_forks).tie(usec, || Some(many_forks.clone()))
    };
    for constant in Constant::ALL {
        chip.figure_mut(*constant).basis = Basis::Measured;
    }
    chip.figure_mut(Constant::HmxTile).value = 40.0;
    chip.figure_mut(Constant::Fork).value = 1.0;
    assert_eq!(judged(&chip).unwrap(), "the gain is under 1%");
    while judged(&chip).is_some() {
        chip.figure_mut(Constant::Fork).value *= 1.1;
    }
    for basis in [Basis::Assumed, Basis::Fitted] {
        chip.figure_mut(Constant::Fork).basis = basis;
        assert_eq!(judged(&chip).unwrap(), format!("the gain is lost if the {basis} fork_cycles is halved"));
    }
}

#[test]
fn the_models_error_makes_ties_only_of_matmuls_on_a_fitted_chip() {
    let is_tie = |text, chip, share_of_error: f64| {
        let op = op(text);
        let chip = Chip::preset(chip).unwrap();
        let program = op.program(&op.plan(&PlanOptions::for_chip(&chip)).unwrap(), &chip).unwrap();
        let error = Chip::preset("v79").unwrap().mul_mat_error.unwrap().median;
        let slower = program.time(&chip).usec / (1.0 - share_of_error * error);
        TieJudge::new(op.kind, &chip, &program).tie(slower, || None).is_some()
    };
    let matmul = "MUL_MAT 2048:2048 x 2048:64";
    let conv = "CONV_2D 3:3:128:128 x 64:64:128:1";
    assert!(is_tie(matmul, "v79", 0.9));
    assert!(!is_tie(matmul, "v79", 1.1) && !is_tie(matmul, "v81", 0.9) && !is_tie(conv, "v79", 0.9));
}
