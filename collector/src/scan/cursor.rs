#![expect(clippy::inline_always, reason = "a call costs as much as reading a number")]

/// The digits that are read at once.
const WORD_BYTES: usize = size_of::<u64>();

/// Reads the words and numbers of a line from left to right.
#[derive(Clone, Copy)]
pub(crate) struct Cursor<'a>(pub(crate) &'a [u8]);

impl<'a> Cursor<'a> {
    #[inline]
    pub(crate) fn eat<const N: usize>(&mut self, literal: &[u8; N]) -> Option<()> {
        let (head, rest) = self.0.split_first_chunk::<N>()?;
        (head == literal).then(|| self.0 = rest)
    }

    #[inline]
    pub(crate) fn take_while(&mut self, wanted: impl Fn(u8) -> bool) -> &'a [u8] {
        let length = self.0.iter().position(|&byte| !wanted(byte)).unwrap_or(self.0.len());
        let (taken, rest) = self.0.split_at(length);
        self.0 = rest;
        taken
    }

    /// `None` without a digit, or if the number is too large for `T`.
    #[inline(always)]
    pub(crate) fn number<T: TryFrom<u64>>(&mut self) -> Option<T> {
        let Some(bytes) = self.0.first_chunk() else { return self.short_number() };
        let Digits { value, length } = leading_digits(*bytes);
        if (1..WORD_BYTES).contains(&length) {
            self.0 = &self.0[length..];
            return T::try_from(value).ok();
        }
        self.finish_number(value, length)
    }

    /// Like [`Self::number`], but `None` also near the end of the text and for over 15 digits.
    #[inline(always)]
    pub(super) fn usual_number(&mut self) -> Option<u32> {
        const SCALES: [u64; WORD_BYTES] = [1, 10, 100, 1_000, 10_000, 100_000, 1_000_000, 10_000_000];
        let [first, second] = self.0.first_chunk::<{ 2 * WORD_BYTES }>()?.as_chunks().0 else { return None };
        let Digits { value: high, length } = leading_digits(*first);
        if (1..WORD_BYTES).contains(&length) {
            self.0 = &self.0[length..];
            return Some(high as u32);
        }
        let Digits { value: low, length: more } = leading_digits(*second);
        let scale = SCALES.get(more).filter(|_| length > 0)?;
        self.0 = &self.0[WORD_BYTES + more..];
        (high * scale + low).try_into().ok()
    }

    /// Like [`Self::number`], and faster for one or two digits.
    #[inline]
    pub(crate) fn short_number<T: TryFrom<u64>>(&mut self) -> Option<T> {
        self.finish_number(0, 0)
    }

    /// The first `length` digits make `value`.
    #[inline(always)]
    fn finish_number<T: TryFrom<u64>>(&mut self, mut value: u64, mut length: usize) -> Option<T> {
        while let Some(digit) = self.0.get(length).map(|byte| byte.wrapping_sub(b'0')).filter(|d| *d < 10) {
            value = value.checked_mul(10)?.checked_add(u64::from(digit))?;
            length += 1;
        }
        self.0 = &self.0[length..];
        T::try_from(value).ok().filter(|_| length > 0)
    }

    /// `1,2,3`, with or without spaces after the commas.
    pub(crate) fn list(&mut self, mut each: impl FnMut(u32)) -> Option<()> {
        loop {
            self.take_while(|byte| byte == b' ');
            each(self.number()?);
            if self.eat(b",").is_none() {
                return Some(());
            }
        }
    }

    pub(crate) fn at_word_end(self) -> bool {
        self.0.first().is_none_or(|byte| matches!(byte, b' ' | b'\t'))
    }
}

/// A number, and how many digits it has.
struct Digits {
    value: u64,
    length: usize,
}

/// The number that the bytes start with. All eight are worked on at once, so no branch depends on the length.
#[inline(always)]
fn leading_digits(bytes: [u8; WORD_BYTES]) -> Digits {
    /// Repeats a value in each byte.
    const EACH: u64 = 0x0101_0101_0101_0101;
    const TOP_BIT: u64 = 0x80;
    /// Added to a byte, this sets its top bit if it is 10 or more.
    const CARRY_FROM_TEN: u64 = TOP_BIT - 10;
    const EVEN_BYTES: u64 = 0x00ff_00ff_00ff_00ff;
    const EVEN_PAIRS: u64 = 0x0000_ffff_0000_ffff;
    let digits = u64::from_le_bytes(bytes) ^ (EACH * u64::from(b'0'));
    let over_nine = (digits.wrapping_add(EACH * CARRY_FROM_TEN) | digits) & (EACH * TOP_BIT);
    let length = over_nine.trailing_zeros() / u8::BITS;
    let digits = digits.unbounded_shl(u64::BITS - u8::BITS * length);
    // Each step joins neighbours: digits into numbers below 100, those into numbers below 10,000, and those into one.
    let pairs = (digits.wrapping_mul(10 << u8::BITS | 1) >> u8::BITS) & EVEN_BYTES;
    let fours = (pairs.wrapping_mul(100 << u16::BITS | 1) >> u16::BITS) & EVEN_PAIRS;
    Digits { value: fours.wrapping_mul(10_000 << u32::BITS | 1) >> u32::BITS, length: length as usize }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_number_of_any_length_reads_as_the_standard_library_reads_it() {
        let mut rng = fastrand::Rng::with_seed(1);
        for _ in 0..20_000 {
            let digits: String = (0..rng.usize(..23)).map(|_| rng.digit(10)).collect();
            let rest: Vec<u8> =
                (0..rng.usize(..10)).map(|_| rng.u8(..)).skip_while(u8::is_ascii_digit).collect();
            let text = [digits.as_bytes(), &rest].concat();
            let mut cursor = Cursor(&text);
            let number = cursor.number::<u64>();
            assert_eq!(number, digits.parse().ok(), "{text:?}");
            assert!(number.is_none() || cursor.0 == rest);
            let padded = [&text[..], &[b' '; 16]].concat();
            let mut cursor = Cursor(&padded);
            let number = cursor.usual_number();
            assert_eq!(number, digits.parse().ok().filter(|_| digits.len() < 16), "{text:?}");
            assert!(number.is_none() || cursor.0 == &padded[digits.len()..]);
        }
    }
}
