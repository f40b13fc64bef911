//! Timestamps in a line's prefix: llama.cpp's `M.SS.mmm.uuu`, or a time of day as logcat and apps print it.

use hexprof_model::{HostTime, USEC_PER_MSEC, USEC_PER_SECOND};
use memchr::memrchr_iter;

use crate::scan::Cursor;

const HOURS_PER_DAY: u64 = 24;
const MINUTES_PER_HOUR: u64 = 60;
const SECONDS_PER_MINUTE: u64 = 60;
const MINUTE: u64 = SECONDS_PER_MINUTE * USEC_PER_SECOND;
const MAX_MINUTE_DIGITS: usize = 7;
/// The decimals of a second that make whole microseconds.
const USEC_DECIMALS: usize = 6;
/// What follows the minutes. A zero stands for any digit.
const AFTER_MINUTES: &[u8] = b".00.000.000 ";
const TIME_OF_DAY: &[u8] = b"00:00:00.000";
/// The end of a date, which is followed by one more character and then the time of day.
const DAY: &[u8] = b"-00";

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
        let digits = prefix[..dot]
            .iter()
            .rev()
            .take(MAX_MINUTE_DIGITS)
            .take_while(|byte| byte.is_ascii_digit())
            .count();
        let mut fields = Cursor(&prefix[dot..]);
        let mut next = || fields.eat(b".").and_then(|()| fields.number::<u64>());
        let rest_usec = next()? * USEC_PER_SECOND + next()? * USEC_PER_MSEC + next()?;
        (digits > 0).then(|| Self { minutes: &prefix[dot - digits..dot], rest_usec })
    }

    fn of_day(prefix: &[u8]) -> Option<Self> {
        let colons = memrchr_iter(b':', prefix).filter_map(|colon| colon.checked_sub("00".len()));
        let start = colons.into_iter().find(|&start| fits(&prefix[start..], TIME_OF_DAY))?;
        let date = start.checked_sub(DAY.len() + 1).map(|at| &prefix[at..]).filter(|date| fits(date, DAY));
        let day: u64 = date.map_or(Some(0), |date| Cursor(&date[1..DAY.len()]).number())?;
        let mut fields = Cursor(&prefix[start..]);
        let mut up_to = |separator| fields.number::<u64>().filter(|_| fields.eat(separator).is_some());
        let hours = day * HOURS_PER_DAY + up_to(b":")?;
        let minutes = hours * MINUTES_PER_HOUR + up_to(b":")?;
        let seconds = minutes * SECONDS_PER_MINUTE + up_to(b".")?;
        let fraction = fields.take_while(|byte| byte.is_ascii_digit());
        let digit = |place: usize| fraction.get(place).map_or(0, |byte| u64::from(byte - b'0'));
        Some(Self::exact(HostTime((0..USEC_DECIMALS).fold(seconds, |usec, place| usec * 10 + digit(place)))))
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
