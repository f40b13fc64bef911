//! Gives each op its pass, phase and layer.
//!
//! Each session's ops are cut into parts as they come. Parts are joined into passes only when their
//! batch leaves the lookahead, by which time they have shown their model and their tokens.

use std::collections::VecDeque;

use hexprof_model::{Batch, Marker, Op};

use super::pass_part::{PassClues, PassPart, Signs};
use super::weight_sets::WeightSets;
use super::{Label, Labelled, Layer, Phase};
use crate::memo::NodeMemo;
use crate::names::{Model, Place};

/// The backend queues at most this many batches, so one pass's parts are no further apart.
const PASSES_OPEN: usize = 16;
/// Parallel and speculative decoding want an output for each of at most about this many tokens.
const MAX_PARALLEL_TOKENS: u32 = 32;

#[derive(Default)]
struct SessionState {
    part: PassPart,
    /// Of `part`, among all parts.
    serial: Option<u32>,
    is_deep: bool,
    /// The first line of the earliest batch since the last op whose place was known. A pass starts a batch,
    /// so if a new one turns out to have begun, it began there.
    unclaimed_from: Option<u64>,
    latest_pass: Option<u32>,
}

impl SessionState {
    /// For the op that was just added to the part.
    #[inline]
    fn label(&mut self, place: Place) -> Label {
        if place != Place::Unknown {
            self.unclaimed_from = None;
        }
        let in_layer = self.part.layer.filter(|_| !self.part.clues.has_tail && place != Place::Front);
        let layer = in_layer.map(|number| Layer { model: Model::Language, number });
        Label { pass: self.serial.unwrap_or(0), layer, selected: true, counted: true, ..Label::default() }
    }

    /// Takes the first `ops` that neither end the part nor teach it anything but their layer.
    fn label_rest_of_layers(&mut self, ops: &[Op], signs: &NodeMemo<Signs>, labels: &mut Vec<Label>) {
        if !self.part.knows_its_graph() {
            return;
        }
        for op in ops {
            match signs.peek(&op.node) {
                Some(signs) if self.part.goes_on_with(signs) => labels.push(self.label(signs.place)),
                _ => break,
            }
        }
    }
}

struct PartRecord {
    session: usize,
    /// Rises at each run and each marker. No pass crosses it.
    epoch: u32,
    is_first_of_run: bool,
    marker: Option<Marker>,
    clues: PassClues,
    /// The pass, phase and tokens, once decided.
    label: Option<Label>,
}

struct Pass {
    epoch: u32,
    clues: PassClues,
    label: Label,
}

#[derive(Default)]
pub(super) struct Splitter {
    signs: NodeMemo<Signs>,
    sessions: Vec<SessionState>,
    /// Those that a held batch or a session may still name, by serial.
    parts: std::collections::BTreeMap<u32, PartRecord>,
    parts_made: u32,
    recent_passes: VecDeque<Pass>,
    weight_sets: WeightSets,
    run: Option<usize>,
    run_has_parts: bool,
    epoch: u32,
    marker: Option<Marker>,
}

impl Splitter {
    /// Until [`Self::decide`], each label's `pass` is its part's serial.
    pub(super) fn cut(&mut self, batch: &Batch, held: &mut VecDeque<Labelled>) -> Vec<Label> {
        self.read_markers(batch);
        let session = batch.session.id;
        if self.sessions.len() <= session {
            self.sessions.resize_with(session + 1, SessionState::default);
        }
        let mut labels = Vec::with_capacity(batch.ops.len());
        while let Some(op) = batch.ops.get(labels.len()) {
            let signs = *self.signs.get(&op.node, || Signs::of(&op.node));
            let state = &mut self.sessions[session];
            let starts_batch = labels.is_empty();
            if starts_batch && state.part.layer.is_some() {
                state.unclaimed_from.get_or_insert(batch.line);
            }
            if state.serial.is_none() || state.part.ends_before(&signs, starts_batch, state.is_deep) {
                self.start_part(batch, &mut labels, held);
            }
            let state = &mut self.sessions[session];
            state.part.add(&signs);
            labels.push(state.label(signs.place));
            state.label_rest_of_layers(&batch.ops[labels.len()..], &self.signs, &mut labels);
        }
        self.record_clues(session);
        labels
    }

    /// Whether this batch's parts are over, and those after them have shown what they are.
    pub(super) fn is_settled(&self, labelled: &Labelled) -> bool {
        let lookahead = 2 * self.sessions.len() as u32;
        labelled.labels.last().is_none_or(|label| self.parts_made - label.pass > lookahead)
    }

    pub(super) fn decide(&mut self, labelled: &mut Labelled) {
        let mut latest: Option<(u32, Label, Model)> = None;
        for label in &mut labelled.labels {
            let serial = label.pass;
            let (_, decided, model) = match latest {
                Some(known) if known.0 == serial => known,
                _ => *latest.insert(self.label_of(serial)),
            };
            *label = Label { layer: label.layer.map(|layer| Layer { model, ..layer }), ..decided };
        }
        if let Some((serial, ..)) = latest {
            let session = labelled.batch.session.id;
            let spent = self.parts.range(..serial).filter(|(_, part)| part.session == session);
            for serial in spent.map(|(serial, _)| *serial).collect::<Vec<_>>() {
                self.parts.remove(&serial);
            }
        }
    }

    fn read_markers(&mut self, batch: &Batch) {
        let is_new_run = self.run.replace(batch.run.index) != Some(batch.run.index);
        let marker = batch.markers.iter().rfind(|marker| !matches!(marker, Marker::Watched(_)));
        if is_new_run || marker.is_some() {
            self.epoch = self.epoch.wrapping_add(1);
            self.marker = marker.copied();
            self.run_has_parts &= !is_new_run;
            for state in &mut self.sessions {
                state.serial = None;
                state.unclaimed_from = None;
                state.is_deep &= !is_new_run;
            }
        }
    }

    fn record_clues(&mut self, session: usize) {
        let state = &mut self.sessions[session];
        if let Some(record) = state.serial.and_then(|serial| self.parts.get_mut(&serial)) {
            record.clues = state.part.clues;
            state.is_deep |= state.part.has_several_layers();
        }
    }

    fn start_part(&mut self, batch: &Batch, labels: &mut [Label], held: &mut VecDeque<Labelled>) {
        let session = batch.session.id;
        self.record_clues(session);
        let serial = self.parts_made;
        self.parts_made = serial.saturating_add(1);
        let is_first_of_run = !std::mem::replace(&mut self.run_has_parts, true);
        let epoch = self.epoch;
        let marker = self.marker;
        let clues = PassClues::default();
        self.parts.insert(serial, PartRecord { session, epoch, is_first_of_run, marker, clues, label: None });
        let state = &mut self.sessions[session];
        state.part = PassPart::default();
        state.serial = Some(serial);
        if let Some(line) = state.unclaimed_from.take() {
            let unclaimed = held.iter_mut().rev().take_while(|earlier| earlier.batch.line >= line);
            let unclaimed = unclaimed.filter(|earlier| earlier.batch.session.id == session);
            for label in unclaimed.flat_map(|earlier| &mut earlier.labels).chain(labels) {
                label.pass = serial;
                label.layer = None;
            }
        }
    }

    fn label_of(&mut self, serial: u32) -> (u32, Label, Model) {
        let Some(part) = self.parts.get(&serial) else {
            return (serial, Label { selected: true, ..Label::default() }, Model::Language);
        };
        let session = part.session;
        let epoch = part.epoch;
        let clues = part.clues;
        let model = clues.model.unwrap_or_default();
        if let Some(label) = part.label {
            // A part decided early, in a live stream or a very long pass, can learn its tokens later.
            let open = self.recent_passes.iter_mut().rfind(|pass| pass.label.pass == label.pass);
            if let Some(pass) = open {
                pass.clues.merge(&clues);
            }
            if label.tokens.is_none() && label.phase == Phase::Other {
                return (
                    serial,
                    Label { phase: self.phase_of(serial), tokens: clues.tokens, ..label },
                    model,
                );
            }
            return (serial, label, model);
        }
        let latest = self.sessions[session].latest_pass;
        let joins = |pass: &&mut Pass| {
            pass.epoch == epoch && Some(pass.label.pass) > latest && continues(&pass.clues, &clues)
        };
        let mut candidates = self.recent_passes.iter_mut().filter(joins);
        let joined = if clues.first_layer.is_some() { candidates.next() } else { candidates.next_back() };
        let label = if let Some(pass) = joined {
            pass.clues.merge(&clues);
            pass.label
        } else {
            let pass = self.recent_passes.back().map_or(0, |pass| pass.label.pass.saturating_add(1));
            let phase = self.phase_of(serial);
            let label = Label {
                pass,
                phase,
                model: self.weight_sets.number(model, session, clues.sample),
                tokens: clues.tokens,
                layer: None,
                selected: true,
                counted: true,
            };
            self.recent_passes.push_back(Pass { epoch, clues, label });
            self.recent_passes.drain(..self.recent_passes.len().saturating_sub(PASSES_OPEN));
            label
        };
        self.sessions[session].latest_pass = Some(label.pass);
        self.parts.entry(serial).and_modify(|part| part.label = Some(label));
        (serial, label, model)
    }

    fn phase_of(&self, serial: u32) -> Phase {
        let part = &self.parts[&serial];
        let PassClues { model, first_layer, tokens, output_rows, has_tail, is_decoder, .. } = part.clues;
        let previous = self.recent_passes.back().filter(|pass| pass.epoch == part.epoch);
        let next = self
            .parts
            .range(serial..)
            .skip(1)
            .map(|(_, next)| next)
            .find(|next| next.session == part.session);
        let next = next.filter(|next| next.epoch == part.epoch).map(|next| next.clues);
        // Where sessions split the layers, the last one has the output.
        let rest_of_pass = self.parts.range(serial..).skip(1).map(|(_, next)| next);
        let mut rest_of_pass = rest_of_pass.take_while(|next| next.session != part.session);
        let output_rows = output_rows.or_else(|| {
            rest_of_pass
                .find_map(|next| next.clues.output_rows.filter(|_| continues(&part.clues, &next.clues)))
        });
        match (part.marker, tokens) {
            (Some(Marker::BenchWarmup), _) => Phase::Warmup,
            (Some(Marker::Warmup), None | Some(..=2)) if previous.is_none() => Phase::Warmup,
            _ if model.is_some_and(|model| model != Model::Language) => Phase::Encoder,
            (Some(Marker::BenchPrompt), _) => Phase::Prefill,
            (Some(Marker::BenchGeneration), _) => Phase::Decode,
            _ if first_layer.is_none() && !is_decoder => Phase::Other,
            (_, None) => Phase::Other,
            (None, Some(..=2)) if part.is_first_of_run && next.is_some_and(|next| next.tokens > Some(2)) => {
                Phase::Warmup
            }
            (_, Some(1)) => {
                // A prompt's earlier parts produce no output, and its last part can be one token.
                let prompt_goes_on = previous.is_some_and(|pass| {
                    let is_full = pass.label.tokens.is_some_and(|tokens| tokens.is_multiple_of(32));
                    pass.label.phase == Phase::Prefill && is_full && !pass.clues.has_tail && has_tail
                });
                if prompt_goes_on { Phase::Prefill } else { Phase::Decode }
            }
            (_, Some(..=MAX_PARALLEL_TOKENS)) if output_rows == tokens && previous.is_some() => Phase::Decode,
            _ => Phase::Prefill,
        }
    }
}

/// Whether another session's part can be part of this pass: its later layers, or a share of the same ones.
fn continues(pass: &PassClues, part: &PassClues) -> bool {
    let agree = pass.model.zip(part.model).is_none_or(|(a, b)| a == b)
        && pass.tokens.zip(part.tokens).is_none_or(|(a, b)| a == b);
    agree
        && (part.first_layer.is_none()
            || (pass.first_layer.is_some() && part.first_layer >= pass.first_layer))
}
