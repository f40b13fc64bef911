//! Ops are summed in cells, finer than any group: one shape, in one phase, with one value of each other key.
//! So one pass over the ops serves the user's groups and those of the findings, and no text is copied until
//! a view is asked for.

use std::hash::BuildHasher;
use std::sync::Arc;

use foldhash::HashMap;
use hexprof_model::{Batch, Cycles, Layout, Micros, Node, Op, Shape};

use super::SessionTotals;
use super::histogram::Histogram;
use super::key::{Identity, Key, Names};
use super::rates::Executions;
use crate::memo::NodeMemo;
use crate::{Cost, LabelledOp, Layer, Phase, names};

/// A cell remembers this many of its ops' roles.
pub(super) const MAX_ROLES: usize = 8;
/// Later cells keep only an outline of their shape, in a third of the memory.
const MAX_WHOLE_SHAPES: usize = 4096;

/// What of a cell depends on more than the node.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
struct CellContext {
    /// `None` unless it is a key.
    layer: Option<Layer>,
    /// 0 unless it is a key.
    session: u16,
    /// How many shared each op.
    npus: u8,
    phase: Phase,
}

#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Slowest {
    pub(super) usec: Micros,
    /// How many ops were added before it, to any cell. Of equally slow ops, the first is named.
    pub(super) order: u64,
    pub(super) line: u64,
}

/// Of one PMU slot, over the ops that have counters.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct CounterSum {
    pub(super) ops: u64,
    pub(super) sum: u64,
    pub(super) max: u32,
}

impl CounterSum {
    pub(super) fn and(self, other: Self) -> Self {
        let ops = self.ops + other.ops;
        let sum = self.sum.saturating_add(other.sum);
        Self { ops, sum, max: self.max.max(other.max) }
    }
}

#[derive(Clone, Debug)]
pub(super) struct OpCell {
    /// It may be an [`outline`].
    pub(super) shape: Arc<Shape>,
    cost: Cost,
    names: u32,
    context: CellContext,
    /// In order of first appearance.
    pub(super) roles: Vec<Box<str>>,
    pub(super) count: u64,
    pub(super) usec: Micros,
    pub(super) cycles: Cycles,
    pub(super) max_cycles: Cycles,
    pub(super) slowest: Slowest,
    pub(super) times: Histogram,
    pub(super) pmu: CounterSum,
    /// Of the ops whose events give their bytes.
    traced: TracedBytes,
}

#[derive(Clone, Copy, Debug, Default)]
struct TracedBytes {
    ops: u64,
    bytes: u64,
}

/// All that a group shows of a shape, without its tensors and strides.
fn outline(shape: &Shape) -> Shape {
    let mut outline = Shape::default();
    outline.id = shape.id;
    outline.op.clone_from(&shape.op);
    outline.dims.clone_from(&shape.dims);
    outline.types.clone_from(&shape.types);
    outline.kernel = shape.kernel.clone();
    outline.layout = shape.layout;
    outline
}

impl OpCell {
    fn new(shape: &Arc<Shape>, is_whole: bool, names: u32, context: CellContext) -> Self {
        Self {
            shape: if is_whole { Arc::clone(shape) } else { Arc::new(outline(shape)) },
            cost: Cost::of(shape),
            names,
            context,
            roles: Vec::new(),
            count: 0,
            usec: Micros(0),
            cycles: Cycles(0),
            max_cycles: Cycles(0),
            slowest: Slowest::default(),
            times: Histogram::default(),
            pmu: CounterSum::default(),
            traced: TracedBytes::default(),
        }
    }

    pub(super) fn phase(&self) -> Phase {
        self.context.phase
    }

    fn add_role(&mut self, node: &Node) {
        if self.roles.len() < MAX_ROLES
            && let Some(role) = names::role(node).map(String::into_boxed_str)
            && !self.roles.contains(&role)
        {
            self.roles.reserve_exact(1);
            self.roles.push(role);
        }
    }

    pub(super) fn executions(&self) -> Executions<'_> {
        let mut cost = self.cost;
        if let Some(bound) = cost.bytes.filter(|_| self.traced.ops > 0) {
            let untraced = self.count - self.traced.ops;
            let total = u128::from(self.traced.bytes) + u128::from(bound) * u128::from(untraced);
            cost.bytes = u64::try_from(total / u128::from(self.count)).ok();
            cost.bytes_at_most &= untraced > 0;
        }
        Executions {
            shape: &self.shape,
            npus: self.context.npus.into(),
            count: self.count,
            usec: self.usec,
            cost,
        }
    }

    #[inline]
    pub(super) fn add(&mut self, batch: &Batch, op: &Op, order: u64, pmu_slot: Option<usize>) {
        if batch.traced
            && let Some(bytes) = Cost::from_events(batch, op).and_then(|cost| cost.bytes)
            && let Some(bytes) = self.traced.bytes.checked_add(bytes)
        {
            self.traced = TracedBytes { ops: self.traced.ops + 1, bytes };
        }
        if op.usec > self.slowest.usec || self.count == 0 {
            self.slowest = Slowest { usec: op.usec, order, line: op.line };
        }
        self.count += 1;
        self.usec += op.usec;
        self.cycles += op.cycles;
        self.max_cycles = self.max_cycles.max(op.cycles);
        self.times.add(op.usec.0);
        if let Some(value) = pmu_slot.and_then(|slot| op.pmu?.get(slot).copied()) {
            self.pmu = self.pmu.and(CounterSum { ops: 1, sum: value.into(), max: value });
        }
    }
}

#[derive(Clone, Debug, Default)]
pub(super) struct Cells {
    pub(super) keys: Vec<Key>,
    by_layer: bool,
    by_session: bool,
    /// In order of first appearance.
    list: Vec<OpCell>,
    /// By the shape's id, the names' number and the context.
    numbers: HashMap<(u32, u32, CellContext), u32>,
    names: Vec<Names>,
    name_numbers: HashMap<Names, u32>,
    of_node: NodeMemo<CellsOfNode>,
}

#[derive(Clone, Copy, Debug)]
struct CellsOfNode {
    /// The number of its names.
    names: u32,
    /// Its latest cell, which is usually its next one too.
    latest: Option<u32>,
}

impl Cells {
    pub(super) fn new(keys: &[Key]) -> Self {
        Self {
            keys: keys.to_vec(),
            by_layer: keys.contains(&Key::Layer),
            by_session: keys.contains(&Key::Session),
            ..Self::default()
        }
    }

    #[inline]
    pub(super) fn of(&mut self, LabelledOp { op, label, batch, .. }: LabelledOp) -> &mut OpCell {
        let context = CellContext {
            layer: label.layer.filter(|_| self.by_layer),
            session: if self.by_session { batch.session.id as u16 } else { 0 },
            npus: batch.group.as_ref().map_or(1, |group| group.size as u8),
            phase: label.phase,
        };
        let latest = self.of_node.peek(&op.node).and_then(|node| node.latest);
        let latest = latest.filter(|number| self.list[*number as usize].context == context);
        let number = latest.unwrap_or_else(|| self.look_up(&op.node, context));
        &mut self.list[number as usize]
    }

    #[inline(never)]
    fn look_up(&mut self, node: &Node, context: CellContext) -> u32 {
        let CellsOfNode { names, latest } = self.of_node.get_mut(node, || {
            let number = self.name_numbers.entry(Names::of(node, &self.keys)).or_insert_with_key(|names| {
                self.names.push(names.clone());
                self.names.len() as u32 - 1
            });
            CellsOfNode { names: *number, latest: None }
        });
        let number = self.numbers.entry((node.shape.id as u32, *names, context)).or_insert_with(|| {
            self.list.push(OpCell::new(&node.shape, self.list.len() < MAX_WHOLE_SHAPES, *names, context));
            self.list.len() as u32 - 1
        });
        self.list[*number as usize].add_role(node);
        *latest.insert(*number)
    }

    /// The cells of each group, in the order that [`super::Grouper`] numbers them. Op, shape, kernel and phase
    /// can always be among `keys`; the others only if these cells were made with them.
    pub(super) fn grouped(&self, keys: &[Key]) -> Vec<Vec<&OpCell>> {
        // A table of the keys would take more memory than the cells do.
        let hasher = foldhash::fast::FixedState::default();
        let mut order: Vec<(u64, usize)> =
            self.list.iter().map(|cell| hasher.hash_one(self.values(cell, keys))).zip(0..).collect();
        order.sort_unstable();
        let values = |entry: &(u64, usize)| self.values(&self.list[entry.1], keys);
        let mut groups: Vec<_> = order.chunk_by(|a, b| a.0 == b.0 && values(a) == values(b)).collect();
        groups.sort_unstable_by_key(|members| members[0].1);
        groups.into_iter().map(|members| members.iter().map(|entry| &self.list[entry.1]).collect()).collect()
    }

    fn values<'a>(&'a self, cell: &'a OpCell, keys: &[Key]) -> KeyValues<'a> {
        let by = |key| keys.contains(&key);
        let shape = &*cell.shape;
        let names = &self.names[cell.names as usize];
        KeyValues {
            op: by(Key::Op).then_some(shape.op.as_str()),
            dims: by(Key::Shape).then_some(shape.dims.as_str()),
            types: shape.types.as_deref().filter(|_| by(Key::Shape)),
            layout: shape.layout.filter(|_| by(Key::Shape)),
            kernel: shape.kernel.path().filter(|_| by(Key::Kernel)),
            role: names.role.as_deref().filter(|_| by(Key::Role)),
            tensor: names.tensor.as_deref().filter(|_| by(Key::Tensor)),
            layer: cell.context.layer.filter(|_| by(Key::Layer)),
            session: by(Key::Session).then_some(cell.context.session),
            phase: by(Key::Phase).then_some(cell.context.phase),
        }
    }

    /// That of the group which holds `cell`.
    pub(super) fn identity(&self, cell: &OpCell, keys: &[Key], sessions: &[SessionTotals]) -> Identity {
        let KeyValues { layer, session, phase, .. } = self.values(cell, keys);
        let session = session.map(|id| sessions[usize::from(id)].name.clone());
        Identity {
            layer,
            session,
            phase,
            ..Identity::of(&cell.shape, &self.names[cell.names as usize], keys)
        }
    }
}

/// An [`Identity`] whose text is borrowed.
#[derive(PartialEq, Eq, Hash)]
struct KeyValues<'a> {
    op: Option<&'a str>,
    dims: Option<&'a str>,
    types: Option<&'a str>,
    layout: Option<Layout>,
    kernel: Option<&'a str>,
    role: Option<&'a str>,
    tensor: Option<&'a str>,
    layer: Option<Layer>,
    session: Option<u16>,
    phase: Option<Phase>,
}
