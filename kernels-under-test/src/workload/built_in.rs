//! The workloads that have names. Their tensors are named as llama.cpp names them, so a log of one has
//! layers and passes. Ops that no kernel here runs, such as norms and attention, are left out.

use super::{Stage, Workload};
use crate::{NamedLayout, OpSpec, Pair, Settings, WrittenOp};

const LAYERS: u64 = 2;
const PROMPT_TOKENS: u64 = 64;
const GENERATED_TOKENS: usize = 4;
/// Ten seconds of speech, after the front end has halved its 1000 frames three times.
const FRAMES: u64 = 125;

/// The widths of the speech encoder's rows, and of its feed-forward layers.
const ENCODER_WIDTH: u64 = 512;
const ENCODER_FFN_WIDTH: u64 = 2048;
/// The same for the language model, and the width of its keys and of its values.
const LLM_WIDTH: u64 = 2048;
const LLM_FFN_WIDTH: u64 = 8192;
const LLM_KV_WIDTH: u64 = 512;

type Graph = Vec<WrittenOp>;

impl Workload {
    /// Each name, and what it runs.
    pub const BUILT_IN: &[(&str, &str)] = &[
        ("speech-encoder", "LFM2.5-Audio's front end and two conformer blocks, on 10 s of speech"),
        ("llm-layer", "two layers of a 1.2B language model: a prompt, then four tokens"),
        ("speech-llm", "the encoder on one session, then the language model on another"),
        ("resnet-block", "a ResNet-50 bottleneck at 56x56"),
        ("vae-block", "the first layers of Stable Diffusion's VAE decoder, 512 channels at 64x64"),
    ];

    /// The workload of a name in [`Self::BUILT_IN`]. `None` for any other name.
    pub fn built_in(name: &str) -> Option<Self> {
        let stages = match name {
            "speech-encoder" => vec![stage("HTP0", &speech_encoder())],
            "llm-layer" => generation("HTP0", PROMPT_TOKENS),
            "speech-llm" => [vec![stage("HTP0", &speech_encoder())], generation("HTP1", FRAMES)].concat(),
            "resnet-block" => vec![stage("HTP0", &resnet_block())],
            "vae-block" => vec![stage("HTP0", &vae_block())],
            _ => return None,
        };
        Some(Self::of_stages(name, stages))
    }
}

fn stage(session: &str, graph: &Graph) -> Stage {
    let spec = |op: &WrittenOp| -> OpSpec { op.spec().expect("a test builds every built-in workload") };
    Stage {
        session: session.to_owned(),
        ops: graph.iter().map(|op| (spec(op), Settings::default())).collect(),
    }
}

fn op(text: &str, types: &str, names: &str) -> WrittenOp {
    WrittenOp { types: Some(types.to_owned()), names: Some(names.to_owned()), ..WrittenOp::new(text) }
}

/// A 3x3 kernel is padded by 1, and any other not at all.
fn conv(text: &str, ty: &str, stride: u64, names: &str) -> WrittenOp {
    let mut conv = op(text, &format!("{ty} x f32"), names);
    let is_3x3 = conv.spec().is_ok_and(|spec| spec.inputs[0].dims()[..2] == [3, 3]);
    let pad = u64::from(is_3x3);
    conv.conv.stride = Some(Pair(stride, stride));
    conv.conv.pad = Some(Pair(pad, pad));
    conv
}

fn cont(dims: &str, layout: NamedLayout, source: &str) -> WrittenOp {
    let view = if layout == NamedLayout::Transposed { "transposed" } else { "permuted" };
    let names = format!("{source} ({view}) -> {source} ({view}) (cont)");
    WrittenOp { layout: Some(layout), ..op(&format!("CONT {dims}"), "f32", &names) }
}

/// One transformer block over some rows.
struct TransformerBlock {
    prefix: &'static str,
    layer: u64,
    rows: u64,
}

impl TransformerBlock {
    fn linear(&self, role: &str, ty: &str, [k, n]: [u64; 2], input: &str, output: &str) -> WrittenOp {
        let Self { prefix, layer, rows } = self;
        let names = format!("{prefix}blk.{layer}.{role}.weight x {input}-{layer} -> {output}-{layer}");
        op(&format!("MUL_MAT {k}:{n} x {k}:{rows}"), &format!("{ty} x f32"), &names)
    }

    fn cont(&self, dims: &str, layout: NamedLayout, source: &str) -> WrittenOp {
        cont(dims, layout, &format!("{source}-{}", self.layer))
    }
}

fn speech_encoder() -> Graph {
    let mut graph = vec![
        conv("CONV_2D_DW 3:3:1:256 x 64:500:256:1", "f32", 2, "a.conv1d.2.weight x node_5 -> node_6"),
        conv("CONV_2D 1:1:256:256 x 32:250:256:1", "f32", 1, "a.conv1d.3.weight x node_7 -> node_8"),
        conv("CONV_2D_DW 3:3:1:256 x 32:250:256:1", "f32", 2, "a.conv1d.5.weight x node_10 -> node_11"),
        conv("CONV_2D 1:1:256:256 x 16:125:256:1", "f32", 1, "a.conv1d.6.weight x node_12 -> node_13"),
        cont("16:256:125:1", NamedLayout::Permuted, "node_15"),
        op("MUL_MAT 4096:512 x 4096:125", "f16 x f32", "a.pre_encode.out.weight x node_18 -> node_19"),
    ];
    graph.extend((0..LAYERS).flat_map(conformer_block));
    graph.push(op("MUL_MAT 512:2048 x 512:125", "q8_0 x f32", "mm.a.mlp.1.weight x node_210 -> projected"));
    graph
}

fn conformer_block(layer: u64) -> Graph {
    let block = TransformerBlock { prefix: "a.", layer, rows: FRAMES };
    let square =
        |role, input, output| block.linear(role, "q8_0", [ENCODER_WIDTH, ENCODER_WIDTH], input, output);
    let feed_forward = |suffix: &str| {
        let up = [ENCODER_WIDTH, ENCODER_FFN_WIDTH];
        let down = [ENCODER_FFN_WIDTH, ENCODER_WIDTH];
        [
            block.linear(&format!("ffn_up{suffix}"), "q8_0", up, "ffn_norm", "ffn_up"),
            block.linear(&format!("ffn_down{suffix}"), "q8_0", down, "ffn_silu", "ffn_out"),
        ]
    };
    let attention_and_convolution = [
        square("attn_q", "attn_norm", "Qcur"),
        square("attn_k", "attn_norm", "Kcur"),
        square("attn_v", "attn_norm", "Vcur"),
        block.cont("64:125:8:1", NamedLayout::Permuted, "Kcur"),
        block.cont("125:512", NamedLayout::Transposed, "Vcur"),
        square("attn_out", "kqv_out", "attn_out"),
        block.linear("conv_pw1", "q8_0", [ENCODER_WIDTH, 2 * ENCODER_WIDTH], "conv_norm", "conv_pw1"),
        block.cont("125:512", NamedLayout::Transposed, "conv_glu"),
        square("conv_pw2", "conv_silu", "conv_out"),
    ];
    [&feed_forward("")[..], &attention_and_convolution, &feed_forward("_1")].concat()
}

/// A pass over the prompt, and one for each token.
fn generation(session: &str, prompt_tokens: u64) -> Vec<Stage> {
    let passes = [prompt_tokens].into_iter().chain([1; GENERATED_TOKENS]);
    passes
        .map(|rows| stage(session, &(0..LAYERS).flat_map(|layer| llm_block(layer, rows)).collect()))
        .collect()
}

fn llm_block(layer: u64, rows: u64) -> Graph {
    let block = TransformerBlock { prefix: "", layer, rows };
    let cache = format!("cache_k_l{layer} (view)");
    let store_keys = format!("Kcur-{layer} x {cache} -> {cache} (copy of Kcur-{layer})");
    vec![
        block.linear("attn_q", "q4_0", [LLM_WIDTH, LLM_WIDTH], "attn_norm", "Qcur"),
        block.linear("attn_k", "q4_0", [LLM_WIDTH, LLM_KV_WIDTH], "attn_norm", "Kcur"),
        block.linear("attn_v", "q8_0", [LLM_WIDTH, LLM_KV_WIDTH], "attn_norm", "Vcur"),
        op(&format!("CPY {LLM_KV_WIDTH}:{rows} x {LLM_KV_WIDTH}:{rows}"), "f32 x f16", &store_keys),
        block.linear("attn_output", "q4_0", [LLM_WIDTH, LLM_WIDTH], "kqv_out", "attn_out"),
        block.linear("ffn_gate", "q4_0", [LLM_WIDTH, LLM_FFN_WIDTH], "ffn_norm", "ffn_gate"),
        block.linear("ffn_up", "q4_0", [LLM_WIDTH, LLM_FFN_WIDTH], "ffn_norm", "ffn_up"),
        block.linear("ffn_down", "q4_0", [LLM_FFN_WIDTH, LLM_WIDTH], "ffn_swiglu", "ffn_out"),
    ]
}

fn resnet_block() -> Graph {
    vec![
        conv("CONV_2D 1:1:256:64 x 56:56:256:1", "f16", 1, "layer1.1.conv1.weight x node_20 -> node_21"),
        conv("CONV_2D 3:3:64:64 x 56:56:64:1", "f16", 1, "layer1.1.conv2.weight x node_23 -> node_24"),
        conv("CONV_2D 1:1:64:256 x 56:56:64:1", "f16", 1, "layer1.1.conv3.weight x node_26 -> node_27"),
    ]
}

fn vae_block() -> Graph {
    let wide = "CONV_2D 3:3:512:512 x 64:64:512:1";
    vec![
        conv("CONV_2D 3:3:4:512 x 64:64:4:1", "f16", 1, "decoder.conv_in.weight x latent -> node_1"),
        conv(wide, "f16", 1, "decoder.mid.block_1.conv1.weight x node_6 -> node_7"),
        conv(wide, "f16", 1, "decoder.mid.block_1.conv2.weight x node_12 -> node_13"),
    ]
}
