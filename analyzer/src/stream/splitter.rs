//! Gives each op its pass, phase and layer.
//!
//! Each session's ops are cut into pieces as they come. Pieces are joined into passes only when their
//! batch leaves the lookahead, by which time they have shown their model and their tokens.

use std::collections::VecDeque;

use hexprof_model::{Batch, Marker, Op};

use super::piece::{Evidence, Piece, Signs};
use super::weight_sets::WeightSets;
use super::{Label, Labelled, Layer, Phase};
use crate::memo::NodeMemo;
use crate::names::{Model, Place};

/// The backend queues at most this many batches, so one pass's pieces are no further apart.
const PASSES_OPEN: usize = 16;
/// Parallel and speculative decoding want an output for each of at most about this many tokens.
const MAX_PARALLEL_TOKENS: u32 = 32;

#[derive(Default)]
struct Lane {
    piece: Piece,
    /// Of `piece`, among all pieces.
    serial: Option<u32>,
    is_deep: bool,
    /// The first line of the earliest batch since the last op whose place was known. A pass starts a batch,
    /// so if a new one turns out to have begun, it began there.
    unclaimed_from: Option<u64>,
    latest_pass: Option<u32>,
}

impl Lane {
    /// For the op that was just added to the piece.
    #[inline]
    fn label(&mut self, place: Place) -> Label {
        if place != Place::Unknown {
            self.unclaimed_from = None;
        }
        let in_layer = self.piece.layer.filter(|_| !self.piece.evidence.has_tail && place != Place::Front);
        let layer = in_layer.map(|number| Layer { model: Model::Language, number });
        Label { pass: self.serial.unwrap_or(0), layer, selected: true, counted: true, ..Label::default() }
    }

    /// Takes the first `ops` that neither end the piece nor teach it anything but their layer.
    fn label_rest_of_layers(&mut self, ops: &[Op], signs: &NodeMemo<Signs>, labels: &mut Vec<Label>) {
        if !self.piece.knows_its_graph() {
            return;
        }
        for op in ops {
            match signs.peek(&op.node) {
                Some(signs) if self.piece.goes_on_with(signs) => labels.push(self.label(signs.place)),
                _ => break,
            }
        }
    }
}

struct PieceRecord {
    session: usize,
    /// Rises at each run and each marker. No pass crosses it.
    epoch: u32,
    is_first_of_run: bool,
    marker: Option<Marker>,
    evidence: Evidence,
    /// The pass, phase and tokens, once decided.
    label: Option<Label>,
}

struct Pass {
    epoch: u32,
    evidence: Evidence,
    label: Label,
}

#[derive(Default)]
pub(super) struct Splitter {
    signs: NodeMemo<Signs>,
    lanes: Vec<Lane>,
    /// Those that a held batch or a lane may still name, by serial.
    pieces: std::collections::BTreeMap<u32, PieceRecord>,
    pieces_made: u32,
    recent_passes: VecDeque<Pass>,
    weight_sets: WeightSets,
    run: Option<usize>,
    run_has_pieces: bool,
    epoch: u32,
    marker: Option<Marker>,
}

impl Splitter {
    /// Until [`Self::decide`], each label's `pass` is its piece's serial.
    pub(super) fn cut(&mut self, batch: &Batch, held: &mut VecDeque<Labelled>) -> Vec<Label> {
        self.read_markers(batch);
        let session = batch.session.id;
        if self.lanes.len() <= session {
            self.lanes.resize_with(session + 1, Lane::default);
        }
        let mut labels = Vec::with_capacity(batch.ops.len());
        while let Some(op) = batch.ops.get(labels.len()) {
            let signs = *self.signs.get(&op.node, || Signs::of(&op.node));
            let lane = &mut self.lanes[session];
            let starts_batch = labels.is_empty();
            if starts_batch && lane.piece.layer.is_some() {
                lane.unclaimed_from.get_or_insert(batch.line);
            }
            if lane.serial.is_none() || lane.piece.ends_before(&signs, starts_batch, lane.is_deep) {
                self.start_piece(batch, &mut labels, held);
            }
            let lane = &mut self.lanes[session];
            lane.piece.add(&signs);
            labels.push(lane.label(signs.place));
            lane.label_rest_of_layers(&batch.ops[labels.len()..], &self.signs, &mut labels);
        }
        self.record_evidence(session);
        labels
    }

    /// Whether this batch's pieces are over, and those after them have shown what they are.
    pub(super) fn is_settled(&self, labelled: &Labelled) -> bool {
        let lookahead = 2 * self.lanes.len() as u32;
        labelled.labels.last().is_none_or(|label| self.pieces_made - label.pass > lookahead)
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
            let spent = self.pieces.range(..serial).filter(|(_, piece)| piece.session == session);
            for serial in spent.map(|(serial, _)| *serial).collect::<Vec<_>>() {
                self.pieces.remove(&serial);
            }
        }
    }

    fn read_markers(&mut self, batch: &Batch) {
        let is_new_run = self.run.replace(batch.run.index) != Some(batch.run.index);
        let marker = batch.markers.iter().rfind(|marker| !matches!(marker, Marker::Watched(_)));
        if is_new_run || marker.is_some() {
            self.epoch = self.epoch.wrapping_add(1);
            self.marker = marker.copied();
            self.run_has_pieces &= !is_new_run;
            for lane in &mut self.lanes {
                lane.serial = None;
                lane.unclaimed_from = None;
                lane.is_deep &= !is_new_run;
            }
        }
    }

    fn record_evidence(&mut self, session: usize) {
        let lane = &mut self.lanes[session];
        if let Some(record) = lane.serial.and_then(|serial| self.pieces.get_mut(&serial)) {
            record.evidence = lane.piece.evidence;
            lane.is_deep |= lane.piece.has_several_layers();
        }
    }

    fn start_piece(&mut self, batch: &Batch, labels: &mut [Label], held: &mut VecDeque<Labelled>) {
        let session = batch.session.id;
        self.record_evidence(session);
        let serial = self.pieces_made;
        self.pieces_made = serial.saturating_add(1);
        let is_first_of_run = !std::mem::replace(&mut self.run_has_pieces, true);
        let epoch = self.epoch;
        let marker = self.marker;
        let evidence = Evidence::default();
        self.pieces
            .insert(serial, PieceRecord { session, epoch, is_first_of_run, marker, evidence, label: None });
        let lane = &mut self.lanes[session];
        lane.piece = Piece::default();
        lane.serial = Some(serial);
        if let Some(line) = lane.unclaimed_from.take() {
            let unclaimed = held.iter_mut().rev().take_while(|earlier| earlier.batch.line >= line);
            let unclaimed = unclaimed.filter(|earlier| earlier.batch.session.id == session);
            for label in unclaimed.flat_map(|earlier| &mut earlier.labels).chain(labels) {
                label.pass = serial;
                label.layer = None;
            }
        }
    }

    fn label_of(&mut self, serial: u32) -> (u32, Label, Model) {
        let Some(piece) = self.pieces.get(&serial) else {
            return (serial, Label { selected: true, ..Label::default() }, Model::Language);
        };
        let session = piece.session;
        let epoch = piece.epoch;
        let evidence = piece.evidence;
        let model = evidence.model.unwrap_or_default();
        if let Some(label) = piece.label {
            // A piece decided early, in a live stream or a very long pass, can learn its tokens later.
            let open = self.recent_passes.iter_mut().rfind(|pass| pass.label.pass == label.pass);
            if let Some(pass) = open {
                pass.evidence.merge(&evidence);
            }
            if label.tokens.is_none() && label.phase == Phase::Other {
                return (
                    serial,
                    Label { phase: self.phase_of(serial), tokens: evidence.tokens, ..label },
                    model,
                );
            }
            return (serial, label, model);
        }
        let latest = self.lanes[session].latest_pass;
        let joins = |pass: &&mut Pass| {
            pass.epoch == epoch && Some(pass.label.pass) > latest && continues(&pass.evidence, &evidence)
        };
        let mut candidates = self.recent_passes.iter_mut().filter(joins);
        let joined = if evidence.first_layer.is_some() { candidates.next() } else { candidates.next_back() };
        let label = if let Some(pass) = joined {
            pass.evidence.merge(&evidence);
            pass.label
        } else {
            let pass = self.recent_passes.back().map_or(0, |pass| pass.label.pass.saturating_add(1));
            let phase = self.phase_of(serial);
            let label = Label {
                pass,
                phase,
                model: self.weight_sets.number(model, session, evidence.sample),
                tokens: evidence.tokens,
                layer: None,
                selected: true,
                counted: true,
            };
            self.recent_passes.push_back(Pass { epoch, evidence, label });
            self.recent_passes.drain(..self.recent_passes.len().saturating_sub(PASSES_OPEN));
            label
        };
        self.lanes[session].latest_pass = Some(label.pass);
        self.pieces.entry(serial).and_modify(|piece| piece.label = Some(label));
        (serial, label, model)
    }

    fn phase_of(&self, serial: u32) -> Phase {
        let piece = &self.pieces[&serial];
        let Evidence { model, first_layer, tokens, output_rows, has_tail, is_decoder, .. } = piece.evidence;
        let previous = self.recent_passes.back().filter(|pass| pass.epoch == piece.epoch);
        let next = self
            .pieces
            .range(serial..)
            .skip(1)
            .map(|(_, next)| next)
            .find(|next| next.session == piece.session);
        let next = next.filter(|next| next.epoch == piece.epoch).map(|next| next.evidence);
        // Where sessions split the layers, the last one has the output.
        let rest_of_pass = self.pieces.range(serial..).skip(1).map(|(_, next)| next);
        let mut rest_of_pass = rest_of_pass.take_while(|next| next.session != piece.session);
        let output_rows = output_rows.or_else(|| {
            rest_of_pass.find_map(|next| {
                next.evidence.output_rows.filter(|_| continues(&piece.evidence, &next.evidence))
            })
        });
        match (piece.marker, tokens) {
            (Some(Marker::BenchWarmup), _) => Phase::Warmup,
            (Some(Marker::Warmup), None | Some(..=2)) if previous.is_none() => Phase::Warmup,
            _ if model.is_some_and(|model| model != Model::Language) => Phase::Encoder,
            (Some(Marker::BenchPrompt), _) => Phase::Prefill,
            (Some(Marker::BenchGeneration), _) => Phase::Decode,
            _ if first_layer.is_none() && !is_decoder => Phase::Other,
            (_, None) => Phase::Other,
            (None, Some(..=2)) if piece.is_first_of_run && next.is_some_and(|next| next.tokens > Some(2)) => {
                Phase::Warmup
            }
            (_, Some(1)) => {
                // A prompt's earlier pieces produce no output, and its last piece can be one token.
                let prompt_goes_on = previous.is_some_and(|pass| {
                    let is_full = pass.label.tokens.is_some_and(|tokens| tokens.is_multiple_of(32));
                    pass.label.phase == Phase::Prefill && is_full && !pass.evidence.has_tail && has_tail
                });
                if prompt_goes_on { Phase::Prefill } else { Phase::Decode }
            }
            (_, Some(..=MAX_PARALLEL_TOKENS)) if output_rows == tokens && previous.is_some() => Phase::Decode,
            _ => Phase::Prefill,
        }
    }
}

/// Whether another session's piece can be part of this pass: its later layers, or a share of the same ones.
fn continues(pass: &Evidence, piece: &Evidence) -> bool {
    let agree = pass.model.zip(piece.model).is_none_or(|(a, b)| a == b)
        && pass.tokens.zip(piece.tokens).is_none_or(|(a, b)| a == b);
    agree
        && (piece.first_layer.is_none()
            || (pass.first_layer.is_some() && piece.first_layer >= pass.first_layer))
}
