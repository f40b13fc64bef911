//! The operand texts that a scanner has met. They repeat on every token and nearly always in one order, so
//! an op line is usually recognised by one comparison, and its node found with no look at its text.

use std::cell::RefCell;
use std::sync::Arc;

use foldhash::HashMap;
use hexprof_model::Node;

use super::Cursor;
use super::colours::ESCAPE;

/// Past this the table starts afresh.
const MAX_BYTES: usize = 1 << 20;

/// Where a text's node is kept, once the interner has given one.
pub(crate) type NodeCache = RefCell<Option<CachedNode>>;

pub(crate) struct CachedNode {
    /// That of the interner when it gave the node.
    pub(crate) generation: u64,
    pub(crate) node: Arc<Node>,
}

struct KnownText {
    /// With the separator that comes before the timings.
    text: Arc<[u8]>,
    /// Without it.
    length: usize,
    /// The entry that came after this one last time.
    next: Option<usize>,
    /// It holds no escape, so a line that matches it has no colours there.
    is_plain: bool,
    node: NodeCache,
}

#[derive(Default)]
pub(crate) struct OperandTexts {
    entries: Vec<KnownText>,
    by_text: HashMap<Arc<[u8]>, usize>,
    bytes: usize,
    latest: usize,
}

impl OperandTexts {
    /// Call it between chunks, since it forgets the entries' numbers.
    pub(super) fn bound(&mut self) {
        if self.bytes > MAX_BYTES {
            *self = Self::default();
        }
    }

    /// If the expected text comes next, moves the cursor past it and its separator, and gives its entry.
    #[inline]
    pub(super) fn eat_expected(&self, cursor: &mut Cursor) -> Option<usize> {
        let index = self.entries.get(self.latest)?.next?;
        cursor.0 = cursor.0.strip_prefix(&*self.entries[index].text)?;
        Some(index)
    }

    #[inline]
    pub(super) fn advance(&mut self, entry: usize) {
        self.latest = entry;
    }

    /// `text` is `length` bytes of operands, and then their separator.
    pub(super) fn meet(&mut self, text: &[u8], length: usize) -> usize {
        let index = self.by_text.get(text).copied().unwrap_or_else(|| {
            let text = Arc::<[u8]>::from(text);
            let index = self.entries.len();
            self.bytes += text.len();
            self.by_text.insert(Arc::clone(&text), index);
            let is_plain = !text.contains(&ESCAPE);
            self.entries.push(KnownText { text, length, next: None, is_plain, node: NodeCache::default() });
            index
        });
        self.entries[self.latest].next = self.entries[index].is_plain.then_some(index);
        self.latest = index;
        index
    }

    pub(super) fn length(&self, entry: usize) -> usize {
        self.entries[entry].length
    }

    #[inline]
    pub(super) fn cache(&self, entry: usize) -> &NodeCache {
        &self.entries[entry].node
    }
}

/// An op line's text from its name up to its timings.
#[derive(Clone, Copy)]
pub(crate) struct OperandText<'a> {
    pub(crate) text: &'a [u8],
    pub(crate) cache: Option<&'a NodeCache>,
}
