//! What `run` says of a run.

use hexprof_emulator::{Frame, Hazard, HazardKind};
use hexprof_exporters::document::Document;
use hexprof_model::chip::Constant;
use hexprof_model::figures::{count, counted, duration};
use hexprof_model::text::printable;
use serde::Serialize;

use crate::library_call::{Ending, Program, Ran};

#[derive(Serialize)]
pub(super) struct View {
    entry: String,
    chip: String,
    /// What the function returned. `None` if it stopped.
    exit_status: Option<i32>,
    /// Why it stopped, with the call stacks.
    stop: Option<String>,
    packets: u64,
    cycles: u64,
    usec: f64,
    pub(super) hazards: Vec<HazardView>,
}

#[derive(Serialize)]
pub(super) struct HazardView {
    kind: &'static str,
    function: String,
    other_function: Option<String>,
    address: Option<u32>,
    /// The innermost first.
    stack: Vec<Place>,
    other_stack: Vec<Place>,
    /// All of the above in lines, safe to print.
    pub(super) text: String,
    /// The text without the kind.
    #[serde(skip)]
    detail: String,
}

#[derive(Serialize)]
struct Place {
    function: String,
    file: Option<String>,
    line: Option<u32>,
}

fn places(frames: &[Frame]) -> Vec<Place> {
    let place = |frame: &Frame| Place {
        function: frame.function.clone(),
        file: frame.file.clone(),
        line: frame.line,
    };
    frames.iter().map(place).collect()
}

impl HazardView {
    pub(super) fn of(hazard: &Hazard) -> Self {
        Self {
            kind: hazard.kind.code(),
            function: hazard.function.clone(),
            other_function: hazard.other_function.clone(),
            address: Some(hazard.address),
            stack: places(&hazard.frames),
            other_stack: places(&hazard.other_frames),
            text: hazard.to_string(),
            detail: hazard.detail().to_string(),
        }
    }

    /// `first_read` is the first read of VTCM that nothing had written, if the machine saw one.
    pub(super) fn of_stale_vtcm(first_read: Option<&Hazard>, entry: &str) -> Self {
        let kind = HazardKind::StaleVtcm;
        let unplaced = || Self {
            kind: kind.code(),
            function: entry.to_owned(),
            other_function: None,
            address: None,
            stack: Vec::new(),
            other_stack: Vec::new(),
            text: String::new(),
            detail: kind.meaning().to_owned(),
        };
        let mut view = first_read.map_or_else(unplaced, Self::of);
        view.detail.push_str(
            "\n  with other bytes in VTCM at the start, the program printed or returned something else",
        );
        Self { text: format!("{}: {}", view.kind, view.detail), ..view }
    }

    /// As a log keeps it.
    pub(super) fn note(&self) -> hexprof_model::Hazard {
        hexprof_model::Hazard::new(self.kind, &self.detail)
    }
}

impl View {
    pub(super) fn new(program: &Program, ran: &Ran, hazards: Vec<HazardView>) -> Self {
        let cycles = ran.machine.cycles();
        Self {
            entry: program.entry.clone(),
            chip: program.chip.name.clone(),
            exit_status: if let Ending::Returned(status) = ran.ending { Some(status) } else { None },
            stop: if let Ending::Stopped(stop) = &ran.ending { Some(stop.to_string()) } else { None },
            packets: ran.machine.packets(),
            cycles,
            usec: cycles as f64 / program.chip[Constant::Clock],
            hazards,
        }
    }

    pub(super) fn summary(&self) -> String {
        let ending = self.exit_status.map_or("stopped".to_owned(), |status| format!("returned {status}"));
        printable(&format!(
            "{} {ending} after {}, in {} simulated cycles ({} on {})",
            self.entry,
            counted(self.packets, "packet"),
            count(self.cycles),
            duration(self.usec),
            self.chip
        ))
        .into()
    }

    pub(super) fn document(&self) -> Document {
        let mut page = Document::new();
        page.paragraph(format!("{}.", self.summary()));
        if let Some(stop) = &self.stop {
            page.heading("Why it stopped").drawing(stop.lines().map(str::to_owned));
        }
        for hazard in &self.hazards {
            page.heading(format!("Hazard: {}", hazard.kind)).drawing(hazard.text.lines().map(str::to_owned));
        }
        page
    }
}
