//! Makes a program's two outputs into one capture: whole lines, with notes before, among and after them.

use std::io::{self, Write};
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use hexprof_model::text::printable;
use hexprof_model::{FORMAT_VERSION, HostTime, Note, setting};

use super::lines::{self, LineKind};
use super::machine::{self, Temperatures};
use super::sink::CaptureFile;
use super::{Counts, Emulation, Ending, Event, Job, Outcome, Stream};

/// A capture has this setting if a child of the program was still running when the wait for it ended.
pub(crate) const OUTPUT_LEFT_OPEN: &str = "output-left-open";

/// An output without newlines is broken into lines, so that it need not be held. The reader skips such lines.
const LONGEST_LINE: usize = 4 << 20;
/// How long a program gets to end by itself, and so to print what it holds, after its NPU has stopped.
const GRACE: Duration = Duration::from_secs(2);

pub(super) struct Recorder<'a> {
    sink: Option<CaptureFile>,
    stop: &'a AtomicBool,
    listener: &'a mut dyn FnMut(Event),
    /// Both outputs arrive as [`Stream::Err`].
    pub(super) merged: bool,
    /// The NPU's side, if it is emulated.
    pub(super) emulation: Option<Box<dyn Emulation>>,
    npu_stopped: Option<Instant>,
    /// A child of the program outlasted the wait, and may have held its last lines.
    pub(super) output_left_open: bool,
    began: Instant,
    unfinished: [Vec<u8>; 2],
    captured: Vec<u8>,
    shown: Vec<u8>,
    in_batch: bool,
    counts: Counts,
    chip: Option<String>,
    hottest_before: Option<f64>,
    write_error: Option<io::Error>,
}

impl<'a> Recorder<'a> {
    pub(super) fn new(
        sink: Option<CaptureFile>,
        stop: &'a AtomicBool,
        listener: &'a mut dyn FnMut(Event),
    ) -> Self {
        Self {
            sink,
            stop,
            listener,
            merged: false,
            output_left_open: false,
            emulation: None,
            npu_stopped: None,
            began: Instant::now(),
            unfinished: Default::default(),
            captured: Vec::new(),
            shown: Vec::new(),
            in_batch: false,
            counts: Counts::default(),
            chip: None,
            hottest_before: None,
            write_error: None,
        }
    }

    pub(super) fn is_interrupted(&self) -> bool {
        self.stop.load(Ordering::SeqCst)
    }

    pub(super) fn must_stop(&self) -> bool {
        let outlives_npu = self.npu_stopped.is_some_and(|stopped| stopped.elapsed() > GRACE);
        self.is_interrupted() || self.write_error.is_some() || outlives_npu
    }

    /// Writes the header of `job`, which runs as `command`.
    pub(super) fn begin(
        &mut self,
        job: &Job,
        command: &[std::ffi::OsString],
        soc: Option<&str>,
        heat: &Temperatures,
    ) {
        self.note(&Note::Format(FORMAT_VERSION));
        for setting in job.settings(command) {
            self.note(&setting);
        }
        if self.emulation.is_some() {
            self.note(&Note::set(setting::SIMULATED, "1"));
        }
        if let Some(soc) = soc {
            self.note(&Note::set("soc", soc));
        }
        if let Some(chip) = job.stated_chip().or_else(|| machine::chip_of(soc?)) {
            self.name_chip(chip);
        }
        self.note(&Note::set("temperature-before", heat.spell()));
        self.hottest_before = heat.hottest();
        self.store(CaptureFile::begin);
    }

    /// `arrived` is `None` for bytes that were fetched afterwards.
    pub(super) fn take(&mut self, stream: Stream, bytes: &[u8], arrived: Option<Instant>) {
        self.take_news();
        if stream == Stream::Out {
            (self.listener)(Event::Output(stream, bytes));
        }
        let mut text = std::mem::take(&mut self.unfinished[stream as usize]);
        let mut start = 0;
        let held = text.len();
        text.extend_from_slice(bytes);
        if text.len() > LONGEST_LINE {
            text.push(b'\n');
        }
        for end in memchr::memchr_iter(b'\n', &text[held..]) {
            self.take_line(stream, &text[start..=held + end], arrived);
            start = held + end + 1;
        }
        text.drain(..start);
        self.unfinished[stream as usize] = text;
        self.flush();
    }

    fn take_line(&mut self, stream: Stream, line: &[u8], arrived: Option<Instant>) {
        let kind = LineKind::of(line);
        let opens_batch = kind == LineKind::BatchHead || (kind == LineKind::Op && !self.in_batch);
        let is_timed = opens_batch && self.emulation.is_none();
        if let Some(arrived) = arrived.filter(|_| is_timed && !lines::has_timestamp(line)) {
            let usec = arrived.saturating_duration_since(self.began).as_micros();
            self.note(&Note::Arrival(HostTime(usec as u64)));
        }
        self.in_batch = (self.in_batch || opens_batch) && kind != LineKind::BatchTail;
        self.counts.batches += u64::from(matches!(kind, LineKind::BatchHead | LineKind::BatchTail));
        self.counts.ops += u64::from(matches!(kind, LineKind::Op | LineKind::LoneOp));
        if kind == LineKind::Other
            && self.chip.is_none()
            && let Some(chip) = lines::chip_in(line)
        {
            self.name_chip(chip);
        }
        if self.emulation.is_some() && !matches!(kind, LineKind::Detail | LineKind::Other) {
            self.take_emulated_record(line, kind);
        } else {
            lines::push_inert(&mut self.captured, line);
        }
        if stream == Stream::Err {
            self.shown.extend_from_slice(lines::for_user(line, kind, self.merged));
        }
    }

    fn take_emulated_record(&mut self, line: &[u8], kind: LineKind) {
        let op = (kind == LineKind::Op).then(|| lines::op_in(line)).flatten();
        let notes = self.emulation.as_mut().zip(op).map(|(emulation, op)| emulation.notes_of(&op));
        self.take_notes(notes.unwrap_or_default());
        lines::push_inert(&mut self.captured, &lines::marked_simulated(line));
    }

    fn take_news(&mut self) {
        let Some(emulation) = &mut self.emulation else { return };
        if emulation.has_stopped() {
            self.npu_stopped.get_or_insert_with(Instant::now);
        }
        let notes = emulation.news();
        self.take_notes(notes);
    }

    /// Keeps the emulator's notes, and shows the user those that tell of trouble.
    fn take_notes(&mut self, notes: Vec<Note>) {
        for note in notes {
            self.note(&note);
            let trouble = match note {
                Note::Hazard(hazard) => {
                    self.counts.hazards += 1;
                    // The report that follows a run with ops gives the places.
                    match &hazard.op {
                        Some(op) => format!("hazard: {} in {op}", hazard.kind),
                        None => format!("hazard: {hazard}"),
                    }
                }
                Note::Message { is_error: true, text } => format!("NPU: {text}"),
                _ => continue,
            };
            for line in trouble.lines() {
                let _ = writeln!(self.shown, "{}", printable(line));
            }
        }
    }

    fn name_chip(&mut self, chip: String) {
        self.note(&Note::set(setting::CHIP, &chip));
        self.chip = Some(chip);
    }

    fn note(&mut self, note: &Note) {
        let _ = writeln!(self.captured, "{note}");
    }

    /// Passes on what has gathered. Called in quiet moments too, so that a waiting block gets written.
    pub(super) fn flush(&mut self) {
        self.take_news();
        self.store(CaptureFile::write);
        if !self.shown.is_empty() {
            let stream = if self.merged { Stream::Out } else { Stream::Err };
            (self.listener)(Event::Output(stream, &self.shown));
            self.shown.clear();
        }
        (self.listener)(Event::Progress(self.counts));
    }

    fn store(&mut self, write: impl FnOnce(&mut CaptureFile, &[u8]) -> io::Result<()>) {
        if let Some(sink) = &mut self.sink
            && self.write_error.is_none()
        {
            self.write_error = write(sink, &self.captured).err();
        }
        if !self.captured.is_empty() {
            (self.listener)(Event::Captured(&self.captured));
            self.captured.clear();
        }
    }

    pub(super) fn finish(mut self, mut ending: Ending, heat: &Temperatures, fetched_bytes: u64) -> Outcome {
        for stream in [Stream::Out, Stream::Err] {
            let line = std::mem::take(&mut self.unfinished[stream as usize]);
            if !line.is_empty() {
                self.take_last_line(stream, line, &ending);
            }
        }
        if let Some(why) = self.emulation.as_mut().and_then(|emulation| emulation.finish()) {
            ending = Ending::NpuStopped(why);
        }
        self.flush();
        if fetched_bytes > 0 {
            self.note(&Note::set("fetched-bytes", fetched_bytes.to_string()));
        }
        if self.output_left_open {
            self.note(&Note::set(OUTPUT_LEFT_OPEN, "1"));
        }
        self.note(&Note::set("temperature-after", heat.spell()));
        self.note(&Note::set(setting::ENDED, ending.to_string()));
        self.store(|sink, footer| sink.write(footer).and_then(|()| sink.flush()));
        if let Some(sink) = &mut self.sink
            && let Some(error) = &self.write_error
        {
            ending = Ending::WriteFailed(match error.kind() {
                io::ErrorKind::StorageFull | io::ErrorKind::QuotaExceeded => "disk full".to_owned(),
                _ => format!("cannot write the capture: {error}"),
            });
            // If even this fails, the missing `ended` tells the reader that the capture was cut.
            let _ = sink.end_with(format!("{}\n", Note::set(setting::ENDED, ending.to_string())).as_bytes());
        }
        let temperatures = [self.hottest_before, heat.hottest()];
        Outcome {
            ending,
            counts: self.counts,
            chip: self.chip,
            temperatures,
            fetched_bytes,
            left_on_device: None,
            output_left_open: self.output_left_open,
        }
    }

    /// A record that was cut inside a number would read as a smaller number, so it is kept as a note.
    fn take_last_line(&mut self, stream: Stream, mut line: Vec<u8>, ending: &Ending) {
        if (*ending == Ending::Exited(0) && !self.output_left_open) || LineKind::of(&line) == LineKind::Other
        {
            line.push(b'\n');
            self.take_line(stream, &line, None);
        } else {
            let inert = String::from_utf8_lossy(&line).replace("op-usec", "op usec");
            self.note(&Note::set("cut-line", inert));
        }
    }
}
