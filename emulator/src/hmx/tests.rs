//! Each test holds HMX to a plain matrix product or convolution, written here from its definition.

use half::f16;
use hexprof_model::chip::Chip;

use super::grid::TileOrder;
use super::operation::Operation;
use super::tiles::cell;
use crate::processor::Core;
use crate::{Fault, Options};

const ACTIVATIONS: u32 = 0xff00_0000;
const WEIGHTS: u32 = 0xff01_0000;
const BIAS: u32 = 0xff02_0000;
const RESULT: u32 = 0xff03_0000;
/// In channel-major `Rt`: all channels, and the upper three position bits as y. The tile is then 8 by 8.
const EIGHT_BY_EIGHT: u32 = 0x700 | 31;

struct Rig(Core);

impl Rig {
    fn new() -> Self {
        Self(Core::new(&Chip::preset("v75").unwrap(), &Options::default()).unwrap())
    }

    fn attempt(&mut self, syntax: &str, rs: u32, rt: u32) -> Result<(), Fault> {
        assert!(hexprof_isa::forms().iter().any(|form| form.syntax == syntax), "no form is `{syntax}`");
        self.0.run_hmx(Operation::of(syntax).unwrap(), rs, rt)
    }

    fn run(&mut self, syntax: &str, rs: u32, rt: u32) {
        self.attempt(syntax, rs, rt).unwrap();
    }

    fn put<T: bytemuck::Pod>(&mut self, address: u32, values: &[T]) {
        self.0.memory.write(address, bytemuck::cast_slice(values)).unwrap();
    }

    fn result<T: bytemuck::Pod>(&self) -> Vec<T> {
        let mut values = vec![T::zeroed(); 2048 / size_of::<T>()];
        self.0.memory.read(RESULT, bytemuck::cast_slice_mut(&mut values)).unwrap();
        values
    }

    /// Makes a byte result the sum plus `offset`: the exponent is 24 and the scale 1.
    fn keep_sums(&mut self, offset: i32) {
        self.put(BIAS, &[24_u32 << 10; 32]);
        self.put(BIAS + 128, &[offset; 32]);
        self.run("bias = mxmem2(Rs)", BIAS, 0);
    }

    /// Rows of 32 signed bytes, four rows to a vector.
    fn put_byte_weights(&mut self, rows: &[[i8; 32]]) {
        let bytes: Vec<i8> =
            (0..rows.len() * 32).map(|at| rows[at / 128 * 4 + at % 4][at / 4 % 32]).collect();
        self.put(WEIGHTS, &bytes);
    }
}

fn small_weights(random: &mut fastrand::Rng, rows: usize) -> Vec<[i8; 32]> {
    (0..rows).map(|_| std::array::from_fn(|_| random.i8(-1..=1))).collect()
}

#[test]
fn halves_are_multiplied_scaled_and_biased_by_every_way_to_store() {
    let mut random = fastrand::Rng::with_seed(2);
    let mut tiles = || -> Vec<f16> { (0..2048).map(|_| f16::from(random.i8(-4..=4))).collect() };
    let left = tiles();
    let right = tiles();
    for (is_negated, in_two_steps) in [(false, false), (true, false), (false, true)] {
        let mut rig = Rig::new();
        rig.put(ACTIVATIONS, &left);
        rig.put(WEIGHTS, &right);
        let columns: Vec<_> = (0..32_u8).map(|column| [f16::from_f32(0.5), f16::from(column)]).collect();
        rig.put(BIAS, &columns);
        rig.run("bias = mxmem2(Rs)", BIAS, 0);
        rig.run("activation.hf = mxmem(Rs,Rt):deep", ACTIVATIONS, 4095);
        rig.run("weight.hf = mxmem(Rs,Rt)", WEIGHTS | u32::from(is_negated) << 5, 4095);
        if in_two_steps {
            rig.run("cvt.hf = acc(Rs)", 2, 0);
            rig.run("mxmem(Rs,Rt) = cvt", RESULT, 0);
        } else {
            rig.run("mxmem(Rs,Rt):after.hf = acc", RESULT, 0);
        }
        let result = rig.result::<f16>();
        for (row, column) in (0..1024).map(|index| (index / 32, index % 32)) {
            let product =
                |k: usize| left[k / 32 * 1024 + cell(row, k % 32)].to_f32() * right[cell(k, column)].to_f32();
            let sum: f32 = (0..64).map(product).sum();
            let expected = sum * if is_negated { -0.5 } else { 0.5 } + column as f32;
            assert_eq!(result[cell(row, column)], f16::from_f32(expected));
        }
        assert_eq!(rig.0.pmu.tile_multiplies, 2);
    }
}

#[test]
fn a_half_that_overflows_saturates() {
    let mut rig = Rig::new();
    rig.put(ACTIVATIONS, &[f16::MAX; 1024]);
    rig.put(BIAS, &[[f16::ONE, f16::ZERO]; 32]);
    rig.run("bias = mxmem2(Rs)", BIAS, 0);
    rig.run("activation.hf = mxmem(Rs,Rt)", ACTIVATIONS, 2047);
    rig.run("weight.hf = mxmem(Rs,Rt)", ACTIVATIONS, 2047);
    rig.run("mxmem(Rs,Rt):after.hf = acc", RESULT, 0);
    assert_eq!(rig.result::<f16>(), [f16::MAX; 1024]);
}

#[test]
fn bytes_are_multiplied_in_both_layouts_and_saturate() {
    let mut random = fastrand::Rng::with_seed(3);
    let inputs: Vec<u8> = (0..2048).map(|_| random.u8(..40)).collect();
    let weights = small_weights(&mut random, 32);
    for (layout, suffix, rt) in [(TileOrder::ChannelMajor, ":cm", 31), (TileOrder::SpatialMajor, "", 31 << 2)]
    {
        let mut rig = Rig::new();
        rig.put(ACTIVATIONS, &inputs);
        rig.put_byte_weights(&weights);
        rig.keep_sums(128);
        rig.run(&format!("activation.ub = mxmem(Rs,Rt){suffix}"), ACTIVATIONS, rt);
        rig.run("weight.b = mxmem(Rs,Rt)", WEIGHTS, 1023);
        rig.run(&format!("mxmem(Rs,Rt):after{suffix}:sat.ub = acc"), RESULT, 0);
        let result = rig.result::<u8>();
        for (position, column) in (0..2048).map(|index| (index / 32, index % 32)) {
            let product =
                |k: usize| i32::from(inputs[layout.offset(position, k)]) * i32::from(weights[k][column]);
            let expected = ((0..32).map(product).sum::<i32>() + 128).clamp(0, 255);
            assert_eq!(i32::from(result[layout.offset(position, column)]), expected);
        }
        assert!(result.contains(&0) && result.contains(&255));
    }
}

#[test]
fn taps_make_a_convolution_that_reads_into_the_tile_below() {
    let mut random = fastrand::Rng::with_seed(4);
    let image: Vec<u8> = (0..4096).map(|_| random.u8(..4)).collect();
    // Two taps down by three across.
    let weights = small_weights(&mut random, 6 * 32);
    let mut rig = Rig::new();
    rig.put(ACTIVATIONS, &image);
    rig.put_byte_weights(&weights);
    rig.keep_sums(128);
    let last_tap = (8 + 2) * 32;
    rig.run("activation.ub = mxmem(Rs,Rt):cm", ACTIVATIONS + last_tap, 2048 + EIGHT_BY_EIGHT);
    rig.run("weight.b = mxmem(Rs,Rt):drop", WEIGHTS, 6 * 1024 - 1);
    rig.run("mxmem(Rs,Rt):after:cm:sat.ub = acc", RESULT, 0);
    for (index, &found) in rig.result::<u8>().iter().enumerate() {
        let mut sum = 128;
        for (row, factors) in weights.iter().enumerate() {
            let Some(x) = (index / 32 % 8).checked_sub(row / 32 % 3) else { continue };
            let y = index / 256 + row / 96;
            sum += i32::from(image[(y * 8 + x) * 32 + row % 32]) * i32::from(factors[index % 32]);
        }
        assert_eq!(i32::from(found), sum, "at {index}");
    }
}

#[test]
fn narrow_weights_have_their_values() {
    // The activations are 1 in channel 4 alone. Its weight is above the first row's in byte 0, or for bytes in
    // the second vector.
    let cases = [
        ("n", 0x90_u8, -7),
        ("c", 0x08, -2),
        ("sc", 0, 2),
        ("ubit", 2, 1),
        ("sbit", 2, -1),
        ("sm", 0x85, -6),
    ];
    for (kind, byte, weight) in cases {
        let mut rig = Rig::new();
        rig.put(ACTIVATIONS + 4, &[1_u8]);
        rig.put(WEIGHTS, &[byte; 256]);
        rig.keep_sums(100);
        rig.run("activation.ub = mxmem(Rs,Rt):cm", ACTIVATIONS, 31);
        rig.run(&format!("weight.{kind} = mxmem(Rs,Rt)"), WEIGHTS, 1023);
        rig.run("mxmem(Rs,Rt):after:cm:sat.ub = acc", RESULT, 0);
        assert_eq!(i32::from(rig.result::<u8>()[0]), 100 + weight, "{kind}");
    }
}

#[test]
fn halfwords_join_the_sums_of_low_and_high_bytes() {
    let mut rig = Rig::new();
    rig.put(ACTIVATIONS, &[0x1234_u16]);
    rig.put_byte_weights(&[[3; 32], [0; 32], [0; 32], [0; 32]]);
    // The joined sum is a 256th of the product, and the exponent 16 leaves it as it is.
    rig.put(BIAS, &[16_u32 << 10; 32]);
    rig.run("bias = mxmem2(Rs)", BIAS, 0);
    rig.run("activation.ub = mxmem(Rs,Rt)", ACTIVATIONS, 0);
    rig.run("weight.b = mxmem(Rs,Rt)", WEIGHTS, 0);
    rig.run("mxmem(Rs,Rt):after:sat.uh = acc:2x1", RESULT, 0);
    assert_eq!(rig.result::<u16>()[0], 0x1234 * 3 / 256);
}

#[test]
fn what_is_not_defined_is_refused() {
    let mut rig = Rig::new();
    rig.run("activation.hf = mxmem(Rs,Rt):deep", ACTIVATIONS, 33 * 2048 - 1);
    assert!(matches!(rig.attempt("weight.hf = mxmem(Rs,Rt)", WEIGHTS, 2047), Err(Fault::Unsupported(_))));
    assert!(matches!(rig.attempt("bias = mxmem2(Rs)", 0x1000, 0), Err(Fault::OutsideVtcm { .. })));
    assert!(matches!(rig.attempt("cvt.ub = acc(Rs)", 4, 0), Err(Fault::Unsupported(_))));
    assert_eq!(Operation::of("cvt.f8 = acc(Rs)"), None);
}
