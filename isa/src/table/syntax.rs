//! Finds the operands in a member's syntax, and so makes its form.

use super::family::Member;
use crate::form::{Field, Form, Number, Unit};
use crate::operand::{CONTROL_NAMES, File, Operand, Register, Value};

const OLDEST_ARCHITECTURE: u32 = 73;

/// The form of one member of a family.
pub(super) fn read(member: &Member, unit: Unit, id: usize) -> Result<Form, String> {
    let mut parts = member.text.split(" @").map(str::trim);
    let syntax = parts.next().unwrap_or_default();
    let mut form = Form {
        id,
        syntax: syntax.replace("##", "#"),
        shape: String::new(),
        since: OLDEST_ARCHITECTURE,
        unit,
        loads: false,
        stores: false,
        mask: 0,
        bits: member.bits,
        group: member.group,
        fields: Vec::new(),
        texts: Vec::new(),
        base: None,
    };
    read_operands(syntax, member, &mut form)?;
    for note in parts {
        read_note(note, &mut form).ok_or_else(|| format!("the note @{note} means nothing"))?;
    }
    if let Unit::Hvx(resources) = unit {
        form.loads |= resources.load;
        form.stores |= resources.store;
    }
    // A bit that no operand uses must be 0, so that a newer instruction is not taken for an older one.
    form.mask = !form.fields.iter().fold(member.mask_of(b'P'), |mask, field| mask | field.mask);
    Ok(form)
}

fn read_operands(syntax: &str, member: &Member, form: &mut Form) -> Result<(), String> {
    let mut immediates = [b'i', b'j'].into_iter();
    let mut text = String::new();
    let mut rest = syntax;
    while !rest.is_empty() {
        let (token, after) = rest.split_at(token_length(rest));
        let field = match token.strip_prefix('#') {
            Some(name) => Some(immediate(name, member, &mut immediates)?),
            None => register(token, after, member)?,
        };
        if let Some(field) = field {
            form.shape += &kind(&field);
            form.texts.push(std::mem::take(&mut text));
            form.fields.push(field);
        } else {
            note_access(token, after, form);
            form.shape += token;
            text += token;
        }
        rest = after;
    }
    form.texts.push(text);
    let is_general =
        |field: &Field| field.operand.register().is_some_and(|r| r.file == File::General && r.read);
    form.base = form.base.filter(|&at| form.fields.get(at).is_some_and(is_general));
    Ok(())
}

/// The length of the name, immediate or single mark at the start of `text`.
fn token_length(text: &str) -> usize {
    let bytes = text.as_bytes();
    let start =
        if bytes[0] == b'#' { bytes.iter().take_while(|mark| b"#-".contains(mark)).count() } else { 0 };
    let continues = |at: usize| match bytes[at] {
        b':' => at > 0 && bytes[at - 1].is_ascii_digit() && bytes.get(at + 1).is_some_and(u8::is_ascii_digit),
        mark => mark.is_ascii_alphanumeric() || mark == b'_',
    };
    (start..bytes.len()).find(|&at| !continues(at)).unwrap_or(bytes.len()).max(1)
}

/// Notes a name such as `memw` or `vmemu`: it stores if it is assigned to, and loads unless by a plain `=`.
fn note_access(token: &str, after: &str, form: &mut Form) {
    if !["mem", "vmem", "mxmem"].iter().any(|name| token.starts_with(name)) || !after.starts_with('(') {
        return;
    }
    let operator = after.split(' ').nth(1).unwrap_or_default();
    form.stores |= operator.ends_with('=');
    form.loads |= operator != "=";
    form.base = Some(form.fields.len());
}

fn kind(field: &Field) -> String {
    let Some(register) = field.operand.register() else { return "#".into() };
    let letter = match register.file {
        File::General => "R",
        File::Predicate => "P",
        File::Control => "C",
        File::Modifier => "M",
        File::Vector => "V",
        File::VectorPredicate => "Q",
        File::Gathered => "vtmp",
        File::Guest => "G",
    };
    letter.repeat(register.width.into())
}

fn spelled_out(value: Value) -> Field {
    Field {
        operand: Operand { letter: None, value },
        mask: 0,
        names_producer: false,
        number: Number::default(),
    }
}

/// Reads `s11:2`, `#u6` (extendable), `r22:2` or a plain number: what follows a `#`.
fn immediate(name: &str, member: &Member, letters: &mut impl Iterator<Item = u8>) -> Result<Field, String> {
    if let Ok(value) = name.parse() {
        return Ok(spelled_out(Value::Immediate(value)));
    }
    let letter = letters.next().ok_or("there are more than two immediates")?;
    let mask = member.mask_of(letter);
    let (sign, size) = name.trim_start_matches('#').split_at_checked(1).ok_or("a # stands alone")?;
    let (width, scale) = size.split_once(':').unwrap_or((size, "0"));
    if width.parse() != Ok(mask.count_ones()) {
        return Err(format!("#{name} has {} bits", mask.count_ones()));
    }
    let scale = scale.parse().map_err(|_| format!("#{name} has a bad scale"))?;
    let number = Number { signed: matches!(sign, "s" | "S" | "r"), scale, extendable: name.starts_with('#') };
    let value = if sign == "r" { Value::Target(0) } else { Value::Immediate(0) };
    Ok(Field { operand: Operand { letter: Some(letter.into()), value }, mask, names_producer: false, number })
}

/// Reads a register operand, if `token` is one. `after` is the text that follows it.
fn register(token: &str, after: &str, member: &Member) -> Result<Option<Field>, String> {
    let with_suffix = |register: Register| Register {
        new: after.starts_with(".new"),
        cur: after.starts_with(".cur"),
        tmp: after.starts_with(".tmp"),
        ..register
    };
    if let Some(register) = named_register(token) {
        let written =
            after.starts_with(" = ") || register.file == File::Gathered && !after.starts_with(".new");
        return Ok(Some(spelled_out(Value::Register(Register {
            read: !written,
            written,
            ..with_suffix(register)
        }))));
    }
    let name = token.trim_end_matches(|c: char| c.is_ascii_digit()).as_bytes();
    let &[initial, letter @ b'a'..=b'z', ..] = name else { return Ok(None) };
    let file = match initial {
        b'R' | b'N' => File::General,
        b'V' | b'O' => File::Vector,
        b'P' => File::Predicate,
        b'Q' => File::VectorPredicate,
        b'C' => File::Control,
        b'M' => File::Modifier,
        b'G' => File::Guest,
        _ => return Ok(None),
    };
    let mask = member.mask_of(letter);
    if mask == 0 {
        return Err(format!("{token} has no bits"));
    }
    let register = Register {
        read: !b"de".contains(&letter),
        written: b"dexy".contains(&letter),
        ..with_suffix(Register::at(file, 0, name.len() as u8 - 1))
    };
    let operand = Operand { letter: Some(letter.into()), value: Value::Register(register) };
    Ok(Some(Field { operand, mask, names_producer: b"NO".contains(&initial), number: Number::default() }))
}

/// Reads a register that is spelled out, such as `r29`, `r31:30`, `p0` or `gp`.
fn named_register(name: &str) -> Option<Register> {
    if name == "vtmp" {
        return Some(Register::at(File::Gathered, 0, 1));
    }
    if let Some(index) = CONTROL_NAMES.iter().position(|&control| control == name) {
        return Some(Register::at(File::Control, index as u8, 1));
    }
    let (letter, numbers) = name.split_at_checked(1)?;
    let file = match letter {
        "r" => File::General,
        "p" => File::Predicate,
        "v" => File::Vector,
        _ => return None,
    };
    match numbers.split_once(':') {
        Some((_, low)) => Some(Register::at(file, low.parse().ok()?, 2)),
        None => Some(Register::at(file, numbers.parse().ok()?, 1)),
    }
}

/// Applies what follows an `@`: `v79`, `loads`, `stores`, or `reads` or `writes` with registers.
fn read_note(note: &str, form: &mut Form) -> Option<()> {
    let mut words = note.split_whitespace();
    match words.next()? {
        "loads" => form.loads = true,
        "stores" => form.stores = true,
        verb @ ("reads" | "writes") => {
            for name in words {
                let register =
                    Register { read: verb == "reads", written: verb == "writes", ..named_register(name)? };
                form.fields.push(spelled_out(Value::Register(register)));
            }
        }
        version => form.since = version.strip_prefix('v')?.parse::<u32>().ok()?.max(OLDEST_ARCHITECTURE),
    }
    Some(())
}
