//! Runs a few vector instructions over arrays of lanes.

use bytemuck::Pod;
use hexprof_emulator::{Machine, Options, Stop};
use hexprof_model::chip::Chip;

const VECTOR_BYTES: usize = 128;
/// The vectors in each array.
const VECTORS: usize = 128;
const END_OF_PACKET: u32 = 0xc000;
/// `jumpr r31`.
const RETURN: u32 = 0x529f_c000;

/// The registers that hold the inputs, and those that are given back. Each is the low half of a pair.
pub(crate) const U: u32 = 0;
pub(crate) const V: u32 = 2;
pub(crate) const D: u32 = 4;
/// The scalar register that holds [`SCALAR`].
pub(crate) const R: u32 = 4;
/// The halves 2 and -1.5, or the single just above 2.
pub(crate) const SCALAR: u32 = 0x4000_be00;

/// The word of an instruction whose operands lie in the usual places. `v` may also be `Rt`.
pub(crate) fn word(syntax: &str, d: u32, u: u32, v: u32) -> u32 {
    let form = hexprof_isa::forms().iter().find(|form| form.syntax == syntax).expect(syntax);
    form.bits | (v << 16 | u << 8 | d) & !form.mask | END_OF_PACKET
}

/// The instruction from [`U`] and [`V`] to [`D`].
pub(crate) fn usual(syntax: &str) -> u32 {
    word(syntax, D, U, V)
}

/// An array of random lanes, as long as [`run`] needs.
pub(crate) fn array<T>(lane: impl FnMut() -> T) -> Vec<T> {
    std::iter::repeat_with(lane).take(VECTORS * VECTOR_BYTES / size_of::<T>()).collect()
}

/// What the low and the high vector of [`D`] held after each turn.
pub(crate) struct Results<T> {
    pub low: Vec<T>,
    pub high: Vec<T>,
}

impl<T: Copy> Results<T> {
    /// The results of a widening form, in the order of its narrow lanes.
    pub(crate) fn interleaved(&self) -> Vec<T> {
        self.low.iter().zip(&self.high).flat_map(|(&even, &odd)| [even, odd]).collect()
    }
}

/// Runs `words` with each vector of `u` in [`U`], and of `v` in [`V`] and in the high half of [`U`].
pub(crate) fn run<A: Pod, T: Pod>(chip: &str, words: &[u32], u: &[A], v: &[A]) -> Results<T> {
    try_run(chip, words, u, v).unwrap()
}

pub(crate) fn try_run<A: Pod, T: Pod>(
    chip: &str,
    words: &[u32],
    u: &[A],
    v: &[A],
) -> Result<Results<T>, Stop> {
    let load = |d, base| word("Vd = vmem(Rx++#s3)", d, 1, base);
    let store = |s, base| word("vmem(Rx++#s3) = Vs", s, 1, base);
    let turn =
        [&[load(U, 0), load(V, 1), word("Vd = Vu", U + 1, V, 0)], words, &[store(D, 2), store(D + 1, 3)]];
    let mut machine = Machine::new(&Chip::preset(chip).unwrap(), Options::default()).unwrap();
    let code = machine.load_words(&[turn.concat().repeat(VECTORS), vec![RETURN]].concat()).unwrap();
    let memory = machine.memory();
    let [at_u, at_v, at_low, at_high] =
        [0, 1, 2, 3].map(|k| memory.vtcm().start + (k * VECTORS * VECTOR_BYTES) as u32);
    memory.write(at_u, bytemuck::cast_slice(u)).unwrap();
    memory.write(at_v, bytemuck::cast_slice(v)).unwrap();
    machine.call(code, &[at_u, at_v, at_low, at_high, SCALAR], &mut ())?;
    let mut read = |address| {
        let mut lanes = array(T::zeroed);
        machine.memory().read(address, bytemuck::cast_slice_mut(&mut lanes)).unwrap();
        lanes
    };
    Ok(Results { low: read(at_low), high: read(at_high) })
}

/// The bits of a float or qfloat, whose fields are often extreme, and whose exponents are often near each other.
pub(crate) fn random_float(
    random: &mut fastrand::Rng,
    exponent_bits: u32,
    fraction_bits: u32,
    is_qfloat: bool,
) -> u32 {
    let top = (1 << exponent_bits) - 1;
    let exponent = match random.u8(..8) {
        0 => [0, 1, top - 1, top][random.usize(..4)],
        1 | 2 => random.u32(..=top),
        _ => top / 2 - 2 + random.u32(..5),
    };
    let all = (2 << fraction_bits) - 1;
    let signed_fraction = match random.u8(..8) {
        0 => [0, 1, all / 2, all / 2 + 1, all][random.usize(..5)],
        1 => random.u32(..) << random.u32(..=fraction_bits) & all,
        2 => (random.i32(..) >> random.u32(31 - fraction_bits..32)).cast_unsigned() & all,
        _ => random.u32(..=all),
    };
    if is_qfloat {
        return signed_fraction << exponent_bits | exponent;
    }
    (signed_fraction >> fraction_bits << exponent_bits | exponent) << fraction_bits
        | signed_fraction & all >> 1
}

pub(crate) fn singles(seed: u64) -> Vec<f32> {
    let mut random = fastrand::Rng::with_seed(seed);
    array(|| f32::from_bits(random_float(&mut random, 8, 23, false)))
}

pub(crate) fn halves(seed: u64) -> Vec<half::f16> {
    let mut random = fastrand::Rng::with_seed(seed);
    array(|| half::f16::from_bits(random_float(&mut random, 5, 10, false) as u16))
}

/// Asserts that each lane is the expected one, to the sign of zero. Any NaN equals any other. `None` skips a lane.
#[track_caller]
pub(crate) fn assert_lanes<T: Copy + Into<f64>>(
    what: &str,
    got: &[T],
    expected: impl Fn(usize) -> Option<T>,
) {
    let mut compared = 0;
    for (i, &got) in got.iter().enumerate() {
        let Some(expected) = expected(i).map(Into::<f64>::into) else { continue };
        let got: f64 = got.into();
        let is_same = got.to_bits() == expected.to_bits() || got.is_nan() && expected.is_nan();
        assert!(is_same, "{what}: lane {i} is {got:e}, not {expected:e}");
        compared += 1;
    }
    assert!(compared > got.len() / 3, "{what}: only {compared} lanes were compared");
}
