//! What the marks around an operation ask for, such as `:sat`, `+=` or a lane type, packed into a step.

/// The size and signedness of the elements of a vector in a register pair.
#[derive(Clone, Copy, Debug)]
pub(super) struct Lanes {
    pub bits: u32,
    pub signed: bool,
}

pub(super) const B: Lanes = Lanes { bits: 8, signed: true };
pub(super) const UB: Lanes = Lanes { bits: 8, signed: false };
pub(super) const H: Lanes = Lanes { bits: 16, signed: true };
pub(super) const UH: Lanes = Lanes { bits: 16, signed: false };
pub(super) const W: Lanes = Lanes { bits: 32, signed: true };
pub(super) const UW: Lanes = Lanes { bits: 32, signed: false };

/// The endings of a mnemonic that name its lanes, the longer ones first.
const LANE_NAMES: [(&str, Lanes); 6] = [("ub", UB), ("uh", UH), ("uw", UW), ("b", B), ("h", H), ("w", W)];

impl Lanes {
    /// How many a pair holds.
    pub(super) fn count(self) -> u32 {
        u64::BITS / self.bits
    }

    pub(super) fn unsigned(self) -> Self {
        Self { signed: false, ..self }
    }

    /// Lane `n` of `vector`, widened.
    pub(super) fn get(self, vector: impl Into<u64>, n: u32) -> i64 {
        let unused = u64::BITS - self.bits;
        let top = vector.into() >> (n * self.bits) << unused;
        if self.signed { top as i64 >> unused } else { (top >> unused) as i64 }
    }

    /// The vector whose first `count` lanes are `lane(n)`, cut to size.
    pub(super) fn first(self, count: u32, mut lane: impl FnMut(u32) -> i64) -> u64 {
        let mask = u64::MAX >> (u64::BITS - self.bits);
        (0..count).fold(0, |vector, n| vector | (lane(n) as u64 & mask) << (n * self.bits))
    }

    /// The vector whose lanes are `lane(n)`, cut to size.
    pub(super) fn build(self, lane: impl FnMut(u32) -> i64) -> u64 {
        self.first(self.count(), lane)
    }

    pub(super) fn map(self, a: u64, mut lane: impl FnMut(i64) -> i64) -> u64 {
        self.build(|n| lane(self.get(a, n)))
    }

    pub(super) fn zip(self, a: u64, b: u64, mut lane: impl FnMut(i64, i64) -> i64) -> u64 {
        self.build(|n| lane(self.get(a, n), self.get(b, n)))
    }
}

/// A mnemonic without its lane type, and the mode that has that type.
pub(super) struct Stem {
    pub name: String,
    pub mode: Mode,
}

/// A set of flags, and a lane type.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Mode(u16);

impl Mode {
    /// `if (!P)`. It is bit 0, as the predicate's deciding bit is.
    pub(super) const NEGATED: Self = Self(1);
    /// `+=` or `-=`.
    pub(super) const ACCUMULATED: Self = Self(1 << 1);
    /// `-=`.
    pub(super) const SUBTRACTED: Self = Self(1 << 2);
    /// `:<<1`.
    pub(super) const DOUBLED: Self = Self(1 << 3);
    /// `:rnd`.
    pub(super) const ROUNDED: Self = Self(1 << 4);
    /// `:crnd`, which rounds a tie to even.
    pub(super) const CONVERGENT: Self = Self(1 << 5);
    /// `:sat`.
    pub(super) const SATURATED: Self = Self(1 << 6);
    /// A star after the second operand.
    pub(super) const CONJUGATED: Self = Self(1 << 7);
    /// `:hi` or `:<<16`.
    pub(super) const HIGH: Self = Self(1 << 8);
    /// `:chop`.
    pub(super) const CHOPPED: Self = Self(1 << 9);
    const LANE_SHIFT: u32 = 13;

    /// Reads an assignment's operator and the marks after the operands. `None` if it has no flag for one.
    pub(super) fn read(operator: &str, marks: &str) -> Option<Self> {
        let mut words = std::iter::once(operator).chain(marks.split(':'));
        words.try_fold(Self::default(), |mode, word| {
            Some(mode.with(match word {
                // `:>>1` comes only with `:rnd`.
                "=" | "" | "raw" | "lo" | ">>1" | "deprecated" => Self::default(),
                "+=" => Self::ACCUMULATED,
                "-=" => Self::ACCUMULATED.with(Self::SUBTRACTED),
                "<<1" => Self::DOUBLED,
                "rnd" => Self::ROUNDED,
                "crnd" => Self::CONVERGENT,
                "sat" => Self::SATURATED,
                "hi" | "<<16" => Self::HIGH,
                "chop" => Self::CHOPPED,
                _ => return None,
            }))
        })
    }

    /// Takes the lane type off a mnemonic: `vaddub` gives `vadd_`, and `vcmpb.eq` gives `vcmp_.eq`.
    pub(super) fn take_lanes(self, name: &str) -> Option<Stem> {
        let (head, tail) = name.split_at(name.find('.').unwrap_or(name.len()));
        LANE_NAMES.iter().zip(0..).find_map(|((ending, _), code)| {
            let name = format!("{}_{tail}", head.strip_suffix(ending)?);
            Some(Stem { name, mode: self.with(Self(code << Self::LANE_SHIFT)) })
        })
    }

    pub(super) fn lanes(self) -> Lanes {
        LANE_NAMES[usize::from(self.0 >> Self::LANE_SHIFT)].1
    }

    pub(super) fn with(self, flag: Self) -> Self {
        Self(self.0 | flag.0)
    }

    #[inline(always)]
    pub(super) fn has(self, flag: Self) -> bool {
        self.0 & flag.0 != 0
    }
}
