//! What the event CSV's name for a node says.

use hexprof_model::nodes::Node;

/// `/a/Conv_1:OpId_24 (cycles)` is the node `/a/Conv_1` with the id 24.
pub(super) fn node(identifier: &str) -> Node {
    let whole = identifier.strip_suffix("(cycles)").unwrap_or(identifier).trim_end();
    let split = whole
        .rsplit_once("OpId_")
        .and_then(|(name, id)| Some((name.strip_suffix([':', ' '])?, id.parse().ok()?)));
    let name = split.map_or(whole, |(name, _)| name);
    let mut node = Node::default();
    name.clone_into(&mut node.name);
    node.id = split.map(|(_, id)| id);
    likely_op(name).clone_into(&mut node.op);
    node
}

/// Exporters name a node after its op, and then they and QNN append counters.
pub(super) fn likely_op(name: &str) -> &str {
    let mut stem = name.rsplit('/').find(|part| !part.is_empty()).unwrap_or(name);
    while let Some((before, last)) = stem.rsplit_once(['_', '.'])
        && !before.is_empty()
        && (last == "token" || last.bytes().all(|byte| byte.is_ascii_digit()))
    {
        stem = before;
    }
    if stem == "OpId" {
        // The node has only its id, which tells no op.
        return "unnamed";
    }
    let onnx_op = stem.rsplit(['_', '.']).find(|word| word.starts_with(|c: char| c.is_ascii_uppercase()));
    let torch_op = || stem.rsplit_once("node_").map(|(_, op)| op).filter(|op| !op.is_empty());
    let module = || stem.rsplit('.').find(|word| !word.is_empty());
    onnx_op.or_else(torch_op).or_else(module).unwrap_or(stem)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_identifier_gives_a_name_and_an_id() {
        let nodes = ["Input OpId_2 (cycles)", "a:OpId_1:OpId_7 (cycles)", "plain (cycles)"].map(node);
        assert_eq!(nodes.each_ref().map(|node| &node.name), ["Input", "a:OpId_1", "plain"]);
        assert_eq!(nodes.map(|node| node.id), [Some(2), Some(7), None]);
    }

    #[test]
    fn a_name_gives_its_op() {
        let names =
            ["/enc/l.0/Conv_token_9_2", "x_QuantizeLinear_3", "_MatMul_3", "b_node_linear_65", "rms_norm_7"];
        assert_eq!(names.map(likely_op), ["Conv", "QuantizeLinear", "MatMul", "linear", "rms_norm"]);
        assert_eq!(["net.Gather.0", "net.layers.3.up_proj"].map(likely_op), ["Gather", "up_proj"]);
    }
}
