//! `printf`'s conversions.

use crate::Fault;

/// A guest's width or precision must not fill the host's memory.
const MAX_MIB: usize = 16;
const MAX_BYTES: usize = MAX_MIB << 20;
/// Beyond this many digits after the point, a double has only zeros.
const MAX_DIGITS: usize = 1100;
const DEFAULT_PRECISION: usize = 6;
/// Under this power of ten, `%g` writes an exponent.
const LEAST_PLAIN_POWER: i32 = -4;
const HEX_DIGIT_BITS: i32 = 4;

/// A float without its sign.
struct FloatText {
    digits: String,
    /// As C writes it. It may be empty.
    exponent: String,
}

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
            return Err(Fault::Aborted(format!("printf would make over {MAX_MIB} MiB of text")));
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
            b"hh" => u8::BITS,
            b"h" => u16::BITS,
            b"ll" | b"j" | b"q" => u64::BITS,
            _ => u32::BITS,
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
                let value = if self.bits == u64::BITS { arguments.pair()? } else { arguments.word()?.into() };
                self.integer(letter, value << (u64::BITS - self.bits))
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
        let unsigned = high >> (u64::BITS - self.bits);
        let signed = high.cast_signed() >> (u64::BITS - self.bits);
        let alternate = self.has(b'#') && unsigned != 0;
        let prefix = match letter {
            b'x' if alternate => "0x",
            b'X' if alternate => "0X",
            b'u' | b'o' | b'x' | b'X' => "",
            _ => self.sign(signed < 0),
        };
        let mut digits = match letter {
            b'u' => unsigned.to_string(),
            b'o' => format!("{}{unsigned:o}", if alternate { "0" } else { "" }),
            b'x' => format!("{unsigned:x}"),
            b'X' => format!("{unsigned:X}"),
            _ => signed.unsigned_abs().to_string(),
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
        let precision = self.precision.unwrap_or(DEFAULT_PRECISION).min(MAX_DIGITS);
        let FloatText { mut digits, exponent } = match letter {
            b'f' => plain(size, precision),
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

fn plain(size: f64, decimals: usize) -> FloatText {
    FloatText { digits: format!("{size:.decimals$}"), exponent: String::new() }
}

/// The power of ten of `size`, once that is rounded to so many digits after the first.
fn power_of_ten(size: f64, precision: usize) -> i32 {
    format!("{size:.precision$e}").split_once('e').and_then(|(_, power)| power.parse().ok()).unwrap_or(0)
}

fn scientific(size: f64, precision: usize) -> FloatText {
    let text = format!("{size:.precision$e}");
    let (digits, power) = text.split_once('e').unwrap_or((&text, "0"));
    let power: i32 = power.parse().unwrap_or(0);
    FloatText { digits: digits.to_owned(), exponent: format!("e{power:+03}") }
}

fn general(size: f64, significant: usize, keeps_zeros: bool) -> FloatText {
    let power = power_of_ten(size, significant - 1);
    let mut text = match usize::try_from(significant as i32 - 1 - power) {
        Ok(decimals) if power >= LEAST_PLAIN_POWER => plain(size, decimals),
        _ => scientific(size, significant - 1),
    };
    if !keeps_zeros && text.digits.contains('.') {
        text.digits.truncate(text.digits.trim_end_matches('0').trim_end_matches('.').len());
    }
    text
}

fn hexadecimal(size: f64, precision: Option<usize>) -> FloatText {
    const FRACTION_DIGITS: usize = 13;
    let (fraction, power) = libm::frexp(size);
    let kept = precision.unwrap_or(FRACTION_DIGITS).min(FRACTION_DIGITS);
    let whole = libm::ldexp(fraction, 1 + HEX_DIGIT_BITS * kept as i32).round_ties_even() as u64;
    let mut digits = format!("{whole:0width$x}", width = kept + 1);
    digits.insert(1, '.');
    match precision {
        Some(precision) => digits.push_str(&"0".repeat(precision - kept)),
        None => digits.truncate(digits.trim_end_matches('0').len()),
    }
    let exponent = format!("p{:+}", if size == 0.0 { 0 } else { power - 1 });
    FloatText { digits: digits.trim_end_matches('.').to_owned(), exponent }
}
