//! Values that are worked out once for each node.

use hexprof_model::Node;

/// Remembers a value for each node. A log can have any number of nodes, so the oldest are forgotten.
#[derive(Clone, Debug)]
pub(crate) struct NodeMemo<T>(Vec<Option<Remembered<T>>>);

#[derive(Clone, Debug)]
struct Remembered<T> {
    node_id: u64,
    value: T,
}

impl<T> Default for NodeMemo<T> {
    fn default() -> Self {
        Self(Vec::new())
    }
}

impl<T> NodeMemo<T> {
    const SLOTS: u64 = 1 << 15;

    /// The value, if it is remembered.
    #[inline]
    pub(crate) fn peek(&self, node: &Node) -> Option<&T> {
        let slot = self.0.get((node.id % Self::SLOTS) as usize)?;
        slot.as_ref().filter(|known| known.node_id == node.id).map(|known| &known.value)
    }

    #[inline]
    pub(crate) fn get(&mut self, node: &Node, compute: impl FnOnce() -> T) -> &T {
        self.get_mut(node, compute)
    }

    #[inline]
    pub(crate) fn get_mut(&mut self, node: &Node, compute: impl FnOnce() -> T) -> &mut T {
        let index = (node.id % Self::SLOTS) as usize;
        if self.0.len() <= index {
            self.0.resize_with(index + 1, || None);
        }
        let slot = &mut self.0[index];
        slot.take_if(|known| known.node_id != node.id);
        &mut slot.get_or_insert_with(|| Remembered { node_id: node.id, value: compute() }).value
    }
}
