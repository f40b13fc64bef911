//! The `key value` pairs that end an op or batch line.

use hexprof_model::pmu;

use super::Cursor;

#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct Timings {
    pub(crate) usec: Option<u32>,
    pub(crate) cycles: Option<u64>,
    pub(crate) start: Option<u64>,
    pub(crate) has_mhz: bool,
    pub(crate) pmu: Option<pmu::Values>,
    pub(crate) simulated: bool,
    /// The `op-usec` spelling of the two oldest dialects, which have no batches.
    pub(crate) unbatched: bool,
    pub(super) rare: Option<Box<RareTimings>>,
}

/// What few lines have. It is kept apart, since every line's timings pass from one core to another.
#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct RareTimings {
    pub(crate) op_count: Option<u64>,
    pub(crate) round_trip_usec: Option<u64>,
    pub(crate) ops_usec: Option<u32>,
    pub(crate) event_counts: Option<Vec<u32>>,
    /// The pairs that have no field here.
    pub(crate) others: String,
}

/// A line that ends in the start of one of these was cut.
const LATE_KEYS: [&[u8]; 3] = [b"pmu", b"sim", b"evt"];

impl Timings {
    #[inline]
    pub(crate) fn rare(&self) -> &RareTimings {
        static NONE: RareTimings = RareTimings {
            op_count: None,
            round_trip_usec: None,
            ops_usec: None,
            event_counts: None,
            others: String::new(),
        };
        self.rare.as_deref().unwrap_or(&NONE)
    }

    pub(super) fn rare_mut(&mut self) -> &mut RareTimings {
        self.rare.get_or_insert_default()
    }

    pub(crate) fn parse(text: &[u8]) -> Option<Self> {
        let mut timings = Self::default();
        let mut cursor = Cursor(text);
        loop {
            cursor.take_while(|byte| byte == b' ');
            if cursor.0.is_empty() || is_loggers_suffix(cursor) {
                return Some(timings);
            }
            let key = cursor.take_while(|b| b.is_ascii_alphanumeric() || b == b'-' || b == b'_');
            if timings.read_pair(key, &mut cursor).is_none() {
                // Other output can land after a line's last figure. A cut figure is damage.
                let cut = !key.is_empty() && LATE_KEYS.iter().any(|late| late.starts_with(key));
                return (timings.has_mhz && !cut && super::find_keyword(cursor.0).is_none())
                    .then_some(timings);
            }
        }
    }

    /// How many of the keys that a cut could remove are present.
    pub(crate) fn optional_keys(&self) -> usize {
        let present = [self.start.is_some(), self.has_mhz, self.pmu.is_some(), self.simulated];
        present.into_iter().filter(|present| *present).count()
            + usize::from(self.rare().event_counts.is_some())
            + usize::from(self.unbatched && self.rare().others.contains("call-usec"))
    }

    fn read_pair(&mut self, key: &[u8], cursor: &mut Cursor) -> Option<()> {
        if key.is_empty() && self.unbatched && cursor.eat(b"(").is_some() {
            // Cycles per packet, which follows from the other figures.
            cursor.take_while(|byte| byte != b')');
            return cursor.eat(b")");
        }
        cursor.eat(b" ").filter(|()| key.first().is_some_and(u8::is_ascii_alphabetic))?;
        match key {
            b"usec" => self.usec = Some(cursor.number()?),
            b"op-usec" => {
                self.usec = Some(cursor.number()?);
                self.unbatched = true;
            }
            b"cycles" | b"op-cycles" => self.cycles = Some(cursor.number()?),
            b"start" => self.start = Some(cursor.number()?),
            b"mhz" => {
                let value = cursor.take_while(|b| b.is_ascii_digit() || b".-naif".contains(&b));
                self.has_mhz = !value.is_empty();
                return self.has_mhz.then_some(());
            }
            b"sim" => self.simulated = cursor.number::<u64>()? != 0,
            b"n-ops" => self.rare_mut().op_count = Some(cursor.number()?),
            b"htp-ops-usec" => self.rare_mut().ops_usec = Some(cursor.number()?),
            b"batch-dur-usec" => {
                let clock_stepped_back = cursor.eat(b"-").is_some();
                self.rare_mut().round_trip_usec = Some(cursor.number()?).filter(|_| !clock_stepped_back);
            }
            b"pmu" => return self.read_pmu(cursor),
            b"evt" => {
                let mut counts = Vec::new();
                bracketed(cursor, |count| counts.push(count))?;
                self.rare_mut().event_counts = Some(counts);
            }
            _ => {
                let in_brackets = cursor.0.starts_with(b"[");
                let value = cursor.take_while(|byte| byte != if in_brackets { b']' } else { b' ' });
                if value.is_empty() || (in_brackets && cursor.eat(b"]").is_none()) {
                    return None;
                }
                self.keep(key, &[value, if in_brackets { b"]" } else { b"" }].concat());
            }
        }
        cursor.at_word_end().then_some(())
    }

    fn read_pmu(&mut self, cursor: &mut Cursor) -> Option<()> {
        let whole = cursor.0;
        let mut values = pmu::Values::default();
        let mut count = 0;
        bracketed(cursor, |value| {
            if let Some(slot) = values.get_mut(count) {
                *slot = value;
            }
            count += 1;
        })?;
        self.pmu = (count >= values.len()).then_some(values);
        if count != values.len() {
            self.keep(b"pmu", &whole[..whole.len() - cursor.0.len()]);
        }
        Some(())
    }

    fn keep(&mut self, key: &[u8], value: &[u8]) {
        let others = &mut self.rare_mut().others;
        for word in [key, value] {
            if !others.is_empty() {
                others.push(' ');
            }
            others.push_str(&String::from_utf8_lossy(word));
        }
    }
}

/// Whether the rest of the line is a logger's own fields: after a tab, in brackets, as JSON, or as `key=value`.
fn is_loggers_suffix(mut rest: Cursor) -> bool {
    let key = rest.take_while(|byte| byte.is_ascii_alphabetic() || byte == b'_' || byte == b'.');
    let starts_fields =
        if key.is_empty() { matches!(rest.0, [b'\t' | b'[' | b'{', ..]) } else { rest.0.starts_with(b"=") };
    starts_fields && super::find_keyword(rest.0).is_none()
}

fn bracketed(cursor: &mut Cursor, each: impl FnMut(u32)) -> Option<()> {
    cursor.eat(b"[")?;
    cursor.list(each)?;
    cursor.take_while(|byte| byte == b' ');
    cursor.eat(b"]")
}
