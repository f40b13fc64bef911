//! hexprof's side of `hexprof_knob.h`: the variable that sets a knob, and the line that reports it.

const VARIABLE_PREFIX: &str = "GGML_HEXAGON_KNOB_";
const LINE_START: &str = "hexprof-knob ";

/// One use of a knob, as the header logs it.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct KnobLine {
    /// In lower case, as `tune` prints it.
    pub name: String,
    /// The value that the planner went on with.
    pub used: i64,
    /// The value that it had chosen itself.
    pub planned: i64,
}

impl KnobLine {
    /// Other output may stand before it on the line.
    pub fn parse(line: &str) -> Option<Self> {
        let (_, rest) = line.split_once(LINE_START)?;
        let [variable, "used", used, "planned", planned] = rest.split_whitespace().collect::<Vec<_>>()[..]
        else {
            return None;
        };
        Some(Self {
            name: variable.strip_prefix(VARIABLE_PREFIX)?.to_lowercase(),
            used: used.parse().ok()?,
            planned: planned.parse().ok()?,
        })
    }

    pub(crate) fn variable(name: &str) -> String {
        format!("{VARIABLE_PREFIX}{}", name.to_uppercase())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_knobs_line_is_read_after_other_output() {
        let line =
            KnobLine::parse("  ADD(): hexprof-knob GGML_HEXAGON_KNOB_CT used 8 planned 128\r").unwrap();
        assert_eq!(line, KnobLine { name: "ct".to_owned(), used: 8, planned: 128 });
        assert_eq!(KnobLine::variable(&line.name), "GGML_HEXAGON_KNOB_CT");
        assert_eq!(KnobLine::parse("hexprof-knob GGML_HEXAGON_KNOB_CT used 8"), None);
    }
}
