//! Timestamps in a line's prefix: llama.cpp's `M.SS.mmm.uuu`, or a time of day as logcat and apps print it.

use hexprof_model::HostTime;
use memchr::memrchr_iter;

use crate::scan::Cursor;

const MINUTE: u64 = 60_000_000;
/// What follows the minutes. A zero stands for any digit.
const AFTER_MINUTES: &[u8] = b".00.000.000 ";
const TIME_OF_DAY: &[u8] = b"00:00:00.000";

/// Generated text is glued to the front of lines, and the minutes have no fixed width. So where that text
/// ends in a digit, only a neighbouring time tells which digits are the minutes.
#[derive(Clone, Copy)]
pub(crate) struct Stamp<'a> {
    minutes: &'a [u8],
    rest_usec: u64,
}

impl<'a> Stamp<'a> {
    pub(crate) fn find(prefix: &'a [u8]) -> Option<Self> {
        Self::since_start(prefix).or_else(|| Self::of_day(prefix))
    }

    pub(crate) fn starts(line: &[u8]) -> bool {
        let mut cursor = Cursor(line);
        cursor.number::<u64>().is_some() && fits(cursor.0, AFTER_MINUTES)
    }

    /// The reading that lies closest to a reading of `neighbour`; without one, every digit counts.
    pub(crate) fn near(self, neighbour: Option<Stamp>) -> HostTime {
        let distance = |time: &u64| neighbour?.readings().map(|other| other.abs_diff(*time)).min();
        HostTime(self.readings().min_by_key(distance).unwrap_or(self.rest_usec))
    }

    pub(crate) fn exact(time: HostTime) -> Self {
        Self { minutes: b"0", rest_usec: time.0 }
    }

    /// The longest first.
    fn readings(self) -> impl Iterator<Item = u64> {
        let tails = (0..self.minutes.len()).map(move |skipped| &self.minutes[skipped..]);
        tails.filter_map(move |digits| {
            Some(u64::from(Cursor(digits).number::<u32>()?) * MINUTE + self.rest_usec)
        })
    }

    fn since_start(prefix: &'a [u8]) -> Option<Self> {
        let dot = memrchr_iter(b'.', prefix).find(|&dot| fits(&prefix[dot..], AFTER_MINUTES))?;
        let digits = prefix[..dot].iter().rev().take(7).take_while(|byte| byte.is_ascii_digit()).count();
        let field = |offset: usize| Cursor(&prefix[dot + offset..]).number::<u64>();
        let rest_usec = (field(1)? * 1000 + field(4)?) * 1000 + field(8)?;
        (digits > 0).then(|| Self { minutes: &prefix[dot - digits..dot], rest_usec })
    }

    fn of_day(prefix: &[u8]) -> Option<Self> {
        let colons = memrchr_iter(b':', prefix).filter_map(|colon| colon.checked_sub(2));
        let start = colons.into_iter().find(|&start| fits(&prefix[start..], TIME_OF_DAY))?;
        let field = |at: usize| Cursor(prefix.get(at..at + 2)?).number::<u64>();
        let has_date = start >= 4 && fits(&prefix[start - 4..], b"-00");
        let day = if has_date { field(start - 3)? } else { 0 };
        let seconds = ((day * 24 + field(start)?) * 60 + field(start + 3)?) * 60 + field(start + 6)?;
        let fraction = Cursor(&prefix[start + 9..]).take_while(|byte| byte.is_ascii_digit());
        let digit = |place: usize| fraction.get(place).map_or(0, |byte| u64::from(byte - b'0'));
        Some(Self::exact(HostTime((0..6).fold(seconds, |usec, place| usec * 10 + digit(place)))))
    }
}

fn fits(text: &[u8], pattern: &[u8]) -> bool {
    let matches =
        |(byte, wanted): (&u8, &u8)| if *wanted == b'0' { byte.is_ascii_digit() } else { byte == wanted };
    text.len() >= pattern.len() && text.iter().zip(pattern).all(matches)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn time(prefix: &str, neighbour: &str) -> Option<u64> {
        Some(Stamp::find(prefix.as_bytes())?.near(Stamp::find(neighbour.as_bytes())).0)
    }

    #[test]
    fn both_kinds_of_prefix_give_a_time() {
        assert_eq!(time("12.03.120.455 D ggml-hex: HTP0 ", ""), Some(12 * MINUTE + 3_120_455));
        assert_eq!(time("12-01 00:01:02.500 41 42 D app: ", ""), Some(1441 * MINUTE + 2_500_000));
        assert_eq!(time("ggml-hex: HTP0 ", ""), None);
    }

    #[test]
    fn generated_digits_are_not_minutes() {
        assert_eq!(time("in 19840.03.120.455 D ", "0.03.120.470 D "), Some(3_120_455));
        assert_eq!(time("10.03.120.455 D ", "10.03.120.470 D "), Some(10 * MINUTE + 3_120_455));
        assert_eq!(time("79.59.999.999 D ", "10.00.000.010 D "), Some(10 * MINUTE - 1));
    }
}
