//! Reads the text tables, once, and finds a word's form in them.

mod family;
mod hvx;
mod syntax;

use std::cmp::Reverse;
use std::sync::LazyLock;

use crate::form::{Form, Group, HvxResources, Unit};

const SCALAR_TABLES: &[&str] = &[
    include_str!("../../tables/alu32.txt"),
    include_str!("../../tables/control.txt"),
    include_str!("../../tables/duplex.txt"),
    include_str!("../../tables/hmx.txt"),
    include_str!("../../tables/memory.txt"),
    include_str!("../../tables/system.txt"),
    include_str!("../../tables/xtype-alu.txt"),
    include_str!("../../tables/xtype-bits.txt"),
    include_str!("../../tables/xtype-float.txt"),
    include_str!("../../tables/xtype-multiply.txt"),
];

/// Words are looked up by this many of their top bits.
const INDEX_BITS: u32 = 11;
const INDEX_SHIFT: u32 = u32::BITS - INDEX_BITS;

static FORMS: LazyLock<Vec<Form>> = LazyLock::new(|| {
    let mut forms = Vec::new();
    for table in SCALAR_TABLES.iter().chain(hvx::TABLES) {
        // The tables are part of the program, and every test of this crate reads them.
        read(table, &mut forms)
            .unwrap_or_else(|fault| panic!("a built-in instruction table is wrong: {fault}"));
    }
    forms
});

/// The forms that a word's top bits allow. Those with more fixed bits come first, so a special case wins.
static INDEX: LazyLock<Vec<Vec<&'static Form>>> = LazyLock::new(|| {
    let mut whole: Vec<&Form> = forms().iter().filter(|form| form.group.is_none()).collect();
    whole.sort_by_key(|form| Reverse(form.mask.count_ones()));
    let mut index = vec![Vec::new(); 1 << INDEX_BITS];
    for form in whole {
        let free = !form.mask >> INDEX_SHIFT;
        for varied in (0..=free).filter(|varied| varied & !free == 0) {
            index[(form.bits >> INDEX_SHIFT | varied) as usize].push(form);
        }
    }
    index
});

static HALVES: LazyLock<Vec<&'static Form>> =
    LazyLock::new(|| forms().iter().filter(|form| form.group.is_some()).collect());

/// Every form of every table.
pub fn forms() -> &'static [Form] {
    &FORMS
}

/// The form of a whole word. Where two share an encoding, the extendable one is for after an extender.
pub(crate) fn find(word: u32, extended: bool) -> Option<&'static Form> {
    let candidates = INDEX[(word >> INDEX_SHIFT) as usize].iter().copied();
    let mut matching = candidates.filter(|form| word & form.mask == form.bits);
    let first = matching.next()?;
    if extended && !first.is_extendable() { matching.next().or(Some(first)) } else { Some(first) }
}

/// The form of half a duplex.
pub(crate) fn find_half(group: Group, half: u32) -> Option<&'static Form> {
    HALVES.iter().copied().find(|form| form.group == Some(group) && half & form.mask == form.bits)
}

fn read(table: &str, forms: &mut Vec<Form>) -> Result<(), String> {
    let mut unit = None;
    let mut names: Vec<(String, String)> = Vec::new();
    for line in table.lines().map(str::trim).filter(|line| !line.is_empty() && !line.starts_with('#')) {
        let in_line = |fault: String| format!("{fault}, in `{line}`");
        let line = &names.iter().fold(line.to_owned(), |line, (name, text)| line.replace(name, text));
        if let Some((name, text)) = line.strip_prefix("let ").and_then(|rest| rest.split_once(" = ")) {
            // A later meaning wins, and so does a longer name that starts with a shorter one.
            names.insert(0, (format!("${name}"), text.to_owned()));
            names.sort_by_key(|(name, _)| Reverse(name.len()));
            continue;
        }
        if let Some(heading) = line.strip_prefix('[') {
            unit = Some(read_unit(heading.trim_end_matches(']')).map_err(in_line)?);
            continue;
        }
        let unit = unit.ok_or_else(|| in_line("no [unit] stands before the row".into()))?;
        for member in family::expand(line).map_err(in_line)? {
            forms.push(syntax::read(&member, unit, forms.len()).map_err(in_line)?);
        }
    }
    Ok(())
}

fn read_unit(heading: &str) -> Result<Unit, String> {
    let mut words = heading.split_whitespace();
    Ok(match words.next().unwrap_or_default() {
        "alu32" => Unit::Alu32,
        "xtype" => Unit::Xtype,
        "load" => Unit::Load,
        "store" => Unit::Store,
        "jump" => Unit::Jump,
        "control" => Unit::Control,
        "system" => Unit::System,
        "dma" => Unit::Dma,
        "hmx" => Unit::Hmx,
        "hvx" => {
            let mut resources = HvxResources::default();
            for word in words {
                *match word {
                    "alu" => &mut resources.alu,
                    "multiply" => &mut resources.multiply,
                    "shift" => &mut resources.shift,
                    "permute" => &mut resources.permute,
                    "load" => &mut resources.load,
                    "store" => &mut resources.store,
                    "double" => &mut resources.double,
                    _ => return Err(format!("no HVX resource is called {word}")),
                } = true;
            }
            Unit::Hvx(resources)
        }
        other => return Err(format!("no unit is called {other}")),
    })
}
