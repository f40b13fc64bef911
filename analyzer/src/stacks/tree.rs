//! Stacks as a tree, for drawing.

use std::cmp::Reverse;

use super::level::FrameKind;
use super::stack::Stack;

/// A box of a flame graph, with all that stands on it.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Frame {
    /// Its label.
    pub name: String,
    /// What it stands for.
    pub kind: FrameKind,
    /// Its own and its children's.
    pub weight: u64,
    /// The line of the slowest op under it.
    pub slowest_line: Option<u64>,
    /// In a profile of nodes, the place of the costliest node under it.
    pub costliest_node: Option<usize>,
    /// The heaviest first.
    pub children: Vec<Frame>,
}

impl Frame {
    /// The frame `all`, which holds the others.
    pub fn root(stacks: &[Stack]) -> Self {
        let mut sorted: Vec<&Stack> = stacks.iter().collect();
        sorted.sort_by(|a, b| a.frames.cmp(&b.frames));
        Self::of("all", &sorted, 0)
    }

    fn of(name: &str, stacks: &[&Stack], depth: usize) -> Self {
        let siblings = stacks.chunk_by(|a, b| a.frames.get(depth) == b.frames.get(depth));
        let child = |stacks: &[&Stack]| {
            let kind = stacks[0].kinds.get(depth).copied().unwrap_or_default();
            Some(Self { kind, ..Self::of(stacks[0].frames.get(depth)?, stacks, depth + 1) })
        };
        let mut children: Vec<Self> = siblings.filter_map(child).collect();
        children.sort_by_key(|child| Reverse(child.weight));
        let weight = stacks.iter().fold(0, |sum: u64, stack| sum.saturating_add(stack.weight));
        let slowest_line = stacks.iter().filter_map(|stack| stack.slowest).max().map(|(_, line)| line);
        let costliest = stacks.iter().max_by_key(|stack| (stack.weight, Reverse(stack.node)));
        let costliest_node = costliest.and_then(|stack| stack.node);
        Self { name: name.to_owned(), kind: FrameKind::Other, weight, slowest_line, costliest_node, children }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_frame_weighs_its_own_time_and_its_childrens() {
        let stack = |frames: &str, weight| Stack::new(frames.split(';').map(str::to_owned).collect(), weight);
        let root = Frame::root(&[stack("a;x", 1), stack("b", 9), stack("a", 2), stack("a;y", 4)]);
        let outline =
            |frame: &Frame| -> Vec<_> { frame.children.iter().map(|c| (c.name.clone(), c.weight)).collect() };
        assert_eq!((root.weight, outline(&root)), (16, vec![("b".into(), 9), ("a".into(), 7)]));
        assert_eq!(outline(&root.children[1]), [("y".into(), 4), ("x".into(), 1)]);
    }
}
