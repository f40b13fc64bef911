//! `printf`'s conversions.

use crate::Fault;

/// A guest's width or precision must not fill the host's memory.
const MAX_BYTES: usize = 16 << 20;
/// Beyond this many digits after the point, a double has only zeros.
const MAX_DIGITS: usize = 1100;

/// The arguments after the format.
pub(super) trait Arguments {
    fn word(&mut self) -> Result<u32, Fault>;
    fn pair(&mut self) -> Result<u64, Fault>;
    /// At most `limit` bytes of the string at `address`.
    fn string(&mut self, address: u32, limit: u32) -> Result<Vec<u8>, Fault>;
}

#[derive(Default)]
struct Conversion {
    flags: Vec<u8>,
    width: usize,
    precision: Option<usize>,
    /// Of an integer argument.
    bits: u32,
}

pub(super) fn format(mut format: &[u8], arguments: &mut impl Arguments) -> Result<Vec<u8>, Fault> {
    let mut text = Vec::new();
    while let Some(&byte) = format.split_off_first() {
        if byte != b'%' {
            text.push(byte);
            continue;
        }
        let conversion = Conversion::parse(&mut format, arguments)?;
        let letter = format.split_off_first().copied().unwrap_or(b'%');
        if text.len() + conversion.width + conversion.precision.filter(|_| letter != b's').unwrap_or(0)
            > MAX_BYTES
        {
            return Err(Fault::Aborted(format!("printf would make over {} MiB of text", MAX_BYTES >> 20)));
        }
        text.extend(conversion.apply(letter, arguments)?);
    }
    Ok(text)
}

impl Conversion {
    fn parse(format: &mut &[u8], arguments: &mut impl Arguments) -> Result<Self, Fault> {
        let mut flags = take_while(format, |byte| b"-+ #0".contains(byte)).to_vec();
        let width = number(format, arguments)?;
        flags.extend((width < 0).then_some(b'-'));
        let has_precision = !take_while(format, |&byte| byte == b'.').is_empty();
        let precision = if has_precision { usize::try_from(number(format, arguments)?).ok() } else { None };
        let bits = match take_while(format, |byte| b"hljztLq".contains(byte)) {
            b"hh" => 8,
            b"h" => 16,
            b"ll" | b"j" | b"q" => 64,
            _ => 32,
        };
        Ok(Self { flags, width: width.unsigned_abs() as usize, precision, bits })
    }

    fn has(&self, flag: u8) -> bool {
        self.flags.contains(&flag)
    }

    fn apply(&self, letter: u8, arguments: &mut impl Arguments) -> Result<Vec<u8>, Fault> {
        Ok(match letter {
            b'%' => vec![b'%'],
            b'c' => self.padded("", &[arguments.word()? as u8], false),
            b's' => {
                let limit = self.precision.map_or(u32::MAX, |limit| limit as u32);
                match arguments.word()? {
                    0 => self.padded("", b"(null)", false),
                    address => self.padded("", &arguments.string(address, limit)?, false),
                }
            }
            b'p' => self.padded("0x", format!("{:x}", arguments.word()?).as_bytes(), false),
            b'd' | b'i' | b'u' | b'o' | b'x' | b'X' => {
                let value = if self.bits == 64 { arguments.pair()? } else { arguments.word()?.into() };
                self.integer(letter, value << (64 - self.bits))
            }
            b'f' | b'e' | b'g' | b'a' => self.float(letter, f64::from_bits(arguments.pair()?)),
            b'F' | b'E' | b'G' | b'A' => {
                self.apply(letter.to_ascii_lowercase(), arguments)?.to_ascii_uppercase()
            }
            _ => return Err(Fault::Unsupported(format!("printf's conversion %{}", letter.escape_ascii()))),
        })
    }

    /// `high` holds the value in its highest bits.
    fn integer(&self, letter: u8, high: u64) -> Vec<u8> {
        let unsigned = high >> (64 - self.bits);
        let signed = high.cast_signed() >> (64 - self.bits);
        let alternate = self.has(b'#') && unsigned != 0;
        let (prefix, mut digits) = match letter {
            b'u' => ("", unsigned.to_string()),
            b'o' => ("", format!("{}{unsigned:o}", if alternate { "0" } else { "" })),
            b'x' => (if alternate { "0x" } else { "" }, format!("{unsigned:x}")),
            b'X' => (if alternate { "0X" } else { "" }, format!("{unsigned:X}")),
            _ => (self.sign(signed < 0), signed.unsigned_abs().to_string()),
        };
        if unsigned == 0 && self.precision == Some(0) && !(letter == b'o' && self.has(b'#')) {
            digits.clear();
        }
        digits.insert_str(0, &"0".repeat(self.precision.unwrap_or(0).saturating_sub(digits.len())));
        self.padded(prefix, digits.as_bytes(), self.precision.is_none())
    }

    fn float(&self, letter: u8, value: f64) -> Vec<u8> {
        let sign = self.sign(value.is_sign_negative());
        let size = value.abs();
        if !size.is_finite() {
            return self.padded(sign, if size.is_nan() { b"nan" } else { b"inf" }, false);
        }
        let precision = self.precision.unwrap_or(6).min(MAX_DIGITS);
        let (mut digits, exponent) = match letter {
            b'f' => (format!("{size:.precision$}"), String::new()),
            b'e' => scientific(size, precision),
            b'a' => hexadecimal(size, self.precision),
            _ => general(size, precision.max(1), self.has(b'#')),
        };
        if self.has(b'#') && !digits.contains('.') {
            digits.push('.');
        }
        let prefix = format!("{sign}{}", if letter == b'a' { "0x" } else { "" });
        self.padded(&prefix, (digits + &exponent).as_bytes(), true)
    }

    fn sign(&self, negative: bool) -> &'static str {
        match (negative, self.has(b'+'), self.has(b' ')) {
            (true, ..) => "-",
            (_, true, _) => "+",
            (.., true) => " ",
            _ => "",
        }
    }

    fn padded(&self, prefix: &str, body: &[u8], may_use_zeros: bool) -> Vec<u8> {
        let room = self.width.saturating_sub(prefix.len() + body.len());
        if self.has(b'-') {
            [prefix.as_bytes(), body, &vec![b' '; room]].concat()
        } else if self.has(b'0') && may_use_zeros {
            [prefix.as_bytes(), &vec![b'0'; room], body].concat()
        } else {
            [&vec![b' '; room], prefix.as_bytes(), body].concat()
        }
    }
}

fn take_while<'a>(text: &mut &'a [u8], wanted: impl Fn(&u8) -> bool) -> &'a [u8] {
    let (taken, rest) = text.split_at(text.iter().take_while(|byte| wanted(byte)).count());
    *text = rest;
    taken
}

/// A width or a precision.
fn number(format: &mut &[u8], arguments: &mut impl Arguments) -> Result<i32, Fault> {
    if let Some(rest) = format.strip_prefix(b"*") {
        *format = rest;
        return Ok(arguments.word()?.cast_signed());
    }
    let digits = take_while(format, u8::is_ascii_digit).iter();
    Ok(digits.fold(0_i32, |value, digit| value.saturating_mul(10).saturating_add((digit - b'0').into())))
}

fn digits_and_power(size: f64, precision: usize) -> (String, i32) {
    let text = format!("{size:.precision$e}");
    let (digits, power) = text.split_once('e').unwrap_or_default();
    (digits.to_owned(), power.parse().unwrap_or(0))
}

/// The digits, and the exponent as C writes it.
fn scientific(size: f64, precision: usize) -> (String, String) {
    let (digits, power) = digits_and_power(size, precision);
    (digits, format!("e{power:+03}"))
}

fn general(size: f64, significant: usize, keeps_zeros: bool) -> (String, String) {
    let (_, power) = digits_and_power(size, significant - 1);
    let (mut digits, exponent) = match usize::try_from(significant as i32 - 1 - power) {
        Ok(decimals) if power >= -4 => (format!("{size:.decimals$}"), String::new()),
        _ => scientific(size, significant - 1),
    };
    if !keeps_zeros && digits.contains('.') {
        digits.truncate(digits.trim_end_matches('0').trim_end_matches('.').len());
    }
    (digits, exponent)
}

fn hexadecimal(size: f64, precision: Option<usize>) -> (String, String) {
    const FRACTION_DIGITS: usize = 13;
    let (fraction, power) = libm::frexp(size);
    let kept = precision.unwrap_or(FRACTION_DIGITS).min(FRACTION_DIGITS);
    let whole = libm::ldexp(fraction, 1 + 4 * kept as i32).round_ties_even() as u64;
    let mut digits = format!("{whole:0width$x}", width = kept + 1);
    digits.insert(1, '.');
    match precision {
        Some(precision) => digits.push_str(&"0".repeat(precision - kept)),
        None => digits.truncate(digits.trim_end_matches('0').len()),
    }
    (digits.trim_end_matches('.').to_owned(), format!("p{:+}", if size == 0.0 { 0 } else { power - 1 }))
}
