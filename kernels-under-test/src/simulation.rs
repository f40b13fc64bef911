//! Runs a workload on the executor, checks it, and writes its log.

use std::collections::HashMap;
use std::io::{self, Write};

use hexprof_executor::{LogOptions, LogWriter, LoggedOp, Mode, Program};
use hexprof_model::chip::Chip;
use hexprof_model::{Cycles, Micros};
use serde::Serialize;

use crate::{OpSpec, Plan, PlanError, PlanOptions, PlanSummary, RunError, Workload};

/// The host's time between two batches. It only keeps the log's timestamps apart.
const HOST_TIME: Micros = Micros(100);

/// Why a workload did not run to its end.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum SimulationError {
    /// One op could not be planned or run.
    #[error("cannot run {op}: {cause}")]
    Op {
        /// The op's name and dims.
        op: String,
        /// What stopped it.
        cause: RunError,
    },
    /// A stated parameter that no op has.
    #[error(transparent)]
    Unused(PlanError),
    /// The log could not be written.
    #[error(transparent)]
    Log(#[from] io::Error),
}

impl SimulationError {
    /// An error that names the op at fault.
    pub fn of_op(op: &OpSpec, cause: impl Into<RunError>) -> Self {
        Self::Op { op: op.to_string(), cause: cause.into() }
    }
}

/// How a [`Simulation`] is run and logged.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct RunOptions {
    /// For the inputs. `None` skips the arithmetic and the check, and gives the same log.
    pub seed: Option<u64>,
    /// What the log holds, if one is written.
    pub log: LogOptions,
}

/// Checked, and with trace events.
impl Default for RunOptions {
    fn default() -> Self {
        Self { seed: Some(1), log: LogOptions::new(Mode::Trace) }
    }
}

/// What running a workload showed. Times are simulated; counts and bytes are exact.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Simulated {
    /// The workload's name.
    pub workload: String,
    /// The name of the chip that it ran on.
    pub chip: String,
    /// The HVX threads that the ops could use.
    pub hvx_threads: u32,
    /// The VTCM that the ops could use.
    pub vtcm_bytes: u64,
    /// How often `ops` ran.
    pub repeat: u32,
    /// In the workload's order.
    pub ops: Vec<SimulatedOp>,
}

/// One op of a workload, with its plan, its simulated time and the outcome of its check.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct SimulatedOp {
    /// Its name in a log, such as `MUL_MAT`.
    pub op: String,
    /// The operands' dims, as the log prints them.
    pub dims: String,
    /// The operands' types, as the log prints them.
    pub types: String,
    /// The operands' strides in bytes, as the log prints them.
    pub strides: String,
    /// The operands' names, as the log prints them.
    pub names: String,
    /// The session that ran it, such as `HTP0`.
    pub session: String,
    /// Ops that differ only in their names share this number, which counts from 0.
    pub group: usize,
    /// The tiling that it ran with.
    #[serde(flatten)]
    pub plan: PlanSummary,
    /// Rounded down, as in the log.
    pub usec: Micros,
    /// Its simulated time, in core cycles.
    pub cycles: Cycles,
    /// `None` if the op was not checked, and in JSON also if it is not finite.
    pub nmse: Option<f64>,
    /// The largest NMSE that `test-backend-ops` accepts. `None` if the op was not checked.
    pub threshold: Option<f64>,
    /// Whether the result was within that threshold. `None` if the op was not checked.
    pub passed: Option<bool>,
}

/// A workload with a plan for each op.
#[derive(Debug)]
pub struct Simulation<'a> {
    workload: &'a Workload,
    chip: &'a Chip,
    /// Layers and tokens repeat an op under other names. It is run once.
    distinct: Vec<(&'a OpSpec, Plan)>,
    /// For each op of the workload, its place in `distinct`.
    groups: Vec<usize>,
}

struct OpRun {
    program: Program,
    usec: Micros,
    cycles: Cycles,
    /// `None` if the arithmetic was skipped.
    check: Option<CheckOutcome>,
}

#[derive(Clone, Copy)]
struct CheckOutcome {
    nmse: f64,
    threshold: f64,
    passed: bool,
}

impl<'a> Simulation<'a> {
    /// Plans every op before any runs. The settings in `options` win over an op's own.
    pub fn plan(
        workload: &'a Workload,
        chip: &'a Chip,
        options: &PlanOptions,
    ) -> Result<Self, SimulationError> {
        let mut distinct = Vec::new();
        let mut groups = Vec::new();
        let mut seen = HashMap::new();
        for (op, own) in workload.ops() {
            let group = *seen.entry((op.unnamed(), own.to_string())).or_insert(distinct.len());
            groups.push(group);
            if group == distinct.len() {
                let mut options = options.clone();
                options.settings = own.clone().merge(&options.settings).clone();
                let plan = op.plan(&options).map_err(|error| SimulationError::of_op(op, error))?;
                if options.settings == *own {
                    own.check_used([&plan].into_iter()).map_err(|error| SimulationError::of_op(op, error))?;
                }
                distinct.push((op, plan));
            }
        }
        options
            .settings
            .check_used(distinct.iter().map(|(_, plan)| plan))
            .map_err(SimulationError::Unused)?;
        Ok(Self { workload, chip, distinct, groups })
    }

    /// How many times [`Self::run`] reports progress.
    pub fn distinct_ops(&self) -> usize {
        self.distinct.len()
    }

    /// The ops that differ in more than their names, each with its plan.
    pub fn plans(&self) -> &[(&'a OpSpec, Plan)] {
        &self.distinct
    }

    /// For each op of the workload, its place in [`Self::plans`].
    pub fn groups(&self) -> &[usize] {
        &self.groups
    }

    /// Writes each batch to `log`, which should be buffered, as soon as its ops have run. A result beyond
    /// its threshold is not an error here: see [`SimulatedOp::passed`].
    pub fn run(
        &self,
        options: &RunOptions,
        log: Option<&mut dyn Write>,
        mut progress: impl FnMut(),
    ) -> Result<Simulated, SimulationError> {
        let mut log = log.map(|out| LogWriter::new(out, self.chip, options.log.clone())).transpose()?;
        let mut runs = Vec::new();
        let mut ops = Vec::new();
        for round in 0..if log.is_some() { self.workload.repeat } else { 1 } {
            let mut groups = self.groups.iter().copied();
            for stage in &self.workload.stages {
                let batch: Vec<_> = stage.ops.iter().map(|(op, _)| op).zip(groups.by_ref()).collect();
                for &(op, group) in &batch {
                    if group == runs.len() {
                        runs.push(self.run_op(group, options.seed)?);
                        progress();
                    }
                    if round == 0 {
                        ops.push(self.describe(op, &stage.session, group, &runs[group]));
                    }
                }
                if let Some(log) = &mut log {
                    let logged =
                        |&(op, group): &(_, usize)| logged(op, &self.distinct[group].1, &runs[group].program);
                    log.batch(&stage.session, &batch.iter().map(logged).collect::<Vec<_>>())?;
                    log.host_time(HOST_TIME);
                }
            }
        }
        log.map(LogWriter::finish).transpose()?;
        Ok(Simulated {
            workload: self.workload.name.clone(),
            chip: self.chip.name.clone(),
            hvx_threads: self.chip.hvx_threads,
            vtcm_bytes: self.chip.vtcm_bytes,
            repeat: self.workload.repeat,
            ops,
        })
    }

    fn run_op(&self, group: usize, seed: Option<u64>) -> Result<OpRun, SimulationError> {
        let (op, plan) = &self.distinct[group];
        let failed = |error: RunError| SimulationError::of_op(op, error);
        let mut check = None;
        let program = if let Some(seed) = seed {
            let checked = op.check(plan, self.chip, seed).map_err(failed)?;
            check = Some(CheckOutcome {
                nmse: checked.nmse,
                threshold: checked.threshold,
                passed: checked.passed(),
            });
            checked.program
        } else {
            op.program(plan, self.chip).map_err(failed)?
        };
        let timing = program.time(self.chip);
        Ok(OpRun { program, usec: Micros(timing.usec as u64), cycles: timing.cycles, check })
    }

    fn describe(&self, op: &OpSpec, session: &str, group: usize, run: &OpRun) -> SimulatedOp {
        SimulatedOp {
            op: op.op.clone(),
            dims: op.dims_text(),
            types: op.types_text(),
            strides: op.strides_text(),
            names: op.names_text(),
            session: session.to_owned(),
            group,
            plan: self.distinct[group].1.summary(),
            usec: run.usec,
            cycles: run.cycles,
            nmse: run.check.map(|check| check.nmse),
            threshold: run.check.map(|check| check.threshold),
            passed: run.check.map(|check| check.passed),
        }
    }
}

fn logged<'a>(op: &OpSpec, plan: &Plan, program: &'a Program) -> LoggedOp<'a> {
    let printed = op.kind.logs_its_path().then(|| format!("{} vtcm {}", plan.path, plan.vtcm_bytes));
    LoggedOp::new(
        [
            &op.op,
            &op.names_text(),
            &op.dims_text(),
            &op.types_text(),
            &op.strides_text(),
            &printed.unwrap_or_default(),
        ],
        plan.text(),
        program,
    )
}
