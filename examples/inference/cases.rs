//! Seeded ops of a language model, as the lines of a log from which `repro` makes cases.

use fastrand::Rng;
use hexprof_model::{GgmlType, Tensor};

const PRODUCTS: usize = 72;
const OF_EACH_OTHER_KIND: usize = 8;

pub(crate) fn log() -> String {
    let mut random = Rng::with_seed(1);
    let mut lines: Vec<String> = (0..PRODUCTS).map(|_| product(&mut random)).collect();
    for kind in [attention, rope, row_by_row, row_by_row] {
        lines.extend((0..OF_EACH_OTHER_KIND).map(|_| kind(&mut random)));
    }
    lines.concat()
}

fn pick<T: Copy>(random: &mut Rng, values: &[T]) -> T {
    values[random.usize(..values.len())]
}

fn tensor(ty: &str, dims: [u64; 4]) -> Tensor {
    Tensor::contiguous(GgmlType::named(ty), dims)
}

fn line(op: &str, inputs: &[Tensor], output: &Tensor) -> String {
    let field = |text: fn(&Tensor) -> String| {
        format!("{} -> {}", inputs.iter().map(text).collect::<Vec<_>>().join(" x "), text(output))
    };
    let fields = [
        field(|_| "t".to_owned()),
        field(Tensor::dims_text),
        field(|tensor| tensor.ty.to_string()),
        field(|tensor| tensor.strides_text().unwrap_or_default()),
    ];
    format!("ggml-hex: HTP0 profile-op {op}|{}|----|usec 1 cycles 1000\n", fields.join("|"))
}

fn product(random: &mut Rng) -> String {
    let ty = pick(random, &["f16", "f32", "q8_0", "q8_0", "q4_0", "q4_0"]);
    let k = 32 * random.u64(2..64);
    let n = 32 * random.u64(2..48);
    let rows = pick(random, &[1, 1, 3, 8, 32, 100, 256, 512]);
    let [planes, batches] =
        if ty == "f16" { pick(random, &[[1, 1], [1, 1], [2, 2], [1, 2]]) } else { [1, 1] };
    let inputs = [tensor(ty, [k, n, planes, 1]), tensor("f32", [k, rows, batches, 1])];
    line("MUL_MAT", &inputs, &tensor("f32", [n, rows, batches, 1]))
}

fn attention(random: &mut Rng) -> String {
    let size = pick(random, &[64, 128]);
    let tokens = pick(random, &[1, 2, 16, 64]);
    let keys = pick(random, &[128, 256, 512]);
    let heads = pick(random, &[2, 8]);
    let cache = tensor("f16", [size, keys, 2, 1]);
    let mask = tensor("f16", [keys, tokens, 1, 1]);
    let inputs = [tensor("f32", [size, tokens, heads, 1]), cache.clone(), cache, mask];
    line("FLASH_ATTN_EXT", &inputs, &tensor("f32", [size, heads, tokens, 1]))
}

fn rope(random: &mut Rng) -> String {
    let tokens = pick(random, &[8, 32, 100]);
    let input = tensor("f32", [pick(random, &[64, 128]), pick(random, &[4, 8, 32]), tokens, 1]);
    line("ROPE", &[input.clone(), tensor("i32", [tokens, 1, 1, 1])], &input)
}

fn row_by_row(random: &mut Rng) -> String {
    let (op, inputs) = pick(random, &[("ADD", 2), ("MUL", 2), ("SWIGLU", 2), ("RMS_NORM", 1), ("SILU", 1)]);
    let rows = tensor("f32", [32 * random.u64(2..128), pick(random, &[8, 32, 100]), 1, 1]);
    line(op, &vec![rows.clone(); inputs], &rows)
}
