//! Places what the machines did among the lines of the host's log.
//!
//! The server does not know which op runs, or what the log calls a session. But an op's line has the cycle at
//! which it started. So a name belongs to the machine that was at work at its first op's start, and an op gets
//! the profile and the hazards of its cycles.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::path::Path;
use std::sync::mpsc::Receiver;

use hexprof_collector::capture::OpLine;
use hexprof_emulator::{Frame, Hazard, HazardKind};
use hexprof_model::Note;
use hexprof_model::code::CodeWriter;

use super::timeline::{Claim, Timeline, Work};

/// The frames of each side that a hazard's text shows.
const FRAMES_SHOWN: usize = 6;

/// What the server's threads tell the capture.
pub(crate) enum Report {
    Note(Note),
    Work(Work),
}

/// What makes a hazard differ from earlier ones.
#[derive(PartialEq, Eq, Hash)]
struct HazardKey {
    kind: HazardKind,
    stacks: [Vec<String>; 2],
}

pub(crate) struct Journal {
    reports: Receiver<Report>,
    ignored_functions: Vec<String>,
    received: u64,
    news: Vec<Note>,
    /// By the machine's number.
    timelines: BTreeMap<usize, Timeline>,
    /// By the session's name.
    writers: HashMap<String, CodeWriter>,
    /// Each hazard so far. Every session runs the same code.
    known: HashSet<HazardKey>,
}

impl Journal {
    pub(crate) fn new(reports: Receiver<Report>, ignored_functions: Vec<String>) -> Self {
        Self {
            reports,
            ignored_functions,
            received: 0,
            news: Vec::new(),
            timelines: BTreeMap::new(),
            writers: HashMap::new(),
            known: HashSet::new(),
        }
    }

    fn receive(&mut self) {
        for report in self.reports.try_iter() {
            self.received += 1;
            match report {
                Report::Note(note) => self.news.push(note),
                Report::Work(mut work) => {
                    work.hazards.retain(|hazard| {
                        self.known.insert(HazardKey { kind: hazard.kind, stacks: stacks_of(hazard) })
                    });
                    self.timelines.entry(work.machine).or_default().add(work, self.received);
                }
            }
        }
    }

    pub(crate) fn news(&mut self) -> Vec<Note> {
        self.receive();
        std::mem::take(&mut self.news)
    }

    pub(crate) fn notes_of(&mut self, op: &OpLine) -> Vec<Note> {
        let mut notes = self.news();
        let claim = self.claim(op).unwrap_or_default();
        notes.extend(claim.hazards_before.iter().map(|hazard| self.note_of(hazard, None)));
        notes.extend(claim.hazards.iter().map(|hazard| self.note_of(hazard, Some(op.title.clone()))));
        if let Some(profile) = &claim.profile {
            let code = self.writers.entry(op.session.clone()).or_default().notes(profile);
            notes.extend(code.into_iter().map(|note| Note::Code { session: op.session.clone(), note }));
        }
        notes
    }

    fn claim(&mut self, op: &OpLine) -> Option<Claim> {
        let Some(stamp) = op.start else {
            self.timelines.values_mut().for_each(Timeline::forget_stretches);
            return None;
        };
        self.timeline_of(&op.session, stamp)?.claim(stamp, op.cycles)
    }

    /// A later process of the run uses the same names again, for new machines.
    fn timeline_of(&mut self, session: &str, stamp: u32) -> Option<&mut Timeline> {
        let is_named = |timeline: &Timeline| timeline.name.as_deref() == Some(session);
        let named = self.timelines.iter().rfind(|(_, own)| is_named(own) && own.cycle_of(stamp).is_some());
        let unnamed = self.timelines.iter().filter(|(_, own)| own.name.is_none());
        let likeliest = || unnamed.filter_map(|(&machine, own)| Some((own.rank(stamp)?, machine))).min();
        let machine = named.map(|(&machine, _)| machine).or_else(|| Some(likeliest()?.1))?;
        let timeline = self.timelines.get_mut(&machine)?;
        timeline.name.get_or_insert_with(|| session.to_owned());
        Some(timeline)
    }

    /// Makes news of the hazards whose ops the log never showed.
    pub(crate) fn finish(&mut self) {
        self.receive();
        let left = std::mem::take(&mut self.timelines).into_values().flat_map(|timeline| timeline.hazards);
        let notes: Vec<_> = left.map(|hazard| self.note_of(&hazard, None)).collect();
        self.news.extend(notes);
    }

    fn note_of(&self, hazard: &Hazard, op: Option<String>) -> Note {
        let mut note = described(hazard);
        note.op = op;
        let mut frames = hazard.frames.iter().chain(&hazard.other_frames);
        if frames.any(|frame| self.ignored_functions.contains(&frame.function)) {
            Note::Message { is_error: false, text: format!("ignored hazard: {note}") }
        } else {
            Note::Hazard(note)
        }
    }
}

fn described(hazard: &Hazard) -> hexprof_model::Hazard {
    let in_vtcm = hazard.vtcm_offset.map(|offset| format!(" (VTCM + {offset:#x})")).unwrap_or_default();
    let mut parts = vec![format!("{}, at {:#010x}{in_vtcm}", hazard.kind.meaning(), hazard.address)];
    for (lead, places) in ["the access", hazard.kind.other_side()].into_iter().zip(stacks_of(hazard)) {
        parts.extend((!places.is_empty()).then(|| format!("{lead} in {}", places.join(" from "))));
    }
    hexprof_model::Hazard::new(hazard.kind.code(), parts.join("; "))
}

fn stacks_of(hazard: &Hazard) -> [Vec<String>; 2] {
    [&hazard.frames, &hazard.other_frames]
        .map(|frames| frames.iter().take(FRAMES_SHOWN).map(place_of).collect())
}

/// A hazard gets pasted and published, so it names files without their folders.
fn place_of(frame: &Frame) -> String {
    let file = frame.file.as_ref().and_then(|file| Path::new(file).file_name());
    match file.zip(frame.line) {
        Some((file, line)) => format!("{} ({}:{line})", frame.function, file.display()),
        None => frame.function.clone(),
    }
}
