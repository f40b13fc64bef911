//! Numbers from text, absolute values, and `rand`.

use super::Table;
use super::guest::SHORT_CYCLES;
use super::process::set_errno;
use super::strings::SPACES;
use crate::{Call, Fault, Outcome};

const ERANGE: u32 = 34;
const PARSE_CYCLES: u64 = 100;
/// No number is longer, and what follows it need not be read.
const MAX_BYTES: u32 = 1024;
const OCTAL: u32 = 8;
const DECIMAL: u32 = 10;
const HEXADECIMAL: u32 = 16;
const MAX_BASE: u32 = 36;
/// Knuth's 64-bit linear generator.
const RANDOM_FACTOR: u64 = 6_364_136_223_846_793_005;
const RANDOM_INCREMENT: u64 = 1_442_695_040_888_963_407;
/// As the SDK's `RAND_MAX` has.
const RANDOM_BITS: u32 = 30;

pub(super) const TABLE: Table = &[
    ("atoi", |call| integer(call, 0, DECIMAL).map(|value| Outcome::Return(value as u32))),
    ("atol", |call| integer(call, 0, DECIMAL).map(|value| Outcome::Return(value as u32))),
    ("atoll", |call| integer(call, 0, DECIMAL).map(|value| Outcome::Return64(value as u64))),
    ("strtol", |call| signed(call, i32::BITS).map(|value| Outcome::Return(value as u32))),
    ("strtoll", |call| signed(call, i64::BITS).map(Outcome::Return64)),
    ("strtoul", strtoul),
    ("strtoull", strtoull),
    ("strtod", |call| strtod(call, call.argument(1)?)),
    ("atof", |call| strtod(call, 0)),
    ("strtof", |call| {
        let text = float_text(call, call.argument(1)?)?;
        call.finish(PARSE_CYCLES, text.parse::<f32>().unwrap_or(0.0))
    }),
    // The SDK's headers turn the usual names into these.
    ("_Stoul", strtoul),
    ("_Stoull", strtoull),
    ("abs", |call| call.finish(SHORT_CYCLES, call.argument(0)?.cast_signed().unsigned_abs())),
    ("labs", |call| call.finish(SHORT_CYCLES, call.argument(0)?.cast_signed().unsigned_abs())),
    ("llabs", |call| call.finish(SHORT_CYCLES, call.pair(0)?.cast_signed().unsigned_abs())),
    ("div", divide),
    ("ldiv", divide),
    ("ffs", |call| {
        let [word] = call.words();
        call.finish(SHORT_CYCLES, if word == 0 { 0 } else { word.trailing_zeros() + 1 })
    }),
    ("srand", |call| {
        // Without a call, the seed is 1.
        call.system().random = call.argument(0)?.wrapping_sub(1).into();
        call.finish(SHORT_CYCLES, 0)
    }),
    ("rand", rand),
];

/// The quotient and the remainder come back as a pair.
fn divide(call: &mut Call<'_>) -> Result<Outcome, Fault> {
    let [dividend, divisor] = call.words().map(u32::cast_signed);
    let quotient = if divisor == 0 { -1 } else { dividend.wrapping_div(divisor) };
    let remainder = dividend.wrapping_sub(quotient.wrapping_mul(divisor));
    call.finish(
        PARSE_CYCLES,
        u64::from(quotient.cast_unsigned()) | u64::from(remainder.cast_unsigned()) << u32::BITS,
    )
}

/// A device's numbers differ.
fn rand(call: &mut Call<'_>) -> Result<Outcome, Fault> {
    let state = &mut call.system().random;
    *state = state.wrapping_mul(RANDOM_FACTOR).wrapping_add(RANDOM_INCREMENT);
    let value = (*state >> (u64::BITS - RANDOM_BITS)) as u32;
    call.finish(2 * SHORT_CYCLES, value)
}

fn strtoul(call: &mut Call<'_>) -> Result<Outcome, Fault> {
    unsigned(call, u32::MAX.into()).map(|value| Outcome::Return(value as u32))
}

fn strtoull(call: &mut Call<'_>) -> Result<Outcome, Fault> {
    unsigned(call, u64::MAX).map(Outcome::Return64)
}

fn signed(call: &mut Call<'_>, bits: u32) -> Result<u64, Fault> {
    let limit = 1_i128 << (bits - 1);
    let value = integer(call, call.argument(1)?, call.argument(2)?)?;
    if !(-limit..limit).contains(&value) {
        set_errno(call, ERANGE)?;
    }
    Ok(value.clamp(-limit, limit - 1) as u64)
}

fn unsigned(call: &mut Call<'_>, most: u64) -> Result<u64, Fault> {
    let value = integer(call, call.argument(1)?, call.argument(2)?)?;
    if value.unsigned_abs() > most.into() { set_errno(call, ERANGE).map(|()| most) } else { Ok(value as u64) }
}

/// Reads the first argument, and stores where the number ends at `end`.
fn integer(call: &mut Call<'_>, end: u32, base: u32) -> Result<i128, Fault> {
    let [start] = call.words();
    let text = call.string_up_to(start, MAX_BYTES)?;
    let signed = without_spaces(&text);
    let unsigned = signed.strip_prefix(b"-").or(signed.strip_prefix(b"+")).unwrap_or(signed);
    let after_hex_prefix = unsigned
        .strip_prefix(b"0x")
        .or(unsigned.strip_prefix(b"0X"))
        .filter(|rest| matches!(base, 0 | HEXADECIMAL) && rest.first().is_some_and(u8::is_ascii_hexdigit));
    let digits = after_hex_prefix.unwrap_or(unsigned);
    let base = match base {
        0 if after_hex_prefix.is_some() => HEXADECIMAL,
        0 if digits.starts_with(b"0") => OCTAL,
        0 => DECIMAL,
        stated => stated,
    };
    let value_of = |&digit: &u8| (2..=MAX_BASE).contains(&base).then(|| char::from(digit).to_digit(base))?;
    let values: Vec<_> = digits.iter().map_while(value_of).collect();
    let length = if values.is_empty() { 0 } else { text.len() - digits.len() + values.len() };
    call.write_if_asked(end, start + length as u32)?;
    call.spend(PARSE_CYCLES);
    let size = values
        .iter()
        .fold(0_i128, |size, &digit| size.saturating_mul(base.into()).saturating_add(digit.into()));
    Ok(if signed.starts_with(b"-") { -size } else { size })
}

fn strtod(call: &mut Call<'_>, end: u32) -> Result<Outcome, Fault> {
    let text = float_text(call, end)?;
    call.finish(PARSE_CYCLES, text.parse::<f64>().unwrap_or(0.0))
}

/// The longest start of the first argument that is a decimal number. It stores where that ends at `end`.
fn float_text(call: &mut Call<'_>, end: u32) -> Result<String, Fault> {
    let [start] = call.words();
    let text = call.string_up_to(start, MAX_BYTES)?;
    let rest = without_spaces(&text);
    let mut starts = (1..=rest.len()).rev().filter_map(|length| str::from_utf8(&rest[..length]).ok());
    let number = starts.find(|start| start.parse::<f64>().is_ok()).unwrap_or_default();
    if number.trim_start_matches(['-', '+']) == "0"
        && rest.get(number.len()).is_some_and(|next| b"xX".contains(next))
    {
        return Err(Fault::Unsupported("hexadecimal floats in strtod".into()));
    }
    let length = if number.is_empty() { 0 } else { text.len() - rest.len() + number.len() };
    call.write_if_asked(end, start + length as u32)?;
    Ok(number.to_owned())
}

fn without_spaces(text: &[u8]) -> &[u8] {
    &text[text.iter().take_while(|byte| SPACES.contains(byte)).count()..]
}
