//! What is known of a library's code without running it.

use std::fmt;
use std::sync::Arc;

use serde::Serialize;

/// A function, and the line that it has reached. Both names are foreign text.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize)]
#[non_exhaustive]
pub struct SourceFrame {
    /// The function, which may have been inlined.
    pub function: Arc<str>,
    /// The path as the compiler saw it. `None` without debug information.
    pub file: Option<Arc<str>>,
    /// From 1. `None` also for code that the compiler ties to no line.
    pub line: Option<u32>,
}

impl SourceFrame {
    /// A frame with a line only if it has a file too.
    pub fn new(function: Arc<str>, file: Option<Arc<str>>, line: Option<u32>) -> Self {
        Self { function, line: line.filter(|_| file.is_some()), file }
    }

    /// The file's name without its folders.
    pub fn file_name(&self) -> Option<&str> {
        self.file.as_deref().map(file_name)
    }

    /// `conv.c:42`.
    pub fn place(&self) -> Option<String> {
        Some(format!("{}:{}", self.file_name()?, self.line?))
    }
}

/// `pack_rows (conv.c:42)`, or the function alone.
impl fmt::Display for SourceFrame {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.place() {
            Some(place) => write!(f, "{} ({place})", self.function),
            None => f.write_str(&self.function),
        }
    }
}

/// The last part of a path from any system.
pub fn file_name(path: &str) -> &str {
    path.rsplit(['/', '\\']).next().unwrap_or(path)
}

/// A routine that the compiler calls for what the processor has no instruction for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum Helper {
    /// Arithmetic on `double`, or a conversion from or to half floats.
    SoftFloat,
    /// An integer division or remainder.
    Divide,
}

impl Helper {
    /// The kind of the routine with this name, if it is one.
    pub fn named(function: &str) -> Option<Self> {
        const FLOAT_STARTS: [&str; 6] = ["extend", "trunc", "fix", "float", "gnu_h2f", "gnu_f2h"];
        const FLOAT_ENDS: [&str; 7] = ["df2", "df3", "sf2", "sf3", "dc3", "sc3", "sqrtf"];
        const INTEGER_ENDS: [&str; 4] = ["si3", "di3", "si4", "di4"];
        let name = function.strip_prefix("__")?;
        let ends_in = |ends: &[&str]| ends.iter().any(|end| name.ends_with(end));
        if ends_in(&INTEGER_ENDS) && (name.contains("div") || name.contains("mod")) {
            return Some(Self::Divide);
        }
        let converts = FLOAT_STARTS.iter().any(|start| name.starts_with(start));
        (converts || ends_in(&FLOAT_ENDS)).then_some(Self::SoftFloat)
    }

    /// `soft float` or `software divide`.
    pub fn label(self) -> &'static str {
        match self {
            Self::SoftFloat => "soft float",
            Self::Divide => "software divide",
        }
    }
}

/// A place where a thread can spend time: a packet, or a function of the DSP's system.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Site {
    /// The packet's offset in its library. `None` for the system's functions, and for the stubs that call them.
    pub address: Option<u32>,
    /// The innermost inlined function first, and last the one that was really called.
    pub frames: Vec<SourceFrame>,
    /// Of [`Self::SLOTS`] at most. Constant extenders do not count.
    pub instructions: u8,
    /// The HVX units that it holds, of [`Self::HVX_UNITS`].
    pub hvx_units: u8,
    /// Its vector loads and stores at a fixed place on the stack.
    pub vector_spills: u8,
    /// The first packet of each loop around it, the outermost first.
    pub loops: Vec<u32>,
}

impl Site {
    /// The instructions that a packet can hold.
    pub const SLOTS: u8 = 4;
    /// Two multipliers, the shifter and the permute network.
    pub const HVX_UNITS: u8 = 4;

    /// The function that was really called.
    pub fn function(&self) -> &str {
        self.frames.last().map_or("?", |frame| &frame.function)
    }
}

/// A packet of a [`Listing`].
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct ListedPacket {
    /// Where it is, and what it holds.
    #[serde(flatten)]
    pub site: Site,
    /// A line for each instruction. A call names its target.
    pub text: Vec<String>,
    /// Such as `:endloop0`, or empty.
    pub suffix: &'static str,
    /// The kind of the compiler's routine that it calls.
    pub helper: Option<Helper>,
    /// Its words that are no known instruction.
    pub unknown_words: u8,
}

/// A function's packets, by rising address.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Listing {
    /// The function's symbol, or `code_0x1f40` where it has none.
    pub name: String,
    /// Its offset in the library.
    pub address: u32,
    /// Its length.
    pub bytes: u32,
    /// Data and zero padding among them are left out.
    pub packets: Vec<ListedPacket>,
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn helpers_are_told_by_their_names() {
        for name in ["__hexagon_udivsi3", "__hexagon_moddi3", "__udivmoddi4"] {
            assert_eq!(Helper::named(name), Some(Helper::Divide), "{name}");
        }
        for name in ["__hexagon_divdf3", "__truncsfhf2", "__gnu_h2f_ieee", "__hexagon_sqrtf", "__muldc3"] {
            assert_eq!(Helper::named(name), Some(Helper::SoftFloat), "{name}");
        }
        for name in ["sqrtf", "divsi3", "__wrap_malloc", "__save_r16_through_r23", "__popcountsi2"] {
            assert_eq!(Helper::named(name), None, "{name}");
        }
    }
}
