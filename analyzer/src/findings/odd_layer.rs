//! A layer whose op is much slower than the same op in the other layers.
//!
//! One stall must not make a layer odd, so its fastest execution has to be slow too. Nor is a layer odd whose
//! op has other dims: the model is built that way.

use std::collections::BTreeMap;
use std::sync::Arc;

use foldhash::HashMap;
use hexprof_model::figures::{counted, duration, number};
use hexprof_model::{Micros, Node, OpClass};

use super::{Finding, LogFacts, Saving};
use crate::memo::NodeMemo;
use crate::{Labelled, Layer, Phase, names};

const SLOW: f64 = 1.5;
const FEWEST_LAYERS: usize = 4;
const MAX_ROLES: usize = 512;
const MAX_TIMES: usize = 1 << 15;
/// Below this, a difference can be the log's rounding.
const LEAST_DIFFERENCE_USEC: f64 = 3.0;

/// The same op in each layer.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
struct Siblings {
    /// The number of its op and role.
    role: usize,
    phase: Phase,
    model: u8,
}

#[derive(Clone, Debug)]
struct RoleTimes {
    layer: Layer,
    first: Arc<Node>,
    line: u64,
    count: u64,
    usec: Micros,
    least: Micros,
}

impl RoleTimes {
    fn mean(&self) -> f64 {
        self.usec.0 as f64 / self.count as f64
    }
}

#[derive(Clone, Debug, Default)]
pub(super) struct LayerTimes {
    of_node: NodeMemo<Option<usize>>,
    /// By op and role.
    roles: HashMap<(String, String), usize>,
    times: HashMap<(Siblings, Layer), RoleTimes>,
}

impl LayerTimes {
    pub(super) fn add(&mut self, labelled: &Labelled) {
        for op in labelled.ops().filter(|op| op.label.phase != Phase::Warmup) {
            let node = &op.op.node;
            let Some(layer) = op.label.layer else { continue };
            let role = *self.of_node.get(node, || {
                let is_known = !matches!(node.shape.class(), OpClass::Unknown | OpClass::Wait);
                let key = (node.shape.op.clone(), names::role(node).filter(|_| is_known)?);
                let next = self.roles.len();
                if next < MAX_ROLES {
                    Some(*self.roles.entry(key).or_insert(next))
                } else {
                    self.roles.get(&key).copied()
                }
            });
            let Some(role) = role else { continue };
            let key = (Siblings { role, phase: op.label.phase, model: op.label.model }, layer);
            if self.times.len() < MAX_TIMES || self.times.contains_key(&key) {
                let usec = op.op.usec;
                let new = || RoleTimes {
                    layer,
                    first: Arc::clone(node),
                    line: op.op.line,
                    count: 0,
                    usec: Micros(0),
                    least: usec,
                };
                let times = self.times.entry(key).or_insert_with(new);
                times.count += 1;
                times.usec += usec;
                times.least = times.least.min(usec);
            }
        }
    }
}

pub(super) fn check(facts: &LogFacts) -> Vec<Finding> {
    let mut all: BTreeMap<Siblings, Vec<&RoleTimes>> = BTreeMap::new();
    for ((siblings, _), times) in &facts.folds.layers.times {
        all.entry(*siblings).or_default().push(times);
    }
    // A cause is a layer, in whichever ops and phases it shows.
    let mut by_layer: BTreeMap<(u8, Layer), Vec<OddOp>> = BTreeMap::new();
    for (siblings, layers) in all.into_iter().filter(|(_, layers)| layers.len() >= FEWEST_LAYERS) {
        if let Some(odd) = among(facts, siblings.phase, layers) {
            by_layer.entry((siblings.model, odd.layer)).or_default().push(odd);
        }
    }
    by_layer.into_values().map(|ops| of_one_layer(facts, ops)).collect()
}

/// An op that is slow in some layers.
struct OddOp {
    /// The slowest of them.
    layer: Layer,
    /// Its op and role.
    name: String,
    message: String,
    line: u64,
    phase: Phase,
    /// Beyond the usual layer's time, over the whole log.
    extra_usec: f64,
}

/// The finding on the op with most at stake, which also names the next ones.
fn of_one_layer(facts: &LogFacts, mut ops: Vec<OddOp>) -> Finding {
    ops.sort_by(|a, b| b.extra_usec.total_cmp(&a.extra_usec));
    let mut names: Vec<&str> = Vec::new();
    for op in &ops {
        if !names.contains(&op.name.as_str()) {
            names.push(&op.name);
        }
    }
    let also = match names.as_slice() {
        [] | [_] => String::new(),
        [_, next] => format!(" That layer's {next} is slow too."),
        [_, next, rest @ ..] => {
            format!(" That layer's {next} and {} are slow too.", counted(rest.len() as u64, "more op"))
        }
    };
    let message = format!("{}{also}", ops[0].message);
    let savings = ops.iter().map(|op| Saving { phase: op.phase, usec: op.extra_usec });
    Finding { line: Some(ops[0].line), ..Finding::of_ops("odd-layer", facts, savings, message) }
}

fn among(facts: &LogFacts, phase: Phase, mut layers: Vec<&RoleTimes>) -> Option<OddOp> {
    layers.sort_by(|a, b| b.mean().total_cmp(&a.mean()).then(a.layer.cmp(&b.layer)));
    let usual = layers[layers.len() / 2];
    let is_odd = |times: &RoleTimes| {
        let is_slow = |usec: f64, usual: f64| usec >= SLOW * usual && usec >= usual + LEAST_DIFFERENCE_USEC;
        times.first.shape.dims == usual.first.shape.dims
            && is_slow(times.mean(), usual.mean())
            && is_slow(times.least.0 as f64, usual.least.0 as f64)
            && (times.count > 1 || difference(times, usual).is_some())
    };
    layers.retain(|times| is_odd(times));
    let slowest = *layers.first()?;
    let layer = slowest.layer;
    let others = match layers.len() as u64 - 1 {
        0 => String::new(),
        more => format!(" So it is in {}.", counted(more, "more layer")),
    };
    let cause = difference(slowest, usual).unwrap_or_else(|| {
        "Its dims, types and kernel are the same. Try `hexprof phases --by layer` to see whether it flushes caches \
         or waits for memory."
            .to_owned()
    });
    let name = format!("{} ({})", slowest.first.shape.op, names::role(&slowest.first).unwrap_or_default());
    let message = format!(
        "A layer unlike the others: in {phase}, {name} takes {} in layer {layer}, {} times the usual layer's {}.\
         {others} {cause}",
        duration(slowest.mean().round()),
        number(slowest.mean() / usual.mean().max(1.0)),
        duration(usual.mean().round()),
    );
    let extra = layers.iter().map(|times| (times.mean() - usual.mean()) * times.count as f64).sum();
    let extra_usec = facts.folds.sampler.scaled(facts, phase, extra);
    Some(OddOp { layer, name, message, line: slowest.line, phase, extra_usec })
}

/// What the log shows to differ, and what to try.
fn difference(odd: &RoleTimes, usual: &RoleTimes) -> Option<String> {
    let [odd, usual] = [odd, usual].map(|times| &times.first.shape);
    let types = odd.types.as_ref().zip(usual.types.as_ref()).filter(|(odd, usual)| odd != usual);
    let paths = odd.kernel.path().zip(usual.kernel.path()).filter(|(odd, usual)| odd != usual);
    let layouts = odd.layout.zip(usual.layout).filter(|(odd, usual)| odd != usual);
    types
        .map(|(odd, usual)| format!("Its types are {odd}, not {usual}. Try giving it the others' type."))
        .or(layouts
            .map(|(odd, usual)| format!("Its operands are {odd}, not {usual}. Try the others' layout.")))
        .or(paths.map(|(odd, usual)| {
            format!("It runs on {odd}, not {usual}. Try finding why the backend chose that.")
        }))
}
