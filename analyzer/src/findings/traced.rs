//! What the rules know of trace events. It comes from a sample, so that a large log costs `report` little.

use foldhash::HashMap;
use hexprof_model::Shape;

use crate::Labelled;
use crate::hotspots::{Group, Identity, Key};
use crate::phases::{Phases, Profile, TypicalOp, TypicalOps};

const OPS_PER_GROUP: u64 = 4;

#[derive(Clone)]
pub(super) struct TracedSample {
    phases: Phases,
    /// By shape.
    tiled: TypicalOps,
}

impl TracedSample {
    pub(super) fn new(keys: &[Key]) -> Self {
        let phases = Phases::new(keys, None).sampled(OPS_PER_GROUP).without_typical();
        Self { phases, tiled: TypicalOps::default() }
    }

    pub(super) fn add(&mut self, labelled: &Labelled) {
        if labelled.batch.traced {
            self.phases.add(labelled);
        }
        // Without events or a simulated plan, an op's line says all that is known of its tiling.
        if !labelled.batch.traced && !labelled.batch.run.simulated {
            return;
        }
        let is_tiled = |shape: &Shape| shape.op == "CONV_2D" || shape.kernel.text().starts_with("hmx");
        for op in labelled.ops().filter(|op| is_tiled(op.op.shape())) {
            self.tiled.offer(op.op.shape().id, op.batch, op.op);
        }
    }

    pub(super) fn traced(&self) -> Traced<'_> {
        let profiles = self.phases.groups(0).into_iter().map(|group| (group.identity, group.profile));
        Traced { profiles: profiles.collect(), tiled: &self.tiled }
    }
}

pub(super) struct Traced<'a> {
    profiles: HashMap<Identity, Profile>,
    tiled: &'a TypicalOps,
}

impl Traced<'_> {
    /// `None` unless some of the group's ops were traced in full.
    pub(super) fn profile(&self, group: &Group) -> Option<&Profile> {
        self.profiles.get(&group.identity).filter(|profile| !profile.are_lower_bounds)
    }

    /// A typical op of this shape, if it is a convolution or runs on HMX.
    pub(super) fn typical(&self, shape: &Shape) -> Option<&TypicalOp> {
        self.tiled.get(shape.id).map(AsRef::as_ref)
    }
}

#[cfg(test)]
pub(super) mod simulated {
    use hexprof_collector::Reader;
    use hexprof_executor::Mode;
    use hexprof_kernels_under_test::{PlanOptions, RunOptions, Simulation, Workload, WrittenOp};
    use hexprof_model::chip::Chip;

    use crate::report::Report;
    use crate::{Selection, Stream};

    /// The message of the finding `code` for one op's log, as a v79 device would print it.
    pub(in crate::findings) fn finding(code: &str, op: &str, settings: &str, mode: Mode) -> Option<String> {
        let chip = Chip::preset("v79").unwrap();
        let workload =
            Workload::of_ops("", [(WrittenOp::new(op).spec().unwrap(), settings.parse().unwrap())]);
        let mut log = Vec::new();
        let mut run = RunOptions::default();
        run.seed = None;
        run.log.mode = mode;
        let simulation = Simulation::plan(&workload, &chip, &PlanOptions::for_chip(&chip)).unwrap();
        simulation.run(&run, Some(&mut log), || ()).unwrap();
        let log = String::from_utf8(log).unwrap();
        let log: String = log.split_inclusive('\n').filter(|line| !line.contains("# hexprof")).collect();
        let mut reader = Reader::new(std::io::Cursor::new(log)).unwrap();
        let mut report = Report::default();
        Stream::new(Selection::default()).label(&mut reader).for_each(|batch| report.add(&batch.unwrap()));
        let findings = report.view(&reader.runs(), Some(&chip)).findings;
        findings.into_iter().find(|finding| finding.code == code).map(|finding| finding.message)
    }
}
