//! What an op computes, and where in the graph it stands.

use std::sync::Arc;

use crate::{KernelParams, Layout, Tensor};

/// An op without its tensors' names. It is parsed once and shared by every layer and token.
#[derive(Clone, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct Shape {
    /// Counts from 0 within one log, so it can index a table.
    pub id: usize,
    /// The ggml name; a fused op joins its parts with `+`.
    pub op: String,
    /// `None` is an optional input that is absent.
    pub inputs: Vec<Option<Tensor>>,
    /// The results. Only some fused ops have more than one.
    pub outputs: Vec<Tensor>,
    /// The lists as the log prints them: `in0 x in1 -> out`.
    pub dims: String,
    /// The element types, in the form of `dims`. `None` in the dialects that print none.
    pub types: Option<String>,
    /// The strides, in the form of `dims`. `None` in the dialects that print none.
    pub strides: Option<String>,
    /// The kernel that the backend chose for it.
    pub kernel: KernelParams,
    /// That of the least orderly operand.
    pub layout: Option<Layout>,
}

impl Shape {
    /// `None` for an input that is absent, and past the last one.
    pub fn input(&self, index: usize) -> Option<&Tensor> {
        self.inputs.get(index)?.as_ref()
    }

    /// Its result; the last one, if it has several.
    pub fn output(&self) -> Option<&Tensor> {
        self.outputs.last()
    }

    /// The ggml ops that a fused op is made of; one for a plain op.
    pub fn parts(&self) -> impl Iterator<Item = &str> {
        self.op.split('+')
    }
}

/// One place in the graph: a shape with its tensors' names.
#[derive(Clone, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct Node {
    /// Never reused within one log. In a very large log, one node may come back under a new id.
    pub id: u64,
    /// Shared with the nodes that differ from it only in their names.
    pub shape: Arc<Shape>,
    /// Parallel to the shape's inputs. A name can be empty, and can hold any character.
    pub input_names: Vec<String>,
    /// Parallel to the shape's outputs.
    pub output_names: Vec<String>,
    /// The op's line from its name up to its timings.
    pub text: String,
}

impl Node {
    /// As the log prints them: `in0 x in1 -> out`.
    pub fn names(&self) -> String {
        let outputs = self.output_names.join(" x ");
        if self.input_names.is_empty() {
            outputs
        } else {
            format!("{} -> {outputs}", self.input_names.join(" x "))
        }
    }
}
