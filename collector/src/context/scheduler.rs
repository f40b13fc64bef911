//! The splits and nodes that `GGML_SCHED_DEBUG` prints. Each line is written in pieces, so with prefixes
//! on, timestamps stand in the middle of it.

use std::sync::LazyLock;

use hexprof_model::figures::{BYTES_PER_KIB, BYTES_PER_MIB};
use hexprof_model::{GraphNode, GraphSplit, RunInfo};
use regex::Regex;

use super::words::{after, number_after};

const MAX_SPLITS: usize = 4096;
const MAX_NODES_KEPT: usize = 4096;

/// `1: HTP0 # 2 inputs: …`
pub(super) fn read_split(text: &str, run: &mut RunInfo) {
    if text.starts_with("0:") {
        run.splits.clear();
    }
    if let Some((backend, _)) = after(text, ": ").split_once(" # ").filter(|_| run.splits.len() < MAX_SPLITS)
    {
        let mut split = GraphSplit::default();
        backend.clone_into(&mut split.backend);
        split.inputs = number_after(text, " # ").unwrap_or(0);
        run.splits.push(split);
    }
}

/// ` 12 (   MUL_MAT):   NAME (   8K) [ HTP0 ] use=1,c=1:  INPUT (   2M) [ HTP0 ] …`
pub(super) fn read_node(text: &str, run: &mut RunInfo) {
    static TENSOR: LazyLock<Regex> = LazyLock::new(|| {
        let pattern = r"(?: use=[0-9,c=]+)?:?(?:[0-9]+\.[0-9]{2}\.[0-9]{3}\.[0-9]{3} D )?(?<name>.*?) \( *(?<size>[0-9]+)(?<unit>[KM])\) \[[^\]]*\]";
        Regex::new(pattern).expect("a valid pattern")
    });
    let Some((split, (op, tensors))) = run.splits.last_mut().zip(after(text, "(").split_once("):")) else {
        return;
    };
    split.node_count += 1;
    if !split.backend.starts_with("HTP") && split.nodes.len() < MAX_NODES_KEPT {
        let mut found = TENSOR.captures_iter(tensors);
        let mut node = GraphNode::default();
        op.trim().clone_into(&mut node.op);
        node.name = found.next().map(|result| result["name"].trim().to_owned()).unwrap_or_default();
        for input in found {
            let unit = if &input["unit"] == "M" { BYTES_PER_MIB } else { BYTES_PER_KIB };
            node.inputs.push(input["name"].trim().to_owned());
            node.input_bytes.push(unit.saturating_mul(input["size"].parse().unwrap_or(0)));
        }
        split.nodes.push(node);
    }
}
