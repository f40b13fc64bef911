//! The loops of a function, whether the hardware or a branch closes them.
//!
//! A branch to a lower address need not be a loop: compilers put rare paths last, and jump back from them. A
//! loop is an edge to a packet that a depth-first walk has entered and not yet left. Its body is what can
//! reach that edge from inside.

use std::ops::Range;

use super::flow::Node;

/// Further loops are left out, so that damaged code cannot take hours.
const MAX_LOOPS: usize = 4096;
const MAX_DEPTH: usize = 16;

/// For each node, the offsets at which the loops around it start, the outermost first.
pub(super) fn around_each(nodes: &[Node]) -> Vec<Vec<u32>> {
    let visits = walk(nodes);
    let mut before = vec![Vec::new(); nodes.len()];
    for (index, node) in nodes.iter().enumerate() {
        node.next.iter().for_each(|&next| before[next].push(index));
    }
    let is_under =
        |head: usize, index: usize| !visits[index].is_empty() && visits[head].contains(&visits[index].start);
    let is_head = |&head: &usize| before[head].iter().any(|&index| is_under(head, index));
    let mut heads: Vec<_> = (0..nodes.len()).filter(is_head).take(MAX_LOOPS).collect();
    heads.sort_by_key(|&head| visits[head].start);

    let mut loops = vec![Vec::new(); nodes.len()];
    for head in heads {
        let start = nodes[head].words.start;
        if loops[head].len() == MAX_DEPTH {
            continue;
        }
        loops[head].push(start);
        let mut pending = before[head].clone();
        while let Some(index) = pending.pop() {
            if is_under(head, index) && loops[index].last() != Some(&start) {
                loops[index].push(start);
                pending.extend(&before[index]);
            }
        }
    }
    loops
}

/// For each node, the numbers of the visits from its own to the last below it. Empty if it is not reached.
fn walk(nodes: &[Node]) -> Vec<Range<usize>> {
    let mut visits = vec![0..0; nodes.len()];
    let Some(first) = nodes.first() else { return visits };
    let mut count = 1;
    visits[0] = 0..1;
    let mut open = vec![(0, first.next.iter())];
    while let Some((index, edges)) = open.last_mut() {
        if let Some(&next) = edges.find(|&&next| visits[next].is_empty()) {
            visits[next] = count..count + 1;
            count += 1;
            open.push((next, nodes[next].next.iter()));
        } else {
            visits[*index].end = count;
            open.pop();
        }
    }
    visits
}
