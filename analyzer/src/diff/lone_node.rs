//! Gives a line of its own to a node that changed while the rest of its group did not.
//!
//! One layer of 32 that takes three times as long moves its group by 6%, which drift could do too. But drift
//! moves all layers alike. So each node's change is compared with the median change of its group's nodes.

use super::amount::{AFTER, Amount, Amounts, BEFORE, COUNT_ROUNDING, TINY_USEC};
use super::run::{Run, SampledGroup};
use super::section_table::{SectionTable, TableLine};
use super::times::{Mean, Weighted};
use super::whole::Assurance;

/// With fewer nodes the median says little, and a change in one node already shows in the group's own line.
const FEWEST_NODES: usize = 4;
/// How many times more a node must have changed than its group did, and by how many standard errors.
const LEAST_FACTOR: f64 = 1.5;
const LEAST_ERRORS: f64 = 5.0;
/// With fewer executions a stall cannot be left out. A node must then have changed by the larger factor, and by
/// this share of its pass.
const ENOUGH_EXECUTIONS: f64 = 3.0;
const LEAST_FACTOR_OF_FEW: f64 = 2.0;
const LEAST_SHARE_OF_FEW: f64 = 0.002;

pub(super) fn split_off(table: &mut SectionTable, sides: [&[Run]; 2]) {
    let pass_usec: f64 = table.lines.iter().map(|line| line.amounts.mean(BEFORE).usec).sum();
    let is_sure = |assurance: &Assurance| assurance.batches.is_some() && !assurance.has_gaps;
    let is_counted = table.sources.iter().all(|source| is_sure(&source.set.assurance));
    let mut new_lines = Vec::new();
    for line in table.lines.iter_mut().filter(|line| line.fusion.is_none()) {
        let Some(nodes) = matched_nodes(line, is_counted) else { continue };
        let executions_in_pass = line.amounts.mean(BEFORE).count / nodes.len() as f64;
        for index in unlike_the_rest(&nodes, pass_usec / executions_in_pass) {
            let amounts = take_node(line, &nodes[index], executions_in_pass, &table.blank);
            let place = Some(name_of(line, index, sides[BEFORE]));
            new_lines.push(TableLine { amounts, place, ..line.clone() });
        }
    }
    table.lines.extend(new_lines);
}

/// One node's mean in each member of a line, by side.
type NodeMeans = [Vec<Mean>; 2];

/// In the order of the first run. `None` unless every run has the same nodes, equally often.
fn matched_nodes(line: &TableLine, is_counted: bool) -> Option<Vec<NodeMeans>> {
    let first = line.groups(BEFORE).next().filter(|first| first.nodes.len() >= FEWEST_NODES)?;
    let count = line.amounts.mean(BEFORE).count;
    let mut nodes = vec![NodeMeans::default(); first.nodes.len()];
    for side in [BEFORE, AFTER] {
        let runs = line.amounts.0[side].iter().flatten();
        if runs.clone().count() != line.members[side].len()
            || runs.into_iter().any(|run| (run.count - count).abs() > COUNT_ROUNDING)
        {
            return None;
        }
        for group in line.groups(side) {
            for (node, index) in nodes.iter_mut().zip(counterparts(first, group, is_counted)?) {
                node[side].push(group.nodes[index].mean);
            }
        }
    }
    Some(nodes)
}

/// For each node of `first`, its index in `other`: by name, or where names differ, by order. Lost lines would
/// shift the order, so that needs batch lines that count the ops.
fn counterparts(first: &SampledGroup, other: &SampledGroup, is_counted: bool) -> Option<Vec<usize>> {
    if first.nodes.len() != other.nodes.len() {
        return None;
    }
    let by_name = |group: &SampledGroup| {
        let mut order: Vec<usize> = (0..group.nodes.len()).collect();
        order.sort_by_key(|index| group.nodes[*index].tensor);
        order
    };
    let pairs: Vec<(usize, usize)> = by_name(first).into_iter().zip(by_name(other)).collect();
    let mut indices: Vec<usize> = (0..first.nodes.len()).collect();
    if pairs.iter().all(|(own, theirs)| first.nodes[*own].tensor == other.nodes[*theirs].tensor) {
        for (own, theirs) in pairs {
            indices[own] = theirs;
        }
        let are_unique =
            by_name(first).windows(2).all(|pair| first.nodes[pair[0]].tensor != first.nodes[pair[1]].tensor);
        return (are_unique || is_counted).then_some(indices);
    }
    is_counted.then_some(indices)
}

/// The indices of the nodes that stand out. If many do, the group's own line shows it.
fn unlike_the_rest(nodes: &[NodeMeans], pass_usec: f64) -> Vec<usize> {
    let over_runs =
        |runs: &Vec<Mean>| Mean::weighted(runs.iter().map(|mean| Weighted { mean: *mean, weight: 1.0 }));
    let means: Vec<[Mean; 2]> = nodes.iter().map(|node| node.each_ref().map(over_runs)).collect();
    let shift = |[before, after]: &[Mean; 2]| (after.size() / before.size()).ln();
    let mut shifts: Vec<f64> = means.iter().map(shift).collect();
    shifts.sort_by(f64::total_cmp);
    let usual = shifts[shifts.len() / 2];
    let stands_out = |pair: &[Mean; 2]| {
        let [before, after] = pair;
        let beyond = (shift(pair) - usual).abs();
        let is_large = if before.executions.min(after.executions) >= ENOUGH_EXECUTIONS {
            beyond >= LEAST_FACTOR.ln()
        } else {
            let gap = (after.usec - before.usec).abs();
            beyond >= LEAST_FACTOR_OF_FEW.ln() && gap >= TINY_USEC.max(LEAST_SHARE_OF_FEW * pass_usec)
        };
        beyond.is_finite() && is_large && beyond >= LEAST_ERRORS * before.error.hypot(after.error)
    };
    let found: Vec<usize> = (0..means.len()).filter(|index| stands_out(&means[*index])).collect();
    if found.len() * FEWEST_NODES > nodes.len() { Vec::new() } else { found }
}

/// Takes the node's time out of `line`.
fn take_node(line: &mut TableLine, node: &NodeMeans, executions: f64, blank: &Amounts) -> Amounts {
    let mut taken = blank.clone();
    for (side, means) in node.iter().enumerate() {
        for (member, mean) in line.members[side].iter().zip(means) {
            let part = Amount::of_one(mean).times(executions);
            let rest = &mut line.amounts.0[side][member.run];
            *rest = rest.map(|rest| rest.without(part));
            taken.0[side][member.run] = Some(part);
        }
    }
    taken
}

/// Its tensor's name; if that does not tell it from the others, its number.
fn name_of(line: &TableLine, index: usize, before: &[Run]) -> String {
    let first = line.members[BEFORE][0];
    let nodes = &first.group.nodes;
    let tensor = nodes[index].tensor;
    let is_unique = nodes.iter().filter(|node| node.tensor == tensor).count() == 1;
    let name = before[first.run].tensor_names.get(&tensor).filter(|name| is_unique && !name.is_empty());
    name.cloned().unwrap_or_else(|| format!("number {} of {}", index + 1, nodes.len()))
}
