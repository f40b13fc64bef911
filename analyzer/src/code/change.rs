//! Which functions and lines moved between two emulated captures.
//!
//! Only ops that both captures ran are compared, and the earlier one is scaled to the later one's counts.
//! An edit shifts the lines below it, and matching by number would show each as removed and added. So a line
//! is matched by its function and its distance from that function's first line that ran. Inside a function
//! that was itself edited, lines after the edit may still pair wrongly.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use hexprof_model::code::SourceFrame;
use serde::Serialize;

use super::fold::Computation;
use super::lines::frames_with_line;
use super::{Code, OpGroup, working_cycles};

/// A function's own cycles on each side, without the time that threads waited for each other.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct FunctionChange {
    /// Its symbol.
    pub name: String,
    /// 0 if it did not run.
    pub before_cycles: u64,
    /// 0 if it did not run.
    pub after_cycles: u64,
}

/// A line's cycles on each side, without the time that threads waited for each other.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct LineChange {
    /// Its place in the later capture, or in the earlier one if only that ran it.
    #[serde(flatten)]
    pub frame: SourceFrame,
    /// Its number in the earlier capture.
    pub before_line: Option<u32>,
    /// 0 if it did not run.
    pub before_cycles: u64,
    /// 0 if it did not run.
    pub after_cycles: u64,
}

/// The functions and lines that moved, the largest change first.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct CodeChange {
    /// By symbol.
    pub functions: Vec<FunctionChange>,
    /// Empty unless both captures have lines.
    pub lines: Vec<LineChange>,
}

/// One capture's cycles.
#[derive(Default)]
struct CaptureCycles<'a> {
    functions: BTreeMap<&'a str, f64>,
    lines: BTreeMap<&'a SourceFrame, f64>,
}

/// What stays the same for a line when an edit above its function shifts it.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct LineKey<'a> {
    file_name: Option<&'a str>,
    function: &'a str,
    /// From the function's first line that ran.
    distance: u32,
}

struct LineCycles<'a> {
    frame: &'a SourceFrame,
    cycles: u64,
}

impl<'a> CaptureCycles<'a> {
    fn add(&mut self, group: &'a OpGroup, scale: f64) {
        for (place, spent) in group.profile.samples() {
            let cycles = working_cycles(spent) as f64 * scale;
            *self.functions.entry(place.site.function()).or_default() += cycles;
            if let Some([frame, ..]) = frames_with_line(place) {
                *self.lines.entry(frame).or_default() += cycles;
            }
        }
    }

    fn keyed_lines(&self) -> BTreeMap<LineKey<'a>, LineCycles<'a>> {
        let mut first_lines = BTreeMap::new();
        let mut keyed = BTreeMap::new();
        // They are in order of function, file and line.
        for (&frame, &cycles) in &self.lines {
            let line = frame.line.unwrap_or(0);
            let first = *first_lines.entry((&frame.function, &frame.file)).or_insert(line);
            let key =
                LineKey { file_name: frame.file_name(), function: &frame.function, distance: line - first };
            let sum = keyed.entry(key).or_insert(LineCycles { frame, cycles: 0 });
            sum.cycles = sum.cycles.saturating_add(cycles.round() as u64);
        }
        keyed
    }
}

impl CodeChange {
    /// `None` unless some op has a profile in both.
    pub fn between(before: &Code, after: &Code) -> Option<Self> {
        let mut earlier = CaptureCycles::default();
        let mut later = CaptureCycles::default();
        let old_counts = counts(before);
        let new_counts = counts(after);
        for (key, group) in &before.groups {
            if let Some(&count) = new_counts.get(&key.work) {
                earlier.add(group, count as f64 / old_counts[&key.work] as f64);
            }
        }
        for (_, group) in after.groups.iter().filter(|(key, _)| old_counts.contains_key(&key.work)) {
            later.add(group, 1.0);
        }
        (!later.functions.is_empty())
            .then(|| Self { functions: functions(&earlier, &later), lines: lines(&earlier, &later) })
    }
}

fn counts(code: &Code) -> BTreeMap<&Computation, u64> {
    let mut counts = BTreeMap::new();
    for (key, group) in &code.groups {
        *counts.entry(&key.work).or_default() += group.count;
    }
    counts
}

fn functions(earlier: &CaptureCycles<'_>, later: &CaptureCycles<'_>) -> Vec<FunctionChange> {
    let removed = earlier.functions.keys().filter(|name| !later.functions.contains_key(*name));
    let cycles = |side: &CaptureCycles<'_>, name: &str| {
        side.functions.get(name).map_or(0, |cycles| cycles.round() as u64)
    };
    let change = |&name: &&str| FunctionChange {
        name: name.to_owned(),
        before_cycles: cycles(earlier, name),
        after_cycles: cycles(later, name),
    };
    let mut changes: Vec<_> = later.functions.keys().chain(removed).map(change).collect();
    changes.retain(|change| change.before_cycles != change.after_cycles);
    changes.sort_by_key(|change| Reverse(change.before_cycles.abs_diff(change.after_cycles)));
    changes
}

fn lines(earlier: &CaptureCycles<'_>, later: &CaptureCycles<'_>) -> Vec<LineChange> {
    if earlier.lines.is_empty() || later.lines.is_empty() {
        return Vec::new();
    }
    let mut old = earlier.keyed_lines();
    let mut changes = Vec::new();
    for (key, LineCycles { frame, cycles: after_cycles }) in later.keyed_lines() {
        let before = old.remove(&key);
        let before_line = before.as_ref().and_then(|before| before.frame.line);
        let before_cycles = before.map_or(0, |before| before.cycles);
        changes.push(LineChange { frame: frame.clone(), before_line, before_cycles, after_cycles });
    }
    changes.extend(old.into_values().map(|LineCycles { frame, cycles: before_cycles }| LineChange {
        frame: frame.clone(),
        before_line: frame.line,
        before_cycles,
        after_cycles: 0,
    }));
    changes.retain(|change| change.before_cycles != change.after_cycles);
    changes.sort_by_key(|change| Reverse(change.before_cycles.abs_diff(change.after_cycles)));
    changes
}
