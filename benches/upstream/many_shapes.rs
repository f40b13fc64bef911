//! Made-up logs in which the context grows by a little in every pass, so that attention always has a new shape.

use std::io::{self, Write};

const MHZ: u64 = 2000;
const LAYERS: u64 = 4;

/// An op's line without its timings, and its microseconds.
struct Op {
    text: String,
    usec: u64,
}

fn product(layer: u64) -> Op {
    let text = format!(
        "MUL_MAT|blk.{layer}.ffn_down.weight x ffn_swiglu-{layer} -> ffn_out-{layer}|2048:2048 x 2048:1 -> 2048:1|\
         q4_0 x f32 -> f32|18:1152 x 4:8192 -> 4:8192|hvx-tiled"
    );
    Op { text, usec: 70 }
}

/// 100,000 tokens.
pub(crate) fn flash_attention(out: impl Write) -> io::Result<()> {
    let attention = |layer: u64, keys: u64| {
        let cache = format!("2:128:{}:{}", 128 * keys, 1024 * keys);
        let text = format!(
            "FLASH_ATTN_EXT|Qcur-{layer} x cache_k_l{layer} x cache_v_l{layer} x mask -> __fattn__-{layer}|\
             64:1:32:1 x 64:{keys}:8:1 x 64:{keys}:8:1 x {keys}:1 -> 64:32:1:1|f32 x f16 x f16 x f16 -> f32|\
             4:256:256:8192 x {cache} x {cache} x 2:{} -> 4:256:8192:8192|hvx vtcm 300000",
            2 * keys
        );
        Op { text, usec: 20 + keys / 8 }
    };
    let pass = |keys| (0..LAYERS).flat_map(|layer| [product(layer), attention(layer, keys)]).collect();
    write(out, (256..100_256).map(pass))
}

/// 1,000 tokens with up to 32,000 keys, which makes 2,000 shapes of attention.
pub(crate) fn attention_as_products(out: impl Write) -> io::Result<()> {
    let layer = |layer: u64, keys: u64| {
        let scores = format!("{keys}:1:32:1");
        let score_strides = format!("4:{0}:{0}:{1}", 4 * keys, 128 * keys);
        let by_keys = format!(
            "MUL_MAT|cache_k_l{layer} x Qcur-{layer} -> kq-{layer}|64:{keys}:8:1 x 64:1:32:1 -> {scores}|\
             f16 x f32 -> f32|2:1024:128:{} x 4:8192:256:8192 -> {score_strides}|hvx-tiled",
            1024 * keys
        );
        let by_values = format!(
            "MUL_MAT|cache_v_l{layer} x kq_soft_max-{layer} -> kqv-{layer}|{keys}:64:8:1 x {scores} -> 64:1:32:1|\
             f16 x f32 -> f32|2:{}:{}:{} x {score_strides} -> 4:256:256:8192|hvx-tiled",
            2 * keys,
            128 * keys,
            1024 * keys
        );
        let usec = 20 + keys / 12;
        [product(layer), Op { text: by_keys, usec }, Op { text: by_values, usec }]
    };
    write(out, (1..=1000).map(|token| (0..LAYERS).flat_map(|number| layer(number, 32 * token)).collect()))
}

/// A batch for each pass.
fn write(mut out: impl Write, passes: impl Iterator<Item = Vec<Op>>) -> io::Result<()> {
    const OVERHEAD_USEC: u64 = 10;
    let timings =
        |usec: u64, start: u64| format!("usec {usec} cycles {} start {start} mhz {MHZ}.0", usec * MHZ);
    let mut now = 1000;
    for ops in passes {
        let whole = timings(ops.iter().map(|op| op.usec).sum::<u64>() + OVERHEAD_USEC, now);
        writeln!(out, "ggml-hex: HTP0 profile-op OPBATCH|----|n-ops {}|----|----|----|{whole}", ops.len())?;
        for Op { text, usec } in ops {
            writeln!(out, "ggml-hex: HTP0 profile-op {text}|{}", timings(usec, now % (1 << 32)))?;
            now += usec * MHZ;
        }
        now += 2 * OVERHEAD_USEC * MHZ;
    }
    out.flush()
}
