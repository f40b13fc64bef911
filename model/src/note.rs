//! The `# hexprof` lines that `record` and the executor add to a log. `Display` writes one and
//! [`Note::parse`] reads it, so the format stands in this file alone.

use std::fmt;
use std::str::{FromStr, SplitWhitespace};

use crate::code::CodeNote;
use crate::{Cycles, Direction, Hazard, HostTime, KernelParams, Region, Transfer, Wait, WaitCause};

/// The format of captures that this release writes, and the latest that it reads.
pub const FORMAT_VERSION: u32 = 1;

/// Keys of `# hexprof set` lines.
pub mod setting {
    /// The command that ran.
    pub const COMMAND: &str = "command";
    /// A preset's name such as `v79`, or the name in a chip file.
    pub const CHIP: &str = "chip";
    /// Present in the executor's logs.
    pub const SIMULATED: &str = "simulated";
    /// The eight PMU event ids, separated by commas.
    pub const PMU_IDS: &str = "pmu-ids";
    /// The ids among those that the executor does not count. Their slots hold 0.
    pub const PMU_NOT_MODELLED: &str = "pmu-not-modelled";
    /// Marks a capture, which must end with [`ENDED`].
    pub const TARGET: &str = "target";
    /// The [`TARGET`] of a run on the emulator.
    pub const EMULATOR: &str = "emulator";
    /// The path of the Hexagon library that the emulator ran.
    pub const LIBRARY: &str = "library";
    /// That library's SHA-256, in hexadecimal.
    pub const LIBRARY_SHA256: &str = "library-sha256";
    /// How a capture ended: [`ENDED_WELL`], or what went wrong.
    pub const ENDED: &str = "ended";
    /// The value of [`ENDED`] after a program that succeeded.
    pub const ENDED_WELL: &str = "exit 0";
    /// How the value of [`ENDED`] starts if the program's exit status follows.
    pub const ENDED_WITH_STATUS: &str = "exit ";
    /// How it starts if the signal that killed the program follows.
    pub const ENDED_BY_SIGNAL: &str = "killed by ";
    /// The backend's variables are keys under their own names, which start with this.
    pub const BACKEND_PREFIX: &str = "GGML_HEXAGON_";
}

/// The notes that name a session describe that session's next op line.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub enum Note {
    /// Starts a run.
    Format(u32),
    /// A setting of the run, for [`RunInfo::settings`](crate::RunInfo::settings).
    Set {
        /// One word. [`setting`] has those that hexprof reads.
        key: String,
        /// The rest of the line.
        value: String,
    },
    /// When the next batch's first line reached the host.
    Arrival(HostTime),
    /// The tiling that the executor used.
    Plan {
        /// The name of the op's session.
        session: String,
        /// For [`Truth::plan`](crate::Truth::plan).
        plan: KernelParams,
    },
    /// One part of the op's layout in VTCM.
    Region {
        /// The name of the op's session.
        session: String,
        /// The part's name, offset and size.
        region: Region,
    },
    /// One of the op's DMA descriptors.
    Transfer {
        /// The name of the op's session.
        session: String,
        /// What it moved, and when.
        transfer: Transfer,
    },
    /// One of the times that a thread of the op spun.
    Wait {
        /// The name of the op's session.
        session: String,
        /// Which thread waited, for what, and when.
        wait: Wait,
    },
    /// A part of the emulator's profile of the code.
    Code {
        /// The name of the op's session.
        session: String,
        /// That part of the profile.
        note: CodeNote,
    },
    /// Stands before the line of its op, if it has one.
    Hazard(Hazard),
    /// What the emulated NPU sent to its log.
    Message {
        /// Whether it was sent as an error.
        is_error: bool,
        /// The message, on one line.
        text: String,
    },
}

/// A note of a known kind that cannot be read.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("its fields are missing or malformed")]
#[non_exhaustive]
pub struct NoteError;

const DIRECTIONS: [(Direction, &str); 3] =
    [(Direction::Read, "read"), (Direction::Write, "write"), (Direction::Copy, "copy")];
const CAUSES: [(WaitCause, &str); 3] =
    [(WaitCause::Dma, "dma"), (WaitCause::Hmx, "hmx"), (WaitCause::Join, "join")];
const LEVELS: [(bool, &str); 2] = [(false, "info"), (true, "error")];

impl Note {
    /// What every note's line starts with.
    pub const PREFIX: &str = "# hexprof ";

    /// A [`Note::Set`]. `key` must be one word.
    pub fn set(key: impl Into<String>, value: impl Into<String>) -> Self {
        Self::Set { key: key.into(), value: value.into() }
    }

    /// Reads the text after [`Self::PREFIX`]. A kind of note from a later release gives `Ok(None)`.
    pub fn parse(text: &str) -> Result<Option<Self>, NoteError> {
        let (kind, rest) = text.split_once(' ').unwrap_or((text, ""));
        let mut words = Words(rest.split_whitespace());
        Ok(Some(match kind {
            "format" => Self::Format(words.next()?),
            "arrival" => Self::Arrival(HostTime(words.next()?)),
            "set" => {
                let (key, value) = rest.split_once(' ').ok_or(NoteError)?;
                Self::set(key, serde_json::from_str::<String>(value).map_err(|_| NoteError)?)
            }
            "plan" => Self::Plan { session: words.next()?, plan: KernelParams::new(&words.rest()) },
            "region" => Self::Region {
                session: words.next()?,
                region: Region { offset: words.next()?, bytes: words.next()?, name: words.rest() },
            },
            "transfer" => Self::Transfer {
                session: words.next()?,
                transfer: Transfer {
                    thread: words.next()?,
                    direction: words.one_of(&DIRECTIONS)?,
                    operand: words.next()?,
                    bytes: words.next()?,
                    start: Cycles(words.next()?),
                    end: Cycles(words.next()?),
                },
            },
            "wait" => Self::Wait {
                session: words.next()?,
                wait: Wait {
                    thread: words.next()?,
                    cause: words.one_of(&CAUSES)?,
                    start: Cycles(words.next()?),
                    end: Cycles(words.next()?),
                },
            },
            "code" => {
                let (session, note) = rest.split_once(' ').ok_or(NoteError)?;
                return Ok(CodeNote::parse(note)?.map(|note| Self::Code { session: session.into(), note }));
            }
            "hazard" => Self::Hazard(serde_json::from_str(rest).map_err(|_| NoteError)?),
            "message" => {
                let (_, text) = rest.split_once(' ').ok_or(NoteError)?;
                let text = serde_json::from_str(text).map_err(|_| NoteError)?;
                Self::Message { is_error: words.one_of(&LEVELS)?, text }
            }
            _ => return Ok(None),
        }))
    }
}

/// The whole line, without its newline.
impl fmt::Display for Note {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(Self::PREFIX)?;
        match self {
            Self::Format(version) => write!(f, "format {version}"),
            Self::Arrival(time) => write!(f, "arrival {}", time.0),
            Self::Set { key, value } => write!(f, "set {key} {}", inert_json(value)?),
            Self::Code { session, note } => write!(f, "code {session} {note}"),
            Self::Hazard(hazard) => write!(f, "hazard {}", inert_json(hazard)?),
            Self::Message { is_error, text } => {
                write!(f, "message {} {}", word_for(&LEVELS, is_error), inert_json(text)?)
            }
            Self::Plan { session, plan } => write!(f, "plan {session} {}", plan.text()),
            Self::Region { session, region: Region { name, offset, bytes } } => {
                write!(f, "region {session} {offset} {bytes} {name}")
            }
            Self::Transfer { session, transfer } => {
                let Transfer { thread, direction, operand, bytes, start, end } = transfer;
                let direction = word_for(&DIRECTIONS, direction);
                write!(f, "transfer {session} {thread} {direction} {operand} {bytes} {} {}", start.0, end.0)
            }
            Self::Wait { session, wait: Wait { thread, cause, start, end } } => {
                write!(f, "wait {session} {thread} {} {} {}", word_for(&CAUSES, cause), start.0, end.0)
            }
        }
    }
}

/// No reader, ours or upstream's, may take a note's text for a profile line.
pub(crate) fn inert_json(value: &impl serde::Serialize) -> Result<String, fmt::Error> {
    let json = serde_json::to_string(value).map_err(|_| fmt::Error)?;
    let defuse = |json: String, word| json.replace(&format!("{word}-"), &format!("{word}\\u002d"));
    Ok(["profile", "trace", ": op"].into_iter().fold(json, defuse))
}

fn word_for<T: PartialEq>(table: &[(T, &'static str)], value: &T) -> &'static str {
    table.iter().find(|row| row.0 == *value).map_or("?", |row| row.1)
}

struct Words<'a>(SplitWhitespace<'a>);

impl Words<'_> {
    fn next<T: FromStr>(&mut self) -> Result<T, NoteError> {
        self.0.next().and_then(|word| word.parse().ok()).ok_or(NoteError)
    }

    fn one_of<T: Copy>(&mut self, table: &[(T, &str)]) -> Result<T, NoteError> {
        let word = self.0.next();
        table.iter().find(|row| Some(row.1) == word).map(|row| row.0).ok_or(NoteError)
    }

    fn rest(&mut self) -> String {
        self.0.by_ref().collect::<Vec<_>>().join(" ")
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Users keep these lines in their captures: they must stay readable as they stand here.
    const FORMAT_1: [&str; 9] = [
        "# hexprof format 1",
        r#"# hexprof set command "grep \"profile\u002dop \"\nx""#,
        "# hexprof arrival 1500",
        "# hexprof plan HTP0 window planner cost ct 26",
        "# hexprof region HTP0 2048 4096 activations 0",
        "# hexprof transfer HTP0:1 3 write 2 8192 100 250",
        "# hexprof wait HTP0 0 hmx 10 90",
        r#"# hexprof hazard {"kind":"thread-race","op":"ADD 8 x 8 -> 8","text":"a and b"}"#,
        r#"# hexprof message error "main.c:7:  no VTCM""#,
    ];

    #[test]
    fn every_note_reads_back_as_it_was_written() {
        for line in FORMAT_1 {
            let note = Note::parse(line.strip_prefix(Note::PREFIX).unwrap()).unwrap().unwrap();
            assert_eq!(note.to_string(), line);
        }
    }

    #[test]
    fn later_kinds_are_skipped_and_cut_notes_refused() {
        assert_eq!(Note::parse("voltage 3"), Ok(None));
        assert_eq!(Note::parse("wait HTP0 0 hmx 10"), Err(NoteError));
    }
}
