//! Seeded ops and tilings, run on the executor.

use std::fmt;
use std::sync::Arc;

use fastrand::Rng;
use hexprof_analyzer::phases::Limit;
use hexprof_collector::Reader;
use hexprof_executor::Program;
use hexprof_kernels_under_test::{
    NamedLayout, OpSpec, Pair, Plan, PlanOptions, Planner, RunOptions, Simulation, Workload, WrittenOp,
};
use hexprof_model::chip::{Chip, Constant};
use hexprof_model::{Batch, Truth};

/// Keeps the test quick in a debug build.
const MAX_DESCRIPTORS: u64 = 1500;

pub(crate) struct Case {
    pub(crate) spec: OpSpec,
    pub(crate) chip: Chip,
    pub(crate) plan: Plan,
    pub(crate) is_upstreams: bool,
    pub(crate) program: Program,
    pub(crate) truth: Arc<Truth>,
    pub(crate) stripped: Batch,
}

impl fmt::Display for Case {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(
            f,
            "{} {} on {}, {}",
            self.spec,
            self.spec.types_text(),
            self.chip.name,
            self.plan.text().text()
        )
    }
}

impl Case {
    pub(crate) fn seeded(seed: u64) -> Self {
        let mut random = Rng::with_seed(seed);
        let draw = [convolution, convolution, convolution, depthwise, product, product][seed as usize % 6];
        std::iter::repeat_with(|| Self::new(&draw(&mut random), &mut random)).flatten().next().unwrap()
    }

    fn new(op: &WrittenOp, random: &mut Rng) -> Option<Self> {
        let spec = op.spec().ok()?;
        let chip = chip(random);
        let under = |planner| {
            let mut options = PlanOptions::for_chip(&chip);
            options.planner = planner;
            options
        };
        let mut options = under(*random.choice(Planner::ALL)?);
        let planned = spec.plan(&options).ok()?;
        if random.u8(0..3) > 0 {
            for knob in spec.knobs(&planned, &options) {
                if random.bool() {
                    options.settings.set(knob.name, *random.choice(&knob.values)?);
                }
            }
        }
        let plan = spec.plan(&options).ok()?;
        let program = spec.program(&plan, &chip).ok();
        // A product that reads straight from DDR has no tiles to find.
        let program = program.filter(|run| (1..=MAX_DESCRIPTORS).contains(&run.descriptors))?;
        let mut upstreams = Planner::ALL.iter().filter_map(|planner| spec.plan(&under(*planner)).ok());
        let is_upstreams = upstreams.any(|upstream| upstream.params == plan.params);

        let workload = Workload::of_ops("case", [(spec.clone(), plan.settings())]);
        let mut log = Vec::new();
        let mut run = RunOptions::default();
        run.seed = None;
        Simulation::plan(&workload, &chip, &options).unwrap().run(&run, Some(&mut log), || ()).unwrap();
        let log = String::from_utf8(log).unwrap();
        let truth = read(log.clone()).ops[0].truth.clone().unwrap();
        let stripped = read(log.split_inclusive('\n').filter(|line| !line.contains("# hexprof")).collect());
        assert!(stripped.ops[0].truth.is_none());
        Some(Self { spec, chip, plan, is_upstreams, program, truth, stripped })
    }

    /// The engine that clearly limits the op: making it twice as fast saves at least 15% of the op's time,
    /// and at least twice as much as doing that to either of the others. No event enters into this.
    pub(crate) fn clear_limit(&self) -> Option<Limit> {
        let cycles = |chip: &Chip| self.program.time(chip).cycles.0 as f64;
        let saving = |limit| 1.0 - cycles(&faster(&self.chip, limit, 2.0)) / cycles(&self.chip);
        let mut savings = [Limit::Hmx, Limit::Hvx, Limit::Dma].map(|limit| (limit, saving(limit)));
        savings.sort_by(|a, b| b.1.total_cmp(&a.1));
        (savings[0].1 >= 0.15 && savings[0].1 >= 2.0 * savings[1].1).then_some(savings[0].0)
    }
}

fn read(log: String) -> Batch {
    Reader::new(std::io::Cursor::new(log)).unwrap().next().unwrap().unwrap()
}

/// A preset, often with one engine slowed down, so that each engine limits some ops.
fn chip(random: &mut Rng) -> Chip {
    let mut chip = Chip::preset(random.choice(["v73", "v75", "v79", "v81"]).unwrap()).unwrap();
    match random.choice([Some(Limit::Hmx), Some(Limit::Hvx), Some(Limit::Dma), None, None, None]).unwrap() {
        Some(Limit::Hmx) => {
            chip.figure_mut(Constant::HmxTile).value *= 16.0;
            chip
        }
        Some(limit) => faster(&chip, limit, 0.25),
        None => chip,
    }
}

fn faster(chip: &Chip, engine: Limit, factor: f64) -> Chip {
    let mut chip = chip.clone();
    for constant in Constant::ALL {
        if constant.key().replace("ddr", "dma").starts_with(&engine.name().to_lowercase()) {
            chip.figure_mut(*constant).value *= if constant.is_rate() { factor } else { 1.0 / factor };
        }
    }
    chip
}

fn pick<const N: usize>(random: &mut Rng, values: [u64; N]) -> u64 {
    values[random.usize(..N)]
}

fn image(random: &mut Rng, op: &str, side: u64, kernel_cin: u64, cin: u64, cout: u64) -> WrittenOp {
    let width = random.u64(8..130);
    let height = random.u64(8..70);
    let images = pick(random, [1, 1, 1, 2, 3]);
    let mut op =
        WrittenOp::new(format!("{op} {side}:{side}:{kernel_cin}:{cout} x {width}:{height}:{cin}:{images}"));
    let stride = pick(random, [1, 1, 2]);
    let dilation = if side > 1 { pick(random, [1, 1, 1, 2]) } else { 1 };
    let pad = pick(random, [0, 1, 1]) * dilation * (side / 2);
    op.conv.stride = Some(Pair(if random.u8(0..4) == 0 { 1 } else { stride }, stride));
    op.conv.pad = Some(Pair(pad, pad));
    op.conv.dilation = Some(Pair(dilation, dilation));
    op.layout = (random.u8(0..3) == 0).then_some(NamedLayout::Cwhn);
    op
}

fn convolution(random: &mut Rng) -> WrittenOp {
    let side = pick(random, [1, 3, 3, 5]);
    let cin = pick(random, [3, 8, 32, 48, 64, 128, 256, 512]);
    let cout = pick(random, [8, 32, 64, 100, 128, 256, 512]);
    image(random, "CONV_2D", side, cin, cin, cout)
}

fn depthwise(random: &mut Rng) -> WrittenOp {
    let side = pick(random, [3, 3, 5]);
    let channels = pick(random, [8, 32, 96, 256]);
    image(random, "CONV_2D_DW", side, 1, channels, channels)
}

fn product(random: &mut Rng) -> WrittenOp {
    let k = 32 * random.u64(2..130);
    let n = 32 * random.u64(2..130);
    let rows = pick(random, [1, 1, 3, 8, 32, 100, 256, 512]);
    let batches = pick(random, [1, 1, 1, 2]);
    let mut op = WrittenOp::new(format!("MUL_MAT {k}:{n}:{batches}:1 x {k}:{rows}:{batches}:1"));
    op.types = Some(format!("{} x f32", random.choice(["f16", "f32", "q8_0", "q4_0"]).unwrap()));
    op
}
