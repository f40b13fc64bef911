//! The op that feeds each kind of copy, and the op that reads it, matched by tensor name.

use std::collections::VecDeque;
use std::sync::Arc;

use foldhash::HashMap;
use hexprof_model::{Layout, Node, OpClass};

use crate::{Labelled, names};

/// Names repeat within a layer, so only the nearest ops are trusted.
const REACH: usize = 24;

#[derive(Clone, Debug, Default)]
pub(super) struct CopyLink {
    pub(super) feeder: Option<Arc<Node>>,
    pub(super) reader: Option<Arc<Node>>,
}

#[derive(Clone, Debug, Default)]
pub(super) struct Neighbours {
    /// By shape id, from the shape's first op.
    links: HashMap<usize, CopyLink>,
    /// The end of the previous batch, the latest first.
    recent: VecDeque<Arc<Node>>,
    unread: Vec<UnreadCopy>,
}

/// A copy whose reader has not come.
#[derive(Clone, Debug)]
struct UnreadCopy {
    copy: Arc<Node>,
    /// How many more ops to try.
    tries: usize,
}

impl Neighbours {
    pub(super) fn add(&mut self, labelled: &Labelled) {
        let ops = &labelled.batch.ops;
        for (index, op) in ops.iter().enumerate() {
            if !self.unread.is_empty() {
                self.look_for_reader(&op.node);
            }
            let shape = op.shape();
            if shape.layout > Some(Layout::Contiguous)
                && matches!(shape.op.as_bytes(), [b'C' | b'D', ..])
                && !self.links.contains_key(&shape.id)
                && shape.class() == OpClass::Copy
            {
                let mut earlier =
                    ops[..index].iter().rev().map(|op| &op.node).chain(&self.recent).take(REACH);
                let source = op.node.input_names.first().map_or("", |name| names::bare(name));
                let feeds = |node: &&Arc<Node>| {
                    !source.is_empty() && node.output_names.iter().any(|name| names::bare(name) == source)
                };
                self.links.insert(shape.id, CopyLink { feeder: earlier.find(feeds).cloned(), reader: None });
                self.unread.push(UnreadCopy { copy: Arc::clone(&op.node), tries: REACH });
            }
        }
        for op in &ops[ops.len().saturating_sub(REACH)..] {
            self.recent.push_front(Arc::clone(&op.node));
        }
        self.recent.truncate(REACH);
    }

    pub(super) fn of(&self, shape: usize) -> Option<&CopyLink> {
        self.links.get(&shape)
    }

    fn look_for_reader(&mut self, node: &Arc<Node>) {
        self.unread.retain_mut(|UnreadCopy { copy, tries }| {
            let result = copy.output_names.last().map_or("", String::as_str);
            // A view of the result has the result's whole name, and then a suffix.
            let is_result = |name: &String| {
                name.strip_prefix(result).is_some_and(|rest| rest.is_empty() || rest.starts_with(" ("))
            };
            let reads = !result.is_empty() && node.input_names.iter().any(is_result);
            if let Some(link) = self.links.get_mut(&copy.shape.id).filter(|_| reads) {
                link.reader = Some(Arc::clone(node));
            }
            *tries -= 1;
            !reads && *tries > 0
        });
    }
}
