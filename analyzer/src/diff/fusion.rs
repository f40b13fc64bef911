//! Puts a fused op and the ops that it replaced on one line.
//!
//! The log does not say what a fused op replaced. Its name lists the parts, so those are looked for among the
//! groups with the same operands that run more often on the other side. Only the surplus executions move:
//! an ADD that was not fused stays on its own line.

use std::cmp::Reverse;
use std::collections::{HashMap, HashSet};

use hexprof_model::{GgmlType, Shape, Tensor};

use super::amount::{AFTER, BEFORE, Portion, other_side};
use super::section_table::{FusedPart, Fusion, SectionTable, TableLine};
use super::times::Mean;

/// Counts are means over passes and runs, so they can differ by a rounding error.
const NOTHING: f64 = 1e-9;
/// Two shares of a line's executions that are this close count as the same.
const SLACK: f64 = 0.01;

/// A ggml op; for a product, with its weight.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct UnfusedOp<'a> {
    name: &'a str,
    weight: Option<WeightShape<'a>>,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct WeightShape<'a> {
    ty: &'a GgmlType,
    dims: [u64; 4],
}

/// How often each occurs in one execution.
fn unfused_ops(shape: &Shape) -> HashMap<UnfusedOp<'_>, f64> {
    let weights = shape.matmul_operands().map(|(weights, _)| weights).unwrap_or_default();
    let mut weights = weights.into_iter().map(|weight| WeightShape { ty: &weight.ty, dims: weight.dims });
    let mut unfused_ops = HashMap::new();
    for part in shape.parts() {
        let mut add = |name, weight| *unfused_ops.entry(UnfusedOp { name, weight }).or_default() += 1.0;
        match part.strip_suffix("_NX") {
            Some(product) => weights.by_ref().for_each(|weight| add(product, Some(weight))),
            None if part.starts_with("MUL_MAT") => add(part, weights.next()),
            None => add(part, None),
        }
    }
    unfused_ops
}

/// How many of `part`'s inputs are not among `fused`'s. `None` if they have no operands in common.
fn distance(part: &Shape, fused: &Shape) -> Option<usize> {
    let is_input = |tensor: &&Tensor| fused.inputs.iter().flatten().any(|input| input.dims == tensor.dims);
    let foreign = part.inputs.iter().flatten().filter(|tensor| !is_input(tensor)).count();
    let shares_output =
        fused.outputs.iter().any(|output| Some(output.dims) == part.output().map(|own| own.dims));
    (foreign == 0 || shares_output).then_some(foreign)
}

/// A line that runs more often on one side.
struct Surplus<'a> {
    line: usize,
    side: usize,
    count: f64,
    /// The part of the line's time that these executions take.
    time_share: f64,
    shape: &'a Shape,
    unfused_ops: HashMap<UnfusedOp<'a>, f64>,
}

impl<'a> Surplus<'a> {
    fn of(index: usize, line: &TableLine<'a>) -> Option<Self> {
        let gain = line.amounts.mean(AFTER).count - line.amounts.mean(BEFORE).count;
        let side = usize::from(gain > 0.0);
        let shape: &Shape =
            &line.groups(side).next().filter(|_| gain.abs() > NOTHING)?.detail.as_ref()?.shape;
        Some(Self {
            line: index,
            side,
            count: gain.abs(),
            time_share: time_share(line, side, gain.abs()),
            shape,
            unfused_ops: unfused_ops(shape),
        })
    }

    fn size(&self) -> usize {
        self.unfused_ops.values().sum::<f64>() as usize
    }
}

/// The part of the line's time that its `surplus` executions take. Ops of one shape can differ in time by their
/// place in the graph, as attention's query and output products do. If tensor names show which ops only `side` has,
/// their own times are used. Otherwise each execution counts at the mean time.
fn time_share(line: &TableLine, side: usize, surplus: f64) -> f64 {
    let nodes = |side: usize| line.groups(side).flat_map(|group| &group.nodes);
    let shared: HashSet<u64> = nodes(other_side(side)).map(|node| node.tensor).collect();
    let share = |size: fn(&Mean) -> f64| {
        let lone = nodes(side).filter(|node| !shared.contains(&node.tensor));
        lone.map(|node| size(&node.mean)).sum::<f64>() / nodes(side).map(|node| size(&node.mean)).sum::<f64>()
    };
    let by_count = surplus / line.amounts.mean(side).count;
    let by_names = share(|mean| mean.executions * mean.cycles);
    if (share(|mean| mean.executions) - by_count).abs() < SLACK && by_names.is_finite() {
        by_names
    } else {
        by_count
    }
}

pub(super) fn reconcile(table: &mut SectionTable) {
    let mut surpluses: Vec<Surplus> =
        table.lines.iter().enumerate().filter_map(|(index, line)| Surplus::of(index, line)).collect();
    surpluses.sort_by_key(|surplus| (Reverse(surplus.size()), Reverse(surplus.side)));
    for index in 0..surpluses.partition_point(|surplus| surplus.size() > 1) {
        let parts = find_parts(&surpluses[index], &surpluses);
        if !parts.is_empty() {
            join(table, &mut surpluses, index, &parts);
        }
    }
    table.lines.retain(|line| line.amounts.mean(BEFORE).count.max(line.amounts.mean(AFTER).count) > NOTHING);
}

/// Some of the executions of the surplus with this index.
#[derive(Clone, Copy)]
struct SurplusPart {
    index: usize,
    count: f64,
}

/// What makes up `fused`.
fn find_parts(fused: &Surplus, surpluses: &[Surplus]) -> Vec<SurplusPart> {
    let mut wanted = fused.unfused_ops.clone();
    for count in wanted.values_mut() {
        *count *= fused.count;
    }
    let rank = |(index, part): (usize, &Surplus)| {
        let fits =
            part.side != fused.side && part.unfused_ops.keys().all(|op| fused.unfused_ops.contains_key(op));
        Some((Reverse(part.size()), fits.then(|| distance(part.shape, fused.shape))??, index))
    };
    let mut candidates: Vec<_> = surpluses.iter().enumerate().filter_map(rank).collect();
    candidates.sort_unstable();
    let mut parts = Vec::new();
    for (.., index) in candidates {
        let part = &surpluses[index];
        let count = part.unfused_ops.iter().map(|(op, each)| wanted[op] / each).fold(part.count, f64::min);
        if count > NOTHING && !part.unfused_ops.is_empty() {
            for (op, each) in &part.unfused_ops {
                wanted.entry(*op).and_modify(|left| *left -= count * each);
            }
            parts.push(SurplusPart { index, count });
        }
    }
    // With a part missing, unlike work would be compared.
    if wanted.values().any(|left| *left > SLACK * fused.count) { Vec::new() } else { parts }
}

fn join(table: &mut SectionTable, surpluses: &mut [Surplus], fused: usize, parts: &[SurplusPart]) {
    let side = surpluses[fused].side;
    let source = &table.lines[surpluses[fused].line];
    let mut joined = TableLine { amounts: table.blank.clone(), ..source.clone() };
    joined.members[other_side(side)].clear();
    for &SurplusPart { index, count } in
        parts.iter().chain(&[SurplusPart { index: fused, count: surpluses[fused].count }])
    {
        let surplus = &mut surpluses[index];
        let amounts = &mut table.lines[surplus.line].amounts;
        let of_count = count / amounts.mean(surplus.side).count;
        let of_time = surplus.time_share * count / surplus.count;
        let portion = if 1.0 - of_count > NOTHING { Portion { of_count, of_time } } else { Portion::ALL };
        amounts.give(surplus.side, &mut joined.amounts, portion);
        surplus.time_share = (surplus.time_share - portion.of_time) / (1.0 - portion.of_time).max(NOTHING);
        surplus.count -= count;
    }
    let part = |&SurplusPart { index, count }: &SurplusPart| {
        let key = &table.lines[surpluses[index].line].key;
        FusedPart { op: key.op.to_owned(), dims: key.dims.map(str::to_owned), count }
    };
    let mut parts: Vec<FusedPart> = parts.iter().map(part).collect();
    parts.sort_by_key(|part| joined.key.op.find(&part.op));
    joined.fusion = Some(Fusion { split: side == BEFORE, parts });
    table.lines.push(joined);
}
