//! Which ops the user asked for.

use std::collections::VecDeque;
use std::fmt::Write;
use std::ops::RangeInclusive;

use hexprof_model::{Batch, Marker, Op};
use regex::Regex;

use super::{Labelled, Phase};
use crate::memo::NodeMemo;

/// An op must meet every condition that is set. The default selects everything.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Selection {
    /// Searched in the op's line from its name on.
    pub filter: Option<Regex>,
    /// `HTP0` also stands for `HTP0:1`, and a group's name for all its members.
    pub devices: Vec<String>,
    /// Counts a group's op for each member, for results that keep sessions apart.
    pub each_member: bool,
    /// The op's pass has one of these phases. Empty for any.
    pub phases: Vec<Phase>,
    /// The op's pass has its number in one of these ranges. Empty for any.
    pub passes: Vec<RangeInclusive<u32>>,
    /// The index of the `Marker::Watched` that opens a range.
    pub from_marker: Option<usize>,
    /// The index of the one that closes it.
    pub to_marker: Option<usize>,
    /// The first so many of each session, of those that meet the other conditions.
    pub head: Option<u64>,
    /// Likewise, the last so many.
    pub tail: Option<u64>,
}

#[derive(Default)]
struct SessionWindow {
    /// Selected so far; for `tail`, among the held batches.
    ops: u64,
    held: VecDeque<Labelled>,
}

pub(super) struct Selector {
    selection: Selection,
    /// Only a pattern that names a timing key needs the whole line; others are tried once for each node.
    filter_reads_timings: bool,
    matches: NodeMemo<bool>,
    in_range: bool,
    group: Vec<Labelled>,
    sessions: Vec<SessionWindow>,
}

impl Selector {
    pub(super) fn new(selection: Selection) -> Self {
        let timing_words = ["usec", "cycles", "start", "mhz", "pmu", "$"];
        let pattern = selection.filter.as_ref().map_or("", Regex::as_str);
        Self {
            filter_reads_timings: timing_words.iter().any(|word| pattern.contains(word)),
            matches: NodeMemo::default(),
            in_range: selection.from_marker.is_none(),
            group: Vec::new(),
            sessions: Vec::new(),
            selection,
        }
    }

    pub(super) fn add(&mut self, mut labelled: Labelled, ready: &mut VecDeque<Labelled>) {
        self.select(&mut labelled);
        let Some(size) = labelled.batch.group.as_ref().map(|group| group.size) else {
            return self.limit(labelled, ready);
        };
        self.group.push(labelled);
        if self.group.len() >= size {
            self.release_group(ready);
        }
    }

    pub(super) fn finish(&mut self, ready: &mut VecDeque<Labelled>) {
        self.release_group(ready);
        let mut held: Vec<Labelled> = self.sessions.drain(..).flat_map(|window| window.held).collect();
        held.sort_by_key(|labelled| labelled.batch.line);
        ready.extend(held);
    }

    fn select(&mut self, Labelled { batch, labels, .. }: &mut Labelled) {
        let Selection { filter, phases, passes, from_marker, to_marker, .. } = &self.selection;
        for marker in &batch.markers {
            if let Marker::Watched(index) = marker {
                self.in_range = Some(*index) == *from_marker || (self.in_range && Some(*index) != *to_marker);
            }
        }
        let batch_is_wanted = self.in_range && self.selection.names_session_of(batch);
        if batch_is_wanted && filter.is_none() && phases.is_empty() && passes.is_empty() {
            // Labels come selected.
            return;
        }
        for (op, label) in batch.ops.iter().zip(labels) {
            label.selected = batch_is_wanted
                && (phases.is_empty() || phases.contains(&label.phase))
                && (passes.is_empty() || passes.iter().any(|range| range.contains(&label.pass)))
                && filter.as_ref().is_none_or(|filter| {
                    if self.filter_reads_timings {
                        filter.is_match(&whole_line(batch, op))
                    } else {
                        *self.matches.get(&op.node, || filter.is_match(&op.node.text))
                    }
                });
        }
    }

    /// Of the selected copies of each op, only the slowest counts.
    fn release_group(&mut self, ready: &mut VecDeque<Labelled>) {
        let mut members = std::mem::take(&mut self.group);
        let lengths = members.iter().map(|member| member.labels.len());
        for index in 0..lengths.max().filter(|_| !self.selection.each_member).unwrap_or(0) {
            let copies =
                members.iter_mut().filter_map(|m| m.batch.ops.get(index).zip(m.labels.get_mut(index)));
            let mut copies: Vec<_> = copies.filter(|(_, label)| label.selected).collect();
            copies.sort_by_key(|(op, _)| (op.usec, op.cycles));
            if let Some((slowest, _)) = copies.pop() {
                for (op, label) in copies {
                    label.counted = op.shape().op != slowest.shape().op;
                }
            }
        }
        for member in members {
            self.limit(member, ready);
        }
    }

    fn limit(&mut self, mut labelled: Labelled, ready: &mut VecDeque<Labelled>) {
        if self.selection.head.is_none() && self.selection.tail.is_none() {
            return ready.push_back(labelled);
        }
        let session = labelled.batch.session.id;
        if self.sessions.len() <= session {
            self.sessions.resize_with(session + 1, SessionWindow::default);
        }
        let window = &mut self.sessions[session];
        let before = labelled.selected_ops().count();
        for label in labelled.labels.iter_mut().filter(|label| label.selected) {
            label.selected = self.selection.head.is_none_or(|head| window.ops < head);
            window.ops += u64::from(label.selected);
        }
        let Some(tail) = self.selection.tail.filter(|_| before > 0) else { return ready.push_back(labelled) };
        window.held.push_back(labelled);
        while let Some(oldest) = window.held.front_mut().filter(|_| window.ops > tail) {
            for label in oldest.labels.iter_mut().filter(|label| label.selected) {
                label.selected = window.ops <= tail;
                window.ops -= u64::from(!label.selected);
            }
            ready.extend(window.held.pop_front_if(|oldest| oldest.selected_ops().next().is_none()));
        }
    }
}

impl Selection {
    fn names_session_of(&self, batch: &Batch) -> bool {
        let covers = |wanted: &String, name: &str| {
            name.strip_prefix(wanted.as_str()).is_some_and(|rest| rest.is_empty() || rest.starts_with(':'))
        };
        let leader = batch.group.as_ref().map(|group| &*group.leader.name);
        self.devices.is_empty()
            || self
                .devices
                .iter()
                .any(|wanted| covers(wanted, &batch.session.name) || Some(wanted.as_str()) == leader)
    }
}

/// The op's line as the backend printed it, from its name on.
fn whole_line(batch: &Batch, op: &Op) -> String {
    let has_pipes = op.node.text[op.shape().op.len().min(op.node.text.len())..].starts_with('|');
    let usec = op.usec.0;
    let cycles = op.cycles.0 as u32;
    let mut line =
        format!("{}{}usec {usec} cycles {cycles}", op.node.text, if has_pipes { "|" } else { " : " });
    if let Some((origin, start)) = batch.counter_start.zip(op.start) {
        let mhz = if usec == 0 { 0.0 } else { f64::from(cycles) / usec as f64 };
        let _ = write!(line, " start {} mhz {mhz:.1}", (origin + start).0 as u32);
    }
    if let Some(pmu) = op.pmu {
        let _ = write!(line, " pmu [{}]", pmu.map(|value| value.to_string()).join(","));
    }
    line
}
