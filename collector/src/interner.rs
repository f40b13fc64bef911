//! Operand text repeats on every token, so each distinct text is parsed once.

use std::cell::RefCell;
use std::hash::{BuildHasher, RandomState};
use std::sync::Arc;

use foldhash::HashMap;
use hexprof_model::{Node, Shape, limits};

use crate::ReadError;
use crate::operands::{Operands, UsualOperands, split_names};
use crate::scan::{CachedNode, NodeCache, OperandText, find_keyword};

/// Names have no limit of their own, so their cache starts afresh when its keys reach this size.
const NODE_CACHE_BYTES: usize = 8 << 20;
/// It also does so at this many shapes, which take far more room than nodes. A shape keeps its id.
const SHAPES_CACHED: usize = 4096;

#[derive(Default)]
pub(crate) struct Interner {
    nodes: HashMap<Box<[u8]>, Arc<Node>>,
    node_bytes: usize,
    nodes_made: u64,
    /// Rises when the cache starts afresh, so that no node depends on which scanner remembers it.
    generation: u64,
    shapes: HashMap<Box<str>, Arc<Shape>>,
    /// Of every shape so far, by two keyed hashes of its text.
    shape_ids: HashMap<[u64; 2], usize>,
    hashers: [RandomState; 2],
}

impl Interner {
    /// `None` if the text is damaged.
    #[inline]
    pub(crate) fn node(&mut self, operands: OperandText, line: u64) -> Result<Option<Arc<Node>>, ReadError> {
        let Some(mut cache) = operands.cache.map(RefCell::borrow_mut) else {
            return self.look_up(operands.text, line);
        };
        if cache.as_ref().is_none_or(|cached| cached.generation != self.generation) {
            *cache = self
                .look_up(operands.text, line)?
                .map(|node| CachedNode { generation: self.generation, node });
        }
        Ok(cache.as_ref().map(|cached| Arc::clone(&cached.node)))
    }

    /// The node, if [`Self::node`] has left it in this cache.
    #[inline]
    pub(crate) fn remembered(&self, cache: &NodeCache) -> Option<Arc<Node>> {
        let cache = cache.borrow();
        let cached = cache.as_ref().filter(|cached| cached.generation == self.generation)?;
        Some(Arc::clone(&cached.node))
    }

    fn look_up(&mut self, text: &[u8], line: u64) -> Result<Option<Arc<Node>>, ReadError> {
        if let Some(node) = self.nodes.get(text) {
            return Ok(Some(Arc::clone(node)));
        }
        let mut node = Node::default();
        node.text = String::from_utf8_lossy(text).into_owned();
        if find_keyword(text).is_some() {
            return Ok(None);
        }
        // Most new nodes are another layer's, with a shape that is known.
        let known = UsualOperands::of(&node.text)
            .and_then(|usual| Some((usual.names, self.shapes.get(&*usual.shape_key)?)));
        let names = if let Some((names, shape)) = known.filter(|(_, shape)| shape.types.is_some()) {
            node.shape = Arc::clone(shape);
            split_names(names, shape)
        } else {
            let Some(operands) = Operands::split(&node.text) else { return Ok(None) };
            node.shape = self.shape(&operands, line)?;
            split_names(operands.names(), &node.shape)
        };
        node.input_names = names.inputs;
        node.output_names = names.outputs;
        node.id = self.nodes_made;
        self.nodes_made += 1;
        self.node_bytes += text.len();
        if self.node_bytes > NODE_CACHE_BYTES || self.shapes.len() > SHAPES_CACHED {
            self.nodes.clear();
            self.shapes.clear();
            self.node_bytes = text.len();
            self.generation += 1;
        }
        Ok(Some(Arc::clone(self.nodes.entry(text.into()).or_insert(Arc::new(node)))))
    }

    fn shape(&mut self, operands: &Operands, line: u64) -> Result<Arc<Shape>, ReadError> {
        let key = operands.shape_key();
        if let Some(known) = self.shapes.get(&*key) {
            return Ok(Arc::clone(known));
        }
        let next = self.shape_ids.len();
        let hashes = self.hashers.each_ref().map(|hasher| hasher.hash_one(&key));
        let id = *self.shape_ids.entry(hashes).or_insert(next);
        if id >= limits::SHAPES {
            return Err(ReadError::TooManyShapes { line });
        }
        Ok(Arc::clone(self.shapes.entry(key.into()).or_insert(Arc::new(operands.shape(id)))))
    }
}
