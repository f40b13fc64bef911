//! Gives each op its pass, phase and layer.
//!
//! Each session's ops are cut into parts as they come. Parts are joined into passes only when their
//! batch leaves the lookahead, by which time they have shown their model and their tokens.

use std::collections::VecDeque;

use hexprof_model::{Batch, Marker, Op};

use super::cut_batch::CutBatch;
use super::pass_part::{PassClues, PassPart, Signs};
use super::weight_sets::WeightSets;
use super::{Label, Layer, Phase};
use crate::memo::NodeMemo;
use crate::names::{Model, Place};

/// The backend queues at most this many batches, so one pass's parts are no further apart.
const PASSES_OPEN: usize = 16;
/// Parallel and speculative decoding want an output for each of at most about this many tokens.
const MAX_PARALLEL_TOKENS: u32 = 32;
/// A warm-up pass has at most this many tokens.
const MAX_WARMUP_TOKENS: u32 = 2;
/// A prompt that takes several passes is cut at multiples of this many tokens.
const PROMPT_CUT_TOKENS: u32 = 32;
/// For each session, how many later parts must have begun before a batch is labelled.
const PARTS_AHEAD: u32 = 2;

/// Where the cutting of one session's ops has got to.
#[derive(Default)]
struct SessionState {
    /// The part that its latest op is in.
    part: PassPart,
    /// Of `part`, among all parts.
    serial: Option<u32>,
    /// Whether its graph has shown several layers.
    is_deep: bool,
    /// The first line of the earliest batch that began after the last op whose place was known. A pass starts at
    /// the start of a batch. So if a later op shows that a new pass has begun, that pass began at this line.
    unclaimed_from: Option<u64>,
    latest_pass: Option<u32>,
}

impl SessionState {
    /// Adds to `cut` the op that was just added to the part.
    #[inline]
    fn extend_cut(&mut self, cut: &mut CutBatch, place: Place) {
        if place != Place::Unknown {
            self.unclaimed_from = None;
        }
        let layer = self.part.layer.filter(|_| !self.part.clues.has_tail && place != Place::Front);
        cut.push(self.serial.unwrap_or(0), layer);
    }

    /// Adds ops from the start of `ops`, until one ends the part or shows something new besides its layer.
    fn take_rest_of_layers(&mut self, ops: &[Op], signs: &NodeMemo<Signs>, cut: &mut CutBatch) {
        if !self.part.knows_its_graph() {
            return;
        }
        for op in ops {
            match signs.peek(&op.node) {
                Some(signs) if self.part.goes_on_with(signs) => self.extend_cut(cut, signs.place),
                _ => break,
            }
        }
    }
}

/// What a part gives to the labels of its ops.
#[derive(Clone, Copy)]
struct Decision {
    /// All but the layer.
    label: Label,
    /// Whose layers its ops are in.
    model: Model,
}

/// What is remembered of a part until its last batch is labelled.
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

/// A recent pass, which the parts of other sessions may still join.
struct RecentPass {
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
    /// One for each batch that the stream holds back, the oldest first.
    unlabelled: VecDeque<CutBatch>,
    recent_passes: VecDeque<RecentPass>,
    weight_sets: WeightSets,
    run: Option<usize>,
    run_has_parts: bool,
    epoch: u32,
    marker: Option<Marker>,
}

impl Splitter {
    /// Cuts the batch's ops into parts. [`Self::label_oldest`] gives their labels later.
    pub(super) fn cut(&mut self, batch: &Batch) {
        self.read_markers(batch);
        let session = batch.session.id;
        if self.sessions.len() <= session {
            self.sessions.resize_with(session + 1, SessionState::default);
        }
        let mut cut = CutBatch::new(batch);
        while let Some(op) = batch.ops.get(cut.ops()) {
            let signs = *self.signs.get(&op.node, || Signs::of(&op.node));
            let state = &mut self.sessions[session];
            let starts_batch = cut.ops() == 0;
            if starts_batch && state.part.layer.is_some() {
                state.unclaimed_from.get_or_insert(batch.line);
            }
            if state.serial.is_none() || state.part.ends_before(&signs, starts_batch, state.is_deep) {
                self.start_part(&mut cut);
            }
            let state = &mut self.sessions[session];
            state.part.add(&signs);
            state.extend_cut(&mut cut, signs.place);
            state.take_rest_of_layers(&batch.ops[cut.ops()..], &self.signs, &mut cut);
        }
        self.record_clues(session);
        self.unlabelled.push_back(cut);
    }

    /// Whether the oldest batch's parts are over, and those after them have shown what they are.
    pub(super) fn is_oldest_settled(&self) -> bool {
        let lookahead = PARTS_AHEAD * self.sessions.len() as u32;
        let last_part = self.unlabelled.front().and_then(CutBatch::last_part);
        last_part.is_none_or(|serial| self.parts_made - serial > lookahead)
    }

    /// A label for each op of the oldest batch that was cut and has none yet.
    pub(super) fn label_oldest(&mut self) -> Vec<Label> {
        let Some(cut) = self.unlabelled.pop_front() else { return Vec::new() };
        let mut labels = Vec::with_capacity(cut.ops());
        for stretches in cut.stretches().chunk_by(|a, b| a.part == b.part) {
            let Decision { label, model } = self.decide(stretches[0].part);
            for stretch in stretches {
                let layer = stretch.layer.map(|number| Layer { model, number });
                labels.resize(stretch.end, Label { layer, ..label });
            }
        }
        if let Some(serial) = cut.last_part() {
            let spent = self.parts.range(..serial).filter(|(_, part)| part.session == cut.session);
            for serial in spent.map(|(serial, _)| *serial).collect::<Vec<_>>() {
                self.parts.remove(&serial);
            }
        }
        labels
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

    fn start_part(&mut self, cut: &mut CutBatch) {
        let session = cut.session;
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
            let unclaimed = self.unlabelled.iter_mut().rev().take_while(|earlier| earlier.line >= line);
            for cut in unclaimed.filter(|earlier| earlier.session == session).chain([cut]) {
                cut.give_to(serial);
            }
        }
    }

    /// Joins the part to a recent pass, or starts a pass with it.
    fn decide(&mut self, serial: u32) -> Decision {
        let Some(part) = self.parts.get(&serial) else {
            return Decision { label: Label { selected: true, ..Label::default() }, model: Model::Language };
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
                let label = Label { phase: self.phase_of(serial), tokens: clues.tokens, ..label };
                return Decision { label, model };
            }
            return Decision { label, model };
        }
        let latest = self.sessions[session].latest_pass;
        let joins = |pass: &&mut RecentPass| {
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
            self.recent_passes.push_back(RecentPass { epoch, clues, label });
            self.recent_passes.drain(..self.recent_passes.len().saturating_sub(PASSES_OPEN));
            label
        };
        self.sessions[session].latest_pass = Some(label.pass);
        self.parts.entry(serial).and_modify(|part| part.label = Some(label));
        Decision { label, model }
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
            (Some(Marker::Warmup), None | Some(..=MAX_WARMUP_TOKENS)) if previous.is_none() => Phase::Warmup,
            _ if model.is_some_and(|model| model != Model::Language) => Phase::Encoder,
            (Some(Marker::BenchPrompt), _) => Phase::Prefill,
            (Some(Marker::BenchGeneration), _) => Phase::Decode,
            _ if first_layer.is_none() && !is_decoder => Phase::Other,
            (_, None) => Phase::Other,
            (None, Some(..=MAX_WARMUP_TOKENS))
                if part.is_first_of_run && next.is_some_and(|next| next.tokens > Some(MAX_WARMUP_TOKENS)) =>
            {
                Phase::Warmup
            }
            (_, Some(1)) => {
                // A prompt's earlier parts produce no output, and its last part can be one token.
                let prompt_goes_on = previous.is_some_and(|pass| {
                    let is_full =
                        pass.label.tokens.is_some_and(|tokens| tokens.is_multiple_of(PROMPT_CUT_TOKENS));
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
