//! Traces for Perfetto, written batch by batch. No slice is invented, stretched or moved: one that
//! overlaps another gets a subtrack of its own.
//!
//! Perfetto lists a process's tracks by name, so the names are chosen to put the engines first.

mod arrows;
mod chrome;
mod code;
mod engines;
mod host;
mod message;
mod ops;
mod passes;
mod perfetto;
mod sink;
mod tracks;
mod vtcm;

use std::collections::BTreeMap;
use std::collections::btree_map::Entry;
use std::io::{self, Write};

use hexprof_analyzer::Labelled;
use hexprof_model::Batch;
use hexprof_model::chip::Chip;

use self::arrows::Arrows;
use self::code::CodeTracks;
use self::engines::EngineTracks;
use self::host::HostTrack;
use self::ops::OpTracks;
use self::passes::PassTrack;
use self::sink::TrackKind;
use self::tracks::{Canvas, SliceTrack};

/// The file format of a trace. Perfetto opens all of them.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum TraceFormat {
    /// Perfetto's own format. After the first MiB its packets are deflated in blocks, which Perfetto reads as
    /// they are.
    #[default]
    Perfetto,
    /// Perfetto's own format, never deflated. It is for a writer that compresses the whole file.
    PlainPerfetto,
    /// Chrome's JSON trace format, which has no nested tracks.
    ChromeJson,
}

/// The tracks of one NPU session.
struct SessionTracks {
    ops: OpTracks,
    engines: EngineTracks,
    code: CodeTracks,
}

enum Encoder<W> {
    Perfetto(Box<perfetto::Perfetto<W>>),
    Chrome(chrome::Chrome<W>),
}

impl<W: Write> Encoder<W> {
    fn canvas<'a>(&'a mut self, tracks: &'a mut u64) -> Canvas<'a> {
        match self {
            Self::Perfetto(sink) => Canvas { sink: &mut **sink, tracks },
            Self::Chrome(sink) => Canvas { sink, tracks },
        }
    }
}

/// Writes a trace one batch at a time. The file is whole only after [`Self::finish`].
pub struct TraceWriter<W> {
    encoder: Encoder<W>,
    tracks: u64,
    /// Put before the names of one log's tracks, in a trace that holds several.
    label: Option<String>,
    origin_ns: Option<u64>,
    processes: u64,
    sessions: BTreeMap<usize, SessionTracks>,
    passes: Option<PassTrack>,
    host: Option<HostTrack>,
    arrows: Arrows,
    chip: Option<Chip>,
}

impl<W: Write> TraceWriter<W> {
    /// Starts a trace in `format`. Give it a buffered writer.
    pub fn new(out: W, format: TraceFormat) -> Self {
        let encoder = match format {
            TraceFormat::ChromeJson => Encoder::Chrome(chrome::Chrome::new(out)),
            _ => Encoder::Perfetto(Box::new(perfetto::Perfetto::new(out, format == TraceFormat::Perfetto))),
        };
        Self {
            encoder,
            tracks: 0,
            label: None,
            origin_ns: Some(0),
            processes: 0,
            sessions: BTreeMap::new(),
            passes: None,
            host: None,
            arrows: Arrows::default(),
            chip: None,
        }
    }

    /// Sets the chip from which VTCM regions are inferred, in place of the one that a log names.
    #[must_use]
    pub fn on_chip(self, chip: Option<Chip>) -> Self {
        Self { chip, ..self }
    }

    /// The batches from here on are another log's. It gets processes of its own, named after `label`, and
    /// its clock starts with its first batch, so that logs lie side by side.
    pub fn begin_log(&mut self, label: &str) -> io::Result<()> {
        self.end_log()?;
        self.label = Some(label.to_owned());
        self.origin_ns = None;
        Ok(())
    }

    /// Draws the next batch. A batch with no selected op is left out.
    pub fn add(&mut self, labelled: &Labelled) -> io::Result<()> {
        let batch = &labelled.batch;
        let placement = labelled.placement.since(*self.origin_ns.get_or_insert(labelled.placement.start_ns));
        if labelled.selected_ops().next().is_none() {
            self.host.iter_mut().for_each(HostTrack::skip);
            return Ok(());
        }
        let canvas = &mut self.encoder.canvas(&mut self.tracks);
        let label = self.label.as_deref();
        let SessionTracks { ops, engines, code } = match self.sessions.entry(batch.session.id) {
            Entry::Occupied(tracks) => tracks.into_mut(),
            Entry::Vacant(place) => {
                self.processes += 1;
                let process = canvas.add_track(
                    TrackKind::Process,
                    &title(label, &batch.session.name, batch),
                    None,
                    self.processes,
                )?;
                let ops = SliceTrack::main(canvas, OpTracks::name(batch), process, self.processes)?;
                // Perfetto opens a trace unfolded only if it has one group, so the passes get none of their own.
                self.passes.get_or_insert_with(|| PassTrack::new(process));
                self.host.get_or_insert_with(|| HostTrack::new(process));
                let chip = self
                    .chip
                    .clone()
                    .map(|chip| chip.as_in_run(&batch.run))
                    .or_else(|| Chip::of_run(&batch.run));
                place.insert(SessionTracks {
                    ops: OpTracks::new(ops, process, chip),
                    engines: EngineTracks::new(process),
                    code: CodeTracks::new(process),
                })
            }
        };
        ops.draw(canvas, labelled, &placement)?;
        self.arrows.link(labelled);
        engines.draw(canvas, labelled, &placement, &mut self.arrows)?;
        code.draw(canvas, labelled, &placement)?;
        self.host.as_mut().map_or(Ok(()), |host| host.add(canvas, batch, &placement))?;
        self.passes.as_mut().map_or(Ok(()), |passes| passes.add(canvas, labelled, &placement))
    }

    /// Ends the trace, and gives the writer back without flushing it.
    pub fn finish(mut self) -> io::Result<W> {
        self.end_log()?;
        match self.encoder {
            Encoder::Perfetto(sink) => sink.finish(),
            Encoder::Chrome(sink) => sink.finish(),
        }
    }

    fn end_log(&mut self) -> io::Result<()> {
        self.sessions.clear();
        self.host = None;
        self.arrows.begin_log();
        self.passes
            .take()
            .map_or(Ok(()), |mut passes| passes.draw_all_but(&mut self.encoder.canvas(&mut self.tracks), 0))
    }
}

fn title(label: Option<&str>, name: &str, batch: &Batch) -> String {
    let label = label.map_or(String::new(), |label| format!("{label}: "));
    format!("{label}{name}{}", if batch.run.simulated { " (simulated)" } else { "" })
}
