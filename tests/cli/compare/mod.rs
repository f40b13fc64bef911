//! `diff`, `check`, `trend`, and the comparison in a bundle.

mod bundle;
mod check;
mod diff;
mod lost_work;
mod qnn;
mod trend;

use std::fmt::Write;

/// An op line without its timings, and its time in µs, with the fraction that only its cycles show.
type Op = (String, f64);

fn op(name: &str, names: &str, dims: &str, types: &str, kernel: &str, usec: f64) -> Op {
    (crate::logs::op(name, names, dims, types, kernel, 0).0, usec)
}

fn mul_mat(layer: u32, tokens: u32, kernel: &str, usec: f64) -> Op {
    let names = format!("blk.{layer}.ffn_down.weight x x-{layer} -> out-{layer}");
    op("MUL_MAT", &names, &format!("128:64 x 128:{tokens} -> 64:{tokens}"), "f32 x f32 -> f32", kernel, usec)
}

fn add(name: &str, usec: f64) -> Op {
    op("ADD", &format!("a x b -> {name}"), "64:1 x 64:1 -> 64:1", "f32 x f32 -> f32", "----", usec)
}

/// A token's pass of two layers, each a product and an ADD.
fn decode(product_usec: f64, add_usec: f64) -> Vec<Op> {
    let layer = |layer| {
        [mul_mat(layer, 1, "hvx-tiled vtcm 100", product_usec), add(&format!("l_out-{layer}"), add_usec)]
    };
    (0..2).flat_map(layer).collect()
}

fn prefill(tokens: u32, usec: f64) -> Vec<Op> {
    (0..2).map(|layer| mul_mat(layer, tokens, "hmx-tiled vtcm 100", usec)).collect()
}

/// A batch for each pass.
fn log_at(mhz: f64, passes: &[Vec<Op>]) -> String {
    let mut text = String::new();
    let mut now = 1000_u64;
    let timings = |usec: f64, start: u64| {
        format!("usec {} cycles {:.0} start {start} mhz {mhz:.1}", usec.floor(), usec * mhz)
    };
    for ops in passes {
        let head = timings(ops.iter().map(|op| op.1).sum::<f64>().ceil() + 1.0, now);
        writeln!(text, "ggml-hex: HTP0 profile-op OPBATCH|----|n-ops {}|----|----|----|{head}", ops.len())
            .unwrap();
        for (line, usec) in ops {
            writeln!(text, "ggml-hex: HTP0 profile-op {line}|{}", timings(*usec, now)).unwrap();
            now += (usec * mhz).ceil() as u64;
        }
        now += 10_000;
    }
    text
}

fn log(passes: &[Vec<Op>]) -> String {
    log_at(2000.0, passes)
}

fn repeated(pass: Vec<Op>, times: usize) -> String {
    log(&vec![pass; times])
}

/// As `record` would write it.
fn capture(settings: &[(&str, &str)], log: &str) -> String {
    let notes = settings.iter().map(|(key, value)| format!("# hexprof set {key} \"{value}\"\n"));
    let notes = notes.collect::<Vec<_>>().concat();
    format!("# hexprof format 1\n# hexprof set target \"adb\"\n{notes}{log}# hexprof set ended \"exit 0\"\n")
}
