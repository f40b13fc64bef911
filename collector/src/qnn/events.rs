//! The event CSV of ONNX Runtime and of qnn-profile-viewer.
//!
//! An inference ends where one of its figures comes a second time. That holds in both dialects and needs
//! no timestamp, which ONNX Runtime leaves at 0 and a spreadsheet rounds.

use std::io::BufRead;

use foldhash::HashMap;
use hexprof_model::figures::{count, counted};
use hexprof_model::nodes::{Inference, Latency, Profile, Sample, Stage};
use hexprof_model::{Cycles, Micros, Warning, limits};

use super::rows::{self, EventRow, Header};
use super::{QnnError, names};
use crate::profile::ReadProfile;

type TimeField = fn(&mut Latency) -> &mut Option<Micros>;

const TIMES: [(&str, TimeField); 5] = [
    ("QNN (execute) time", |latency| &mut latency.qnn_usec),
    ("RPC (execute) time", |latency| &mut latency.rpc_usec),
    ("Accelerator (execute) time", |latency| &mut latency.accelerator_usec),
    ("Accelerator (execute excluding wait) time", |latency| &mut latency.execute_usec),
    ("Time for HVX + HMX power on and acquire", |latency| &mut latency.power_on_usec),
];
const THREADS: &str = "Number of HVX threads used";
const TOTAL_CYCLES: &str = "Accelerator (execute) time (cycles)";
const CRITICAL_PATH_CYCLES: &str = "Accelerator (critical path execute) time (cycles)";
const NODE_ENDING: &str = "(cycles)";
const MAX_NAMES: usize = 64;

pub(super) fn read(text: impl BufRead) -> Result<ReadProfile, QnnError> {
    let mut events = Events::default();
    let mut header = None;
    rows::for_each_line(text, |text, line, is_ended| {
        let row = header.as_ref().and_then(|header: &Header| header.row(text, line));
        let row = row.filter(|row| is_ended || !events.has_cut_name(row));
        if let Some(row) = row.filter(|row| row.level == "ROOT" || row.level.ends_with("SUB-EVENT")) {
            return events.add(&row);
        }
        if let Some(found) = Header::parse(text, line)? {
            header = Some(found);
        } else if header.as_ref().is_some_and(|header| !header.is_remark(text)) {
            events.damaged.get_or_insert(Damage { first_line: line, lines: 0 }).lines += 1;
        }
        Ok(())
    })?;
    Ok(events.finish())
}

#[derive(Default)]
struct Events {
    profile: Profile,
    open: Inference,
    /// By their identifiers.
    nodes: HashMap<String, KnownNode>,
    rows: usize,
    damaged: Option<Damage>,
}

#[derive(Clone, Copy)]
struct KnownNode {
    /// In the profile.
    place: usize,
    /// The last inference that ran it.
    last_run: Option<u32>,
}

/// The lines that could not be read.
#[derive(Clone, Copy)]
struct Damage {
    first_line: u64,
    lines: u64,
}

impl Events {
    /// Of a last row without a line ending, which an editor may also have dropped from a whole file.
    fn has_cut_name(&self, row: &EventRow) -> bool {
        let is_new_node =
            row.level == "SUB-EVENT" && row.unit == "CYCLES" && !self.nodes.contains_key(&row.identifier);
        let lacks_ending = !row.identifier.ends_with(NODE_ENDING)
            && self.nodes.keys().all(|name| name.ends_with(NODE_ENDING));
        is_new_node && (lacks_ending || self.nodes.keys().any(|name| name.starts_with(&row.identifier)))
    }

    fn add(&mut self, row: &EventRow) -> Result<(), QnnError> {
        self.rows += 1;
        if self.rows > limits::RECORDS_PER_BATCH || self.nodes.len() > limits::SHAPES {
            return Err(QnnError::TooLarge { line: row.line });
        }
        let is_running = matches!(row.message.as_str(), "EXECUTE" | "NODE");
        let is_named = |name: &str| row.identifier.eq_ignore_ascii_case(name);
        let is_set_up = matches!(row.message.as_str(), "INIT" | "FINALIZE" | "DE-INIT");
        match (row.level.as_str(), row.unit.as_str()) {
            ("SUB-EVENT", "US") if !is_running => self.add_stage(row)?,
            _ if is_set_up => {}
            ("SUB-EVENT", "CYCLES") => self.add_node(&row.identifier, Cycles(row.value()?)),
            ("SUB-SUB-EVENT", _) => self.add_detail(row)?,
            ("ROOT", "CYCLES") if is_named(TOTAL_CYCLES) || is_named(CRITICAL_PATH_CYCLES) => {
                self.close_if(self.open.stated_cycles.is_some());
                self.profile.is_critical_path |= is_named(CRITICAL_PATH_CYCLES);
                self.open.stated_cycles = Some(Cycles(row.value()?));
            }
            ("ROOT", _) if is_named(THREADS) => {
                self.close_if(self.open.hvx_threads.is_some());
                self.open.hvx_threads = Some(row.value()?);
            }
            ("ROOT", "US") if is_running && row.source == "NETRUN" => {
                self.add_time(|latency| &mut latency.net_run_usec, row)?;
                let name = row.identifier.split_once(": ").map_or(&*row.identifier, |(_, name)| name);
                let graphs = &mut self.profile.graphs;
                if graphs.len() < MAX_NAMES && !name.is_empty() && !graphs.iter().any(|seen| seen == name) {
                    graphs.push(name.to_owned());
                }
            }
            ("ROOT", "US") => {
                if let Some((_, field)) = TIMES.iter().find(|(name, _)| is_named(name)) {
                    self.add_time(*field, row)?;
                }
            }
            _ => {}
        }
        Ok(())
    }

    /// A row about the node above it. Rows nested deeper only name the nodes that it overlapped.
    fn add_detail(&mut self, row: &EventRow) -> Result<(), QnnError> {
        let Some(node) = self.open.samples.last().map(|sample| sample.node) else { return Ok(()) };
        let waits = self.open.waits.entry(node).or_default();
        let cycles = match row.identifier.to_ascii_lowercase().as_str() {
            "wait (scheduler) time" => &mut waits.wait_cycles,
            "overlap time" => &mut waits.overlap_cycles,
            "overlap (wait) time" => &mut waits.overlap_wait_cycles,
            "resources" => {
                self.profile.nodes[node].engines = row.words().take(MAX_NAMES).map(str::to_owned).collect();
                return Ok(());
            }
            _ => return Ok(()),
        };
        *cycles = Some(Cycles(row.value()?));
        Ok(())
    }

    fn add_time(&mut self, field: TimeField, row: &EventRow) -> Result<(), QnnError> {
        let is_repeat = field(&mut self.open.latency).is_some();
        self.close_if(is_repeat);
        *field(&mut self.open.latency) = Some(Micros(row.value()?));
        Ok(())
    }

    /// A stage that several graphs went through is summed.
    fn add_stage(&mut self, row: &EventRow) -> Result<(), QnnError> {
        let stages = &mut self.profile.compile_stages;
        let usec = Micros(row.value()?);
        if let Some(stage) = stages.iter_mut().find(|stage| stage.name == row.identifier) {
            stage.usec += usec;
        } else if stages.len() < MAX_NAMES {
            let mut stage = Stage::default();
            stage.name.clone_from(&row.identifier);
            stage.usec = usec;
            stages.push(stage);
        }
        Ok(())
    }

    fn add_node(&mut self, identifier: &str, cycles: Cycles) {
        let KnownNode { place, last_run } = self.nodes.get(identifier).copied().unwrap_or_else(|| {
            self.profile.nodes.push(names::node(identifier));
            KnownNode { place: self.profile.nodes.len() - 1, last_run: None }
        });
        // With a stated total, a row that comes twice is damage, which the total will show.
        self.close_if(last_run == Some(self.open.index) && self.open.stated_cycles.is_none());
        self.nodes.insert(identifier.to_owned(), KnownNode { place, last_run: Some(self.open.index) });
        self.open.samples.push(Sample::new(place, cycles));
    }

    /// Setting a graph up can also count threads and power the NPU on, which makes no inference.
    fn close_if(&mut self, is_over: bool) {
        if !is_over {
            return;
        }
        let inference = std::mem::take(&mut self.open);
        let mut of_the_call = inference.latency;
        of_the_call.power_on_usec = None;
        if !inference.samples.is_empty()
            || inference.stated_cycles.is_some()
            || of_the_call != Latency::default()
        {
            self.profile.inferences.push(inference);
        }
        self.open.index = self.profile.inferences.len() as u32;
    }

    fn finish(mut self) -> ReadProfile {
        self.close_if(true);
        let damaged = self.damaged.map(|Damage { first_line: line, lines }| {
            let message =
                format!("{} of the CSV could not be read, the first at line {line}.", counted(lines, "line"));
            let mut warning = Warning::new("damaged-line", message);
            warning.line = Some(line);
            warning.count = lines;
            warning
        });
        let warnings = damaged.into_iter().chain(incomplete(&self.profile)).collect();
        ReadProfile { profile: self.profile, warnings }
    }
}

fn incomplete(profile: &Profile) -> Option<Warning> {
    let is_off = |inference: &&Inference| {
        let has_too_many = inference.stated_cycles.is_some_and(|stated| stated < inference.cycles());
        // Nodes of a critical path can overlap, so there only a shortfall shows damage.
        (inference.lacks_rows() || (has_too_many && !profile.is_critical_path)) && !profile.nodes.is_empty()
    };
    let mut off = profile.inferences.iter().filter(is_off);
    let first = off.next()?;
    let inferences = 1 + off.count() as u64;
    let message = format!(
        "in {}, the nodes do not add up to the file's own total (inference {}: {} of {} cycles). The file \
         is cut, or its rows were sorted or edited.",
        counted(inferences, "inference"),
        first.index,
        count(first.cycles().0),
        count(first.stated_cycles?.0),
    );
    let mut warning = Warning::new("incomplete-inference", message);
    warning.count = inferences;
    Some(warning)
}
