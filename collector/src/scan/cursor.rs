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
    #[inline]
    pub(crate) fn number<T: TryFrom<u64>>(&mut self) -> Option<T> {
        const SAFE_DIGITS: usize = 19;
        let (mut value, mut length) = (0_u64, 0);
        while let Some(digit) = self.0.get(length).map(|byte| byte.wrapping_sub(b'0')).filter(|d| *d < 10) {
            value = value.wrapping_mul(10).wrapping_add(u64::from(digit));
            length += 1;
        }
        if length == 0 || length > SAFE_DIGITS {
            value = str::from_utf8(&self.0[..length]).ok()?.parse().ok()?;
        }
        self.0 = &self.0[length..];
        T::try_from(value).ok()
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
        self.0.first().is_none_or(|byte| *byte == b' ')
    }
}
