//! One row of the timeline, as a tree of summaries that grows at its end.

use std::ops::Range;
use std::sync::Arc;

use super::Stored;
use super::bars::{BarItem, BarSource, Paint};
use super::columns::{Columns, Votes};

const CHILDREN: usize = 16;

/// What is left of some bars when they are too narrow to draw.
#[derive(Clone, Copy, Debug)]
pub(super) struct Summary {
    start: u64,
    end: u64,
    /// The time under at least one bar.
    pub(super) covered: u64,
    /// The most common one, by time.
    pub(super) paint: Paint,
    pub(super) is_one_bar: bool,
}

impl Summary {
    /// `reached` is how far the lane's earlier bars go. `None` if the source has no bars.
    pub(super) fn of_bars(
        source: &BarSource,
        batch: usize,
        stored: &Stored,
        reached: &mut u64,
    ) -> Option<Self> {
        let mut sum = Sum::default();
        source.bars(batch, stored, |bar| {
            let Range { start, end } = bar.time;
            let covered = end.saturating_sub(start.max(*reached));
            *reached = end.max(*reached);
            sum.add(Self { start, end, covered, paint: bar.paint, is_one_bar: true });
        });
        sum.finish()
    }

    pub(super) fn time(&self) -> Range<u64> {
        self.start..self.end
    }
}

#[derive(Default)]
struct Sum {
    so_far: Option<Summary>,
    votes: Votes,
}

impl Sum {
    #[inline]
    fn add(&mut self, part: Summary) {
        self.votes.add(part.paint, part.covered as f32);
        self.so_far = Some(self.so_far.map_or(part, |sum| Summary {
            start: sum.start.min(part.start),
            end: sum.end.max(part.end),
            covered: sum.covered.saturating_add(part.covered),
            is_one_bar: false,
            ..sum
        }));
    }

    fn finish(self) -> Option<Summary> {
        Some(Summary { paint: self.votes.winner()?, ..self.so_far? })
    }
}

pub(super) struct Leaf {
    pub(super) summary: Summary,
    pub(super) batch: usize,
    pub(super) source: BarSource,
    /// How far earlier bars go, so that time under two bars counts once.
    pub(super) covered_until: u64,
}

#[derive(Default)]
pub(super) struct TimelineLane {
    leaves: Vec<Leaf>,
    /// Level 1 sums up leaves, level 2 those, and so on. Only full sets of children have a parent.
    parents: Vec<Vec<Summary>>,
}

/// Level 0 is the leaves.
#[derive(Clone, Copy)]
struct Node {
    level: usize,
    index: usize,
}

impl Node {
    fn children(self) -> impl Iterator<Item = Self> {
        (0..CHILDREN).map(move |child| Self { level: self.level - 1, index: self.index * CHILDREN + child })
    }
}

impl TimelineLane {
    pub(super) fn push(&mut self, leaf: Leaf) {
        self.leaves.push(leaf);
        let mut level = 0;
        while self.count(level).is_multiple_of(CHILDREN) {
            let parent = Node { level: level + 1, index: self.count(level + 1) };
            let mut sum = Sum::default();
            parent.children().for_each(|child| sum.add(*self.summary(child)));
            if self.parents.len() == level {
                self.parents.push(Vec::new());
            }
            self.parents[level].extend(sum.finish());
            level += 1;
        }
    }

    fn count(&self, level: usize) -> usize {
        if level == 0 { self.leaves.len() } else { self.parents.get(level - 1).map_or(0, Vec::len) }
    }

    fn summary(&self, Node { level, index }: Node) -> &Summary {
        if level == 0 { &self.leaves[index].summary } else { &self.parents[level - 1][index] }
    }

    /// The nodes without a parent, in order of time.
    fn roots(&self) -> impl Iterator<Item = Node> {
        (0..=self.parents.len()).rev().flat_map(|level| {
            (self.count(level + 1) * CHILDREN..self.count(level)).map(move |index| Node { level, index })
        })
    }

    pub(super) fn paint(&self, batches: &[Arc<Stored>], columns: &mut Columns) {
        self.roots().for_each(|root| self.paint_node(root, batches, columns));
    }

    fn paint_node(&self, node: Node, batches: &[Arc<Stored>], columns: &mut Columns) {
        if columns.takes_whole(self.summary(node)) {
            return;
        }
        if node.level > 0 {
            return node.children().for_each(|child| self.paint_node(child, batches, columns));
        }
        let leaf = &self.leaves[node.index];
        let mut reached = leaf.covered_until;
        leaf.source.bars(leaf.batch, &batches[leaf.batch], |bar| {
            columns.add_bar(&bar, reached);
            reached = reached.max(bar.time.end);
        });
    }

    /// For a lane whose bars follow each other.
    pub(super) fn nearest(&self, batches: &[Arc<Stored>], time: u64) -> Option<BarItem> {
        let distance = |bar: Range<u64>| bar.start.saturating_sub(time).max(time.saturating_sub(bar.end));
        let to_node = |node: &Node| distance(self.summary(*node).time());
        let mut node = self.roots().min_by_key(to_node)?;
        while node.level > 0 {
            node = node.children().min_by_key(to_node)?;
        }
        let leaf = &self.leaves[node.index];
        let mut bars = Vec::new();
        leaf.source.bars(leaf.batch, &batches[leaf.batch], |bar| bars.push((distance(bar.time), bar.item)));
        bars.into_iter().min_by_key(|bar| bar.0).map(|bar| bar.1)
    }
}
