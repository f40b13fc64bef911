//! A vector register, and the integer types that its lanes may have.

/// The bytes in a vector.
pub(crate) const BYTES: usize = 128;
/// The 32-bit lanes in a vector.
pub(super) const WORDS: usize = BYTES / 4;

/// The hidden bits that any instruction but a qfloat one leaves. With them a lane reads as it would before v79.
const PLAIN_HIDDEN_BITS: u8 = 0b1010;

/// A vector register. A predicate register is one too, with `0xff` in each byte whose bit is set.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(C, align(32))]
pub(crate) struct Register {
    /// What a store writes.
    pub bytes: [u8; BYTES],
    /// From v79, four more bits of each word's qfloat results.
    pub(super) hidden: [u8; WORDS],
}

impl Default for Register {
    #[inline(always)]
    fn default() -> Self {
        Self::from([0; BYTES])
    }
}

impl From<[u8; BYTES]> for Register {
    #[inline(always)]
    fn from(bytes: [u8; BYTES]) -> Self {
        Self { bytes, hidden: [PLAIN_HIDDEN_BITS; WORDS] }
    }
}

impl Register {
    /// The register whose lane `i` is `lane(i)`.
    #[inline(always)]
    pub(super) fn of<T: Lane>(lane: impl Fn(usize) -> T) -> Self {
        let mut register = Self::default();
        for i in 0..T::COUNT {
            register.set(i, lane(i));
        }
        register
    }

    #[inline(always)]
    pub(super) fn get<T: Lane>(&self, i: usize) -> T {
        T::read(&self.bytes, i)
    }

    #[inline(always)]
    pub(super) fn set<T: Lane>(&mut self, i: usize, value: T) {
        value.write(&mut self.bytes, i);
    }

    /// Lane `i`, in a type that no sum or product of lanes overflows.
    #[inline(always)]
    pub(super) fn at<T: Lane>(&self, i: usize) -> i64 {
        self.get::<T>(i).into()
    }

    /// Part `k` of the wide lane `i`: the manual's `Vu.w[i].h[k]`.
    #[inline(always)]
    pub(super) fn part<Wide: Lane, T: Lane>(&self, i: usize, k: usize) -> i64 {
        T::wrap(self.at::<Wide>(i) >> (k * T::WIDTH)).into()
    }
}

/// The type of a lane.
pub(super) trait Lane: Copy + Ord + Into<i64> + 'static {
    /// Its suffix in the manual's syntax.
    const NAME: &str;
    /// Its bits.
    const WIDTH: usize = 8 * size_of::<Self>();
    /// How many a vector holds.
    const COUNT: usize = BYTES / size_of::<Self>();
    /// The low bits of `value`.
    fn wrap(value: i64) -> Self;
    /// The value nearest to `value`.
    fn saturate(value: i64) -> Self;
    fn read(bytes: &[u8; BYTES], i: usize) -> Self;
    fn write(self, bytes: &mut [u8; BYTES], i: usize);
}

macro_rules! lanes {
    ($($type:ty: $name:literal),*) => {$(
        impl Lane for $type {
            const NAME: &str = $name;
            #[inline(always)]
            fn wrap(value: i64) -> Self {
                value as Self
            }
            #[inline(always)]
            fn saturate(value: i64) -> Self {
                value.max(Self::MIN.into()).min(Self::MAX.into()) as Self
            }
            #[inline(always)]
            fn read(bytes: &[u8; BYTES], i: usize) -> Self {
                Self::from_le_bytes(bytes.as_chunks().0[i])
            }
            #[inline(always)]
            fn write(self, bytes: &mut [u8; BYTES], i: usize) {
                bytes.as_chunks_mut().0[i] = self.to_le_bytes();
            }
        }
    )*};
}
lanes!(i8: "b", u8: "ub", i16: "h", u16: "uh", i32: "w", u32: "uw");

/// A wide lane made of two narrow ones.
#[inline(always)]
pub(super) fn join<Wide: Lane, T: Lane>(low: T, high: T) -> Wide {
    Wide::wrap(high.into() << T::WIDTH | low.into() & ((1 << T::WIDTH) - 1))
}

/// The lane of a predicate that is wholly set or wholly clear.
#[inline(always)]
pub(super) fn mask<T: Lane>(is_set: bool) -> T {
    T::wrap(-i64::from(is_set))
}

/// Takes the bits of `yes` where `mask` is set, and the others from `no`.
#[inline(always)]
pub(super) fn blend(mask: i64, yes: i64, no: i64) -> i64 {
    yes & mask | no & !mask
}

/// A predicate as one bit for each byte.
#[inline(always)]
pub(super) fn bits_of(predicate: &Register) -> u128 {
    // The mask leaves each byte its own bit, and the product sums the bytes in the top one.
    let byte = |chunk: [u8; 8]| {
        (u64::from_le_bytes(chunk) & 0x8040_2010_0804_0201).wrapping_mul(u64::MAX / 255) >> 56
    };
    u128::from_le_bytes(std::array::from_fn(|i| byte(predicate.bytes.as_chunks().0[i]) as u8))
}

/// The vector that starts `start` bytes into `low` and runs on into `high`.
#[inline(always)]
pub(super) fn window(low: &[u8; BYTES], high: &[u8; BYTES], start: usize) -> Register {
    let both = [*low, *high];
    let mut result = Register::default();
    result.bytes.copy_from_slice(&both.as_flattened()[start..start + BYTES]);
    result
}
