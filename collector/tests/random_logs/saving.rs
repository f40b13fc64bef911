//! What happens to a log between the backend and the file.

use std::io::Write;

use fastrand::Rng;

use crate::records::pick;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Prefix {
    None,
    Llama,
    Coloured,
    Logcat,
    App,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Text {
    Utf8,
    Crlf,
    DoubleCr,
    Marked,
    Utf16Little,
    Utf16Big,
    /// Wrapped at this width, decorated, and in UTF-16.
    PowerShell(usize),
    /// Wrapped at this width, and copied without the spaces at the lines' ends.
    Terminal(usize),
    /// Wrapped between words.
    Words(usize),
    /// Each line is a field of a JSON object, with `>` escaped as Go does it.
    Json,
    Logfmt,
    /// A container's JSON around an application's logfmt.
    Nested,
    /// An application's fields follow each line, without quotes.
    Suffixed,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Packing {
    None,
    Gzip,
    Zstd,
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Saving {
    pub(crate) prefix: Prefix,
    /// Whether the program's own output lands between the lines and in front of them.
    pub(crate) has_chatter: bool,
    pub(crate) text: Text,
    pub(crate) packing: Packing,
}

impl Saving {
    pub(crate) const CLEAN: Self =
        Self { prefix: Prefix::None, has_chatter: false, text: Text::Utf8, packing: Packing::None };

    pub(crate) fn random(rng: &mut Rng) -> Self {
        let wrapped = Text::PowerShell(rng.usize(79..200));
        let text = pick(
            rng,
            &[
                Text::Utf8,
                Text::Crlf,
                Text::DoubleCr,
                Text::Marked,
                Text::Utf16Little,
                Text::Utf16Big,
                wrapped,
            ],
        );
        let prefixes = [Prefix::None, Prefix::Llama, Prefix::Coloured, Prefix::Logcat, Prefix::App];
        Self {
            prefix: pick(rng, &prefixes[..if text == wrapped { 2 } else { prefixes.len() }]),
            has_chatter: rng.bool() && text != wrapped,
            text,
            packing: pick(rng, &[Packing::None, Packing::None, Packing::Gzip, Packing::Zstd]),
        }
    }

    /// Each of `runs` starts its clock afresh.
    pub(crate) fn save(self, runs: &[&[String]], rng: &mut Rng) -> Vec<u8> {
        let mut bytes = Vec::new();
        for (index, line) in runs.iter().flat_map(|lines| lines.iter().enumerate()) {
            if self.has_chatter && rng.u8(..4) == 0 {
                let chatter: [&[u8]; 4] =
                    [b"Once upon", b" a time \xe2\x80", b"\xff\xfe?", b"slot update: n_past = 12\n"];
                bytes.extend(pick(rng, &chatter[usize::from(bytes.is_empty()) * 3..]));
            }
            bytes.extend(self.prefix.put_before(line, 2_000_000 + 700 * index as u64).bytes());
        }
        self.packing.pack(self.text.encode(&bytes))
    }
}

impl Prefix {
    fn put_before(self, line: &str, usec: u64) -> String {
        let seconds = usec / 1_000_000;
        let millis = usec / 1000 % 1000;
        let stamp = format!("{}.{:02}.{millis:03}.{:03}", seconds / 60, seconds % 60, usec % 1000);
        match self {
            Self::None => format!("{line}\n"),
            Self::Llama => format!("{stamp} D {line}\n"),
            Self::Coloured => format!("\x1b[34m{stamp}\x1b[0m \x1b[33mD {line}\n\x1b[0m"),
            Self::Logcat => format!(
                "12-24 18:{:02}:{:02}.{millis:03}  411  430 D llama: {line}\n",
                seconds / 60,
                seconds % 60
            ),
            Self::App => format!("[npu] {}\n", line.trim_start_matches("ggml-hex: ")),
        }
    }
}

impl Text {
    fn encode(self, bytes: &[u8]) -> Vec<u8> {
        let with_ends = |end: &[u8]| bytes.split(|byte| *byte == b'\n').collect::<Vec<_>>().join(end);
        let utf16 = |text: &str, order: fn(u16) -> [u8; 2]| -> Vec<u8> {
            format!("\u{feff}{}", text.replace('\n', "\r\n")).encode_utf16().flat_map(order).collect()
        };
        let text = String::from_utf8_lossy(bytes);
        match self {
            Self::Utf8 => bytes.to_vec(),
            Self::Crlf => with_ends(b"\r\n"),
            Self::DoubleCr => with_ends(b"\r\r\n"),
            Self::Marked => [b"\xef\xbb\xbf", bytes].concat(),
            Self::Utf16Little => utf16(&text, u16::to_le_bytes),
            Self::Utf16Big => utf16(&text, u16::to_be_bytes),
            Self::Terminal(width) => each_line(&text, |line| {
                let characters: Vec<char> = line.chars().collect();
                let pieces = characters.chunks(width).map(String::from_iter);
                pieces.map(|piece| piece.trim_end().to_owned()).collect::<Vec<_>>().join("\n")
            }),
            Self::Words(width) => each_line(&text, |line| wrapped_between_words(line, width)),
            Self::Json => each_line(&text, as_json),
            Self::Logfmt => each_line(&text, as_logfmt),
            Self::Nested => each_line(&text, |line| as_json(&as_logfmt(line))),
            Self::Suffixed => each_line(&text, |line| format!("{line} level=debug pid=7")),
            Self::PowerShell(width) => utf16(&as_powershell_writes(&text, width), u16::to_le_bytes),
        }
    }
}

fn each_line(text: &str, change: impl Fn(&str) -> String) -> Vec<u8> {
    text.lines().flat_map(|line| (change(line) + "\n").into_bytes()).collect()
}

fn as_json(line: &str) -> String {
    serde_json::json!({"stream": "stderr", "log": format!("{line}\n"), "pid": 7})
        .to_string()
        .replace('>', "\\u003e")
}

fn as_logfmt(line: &str) -> String {
    format!("level=debug msg={} source=\"npu\"", serde_json::Value::from(line)).replace("\\u001b", "\\x1b")
}

fn wrapped_between_words(line: &str, width: usize) -> String {
    let mut pieces: Vec<String> = Vec::new();
    for word in line.split(' ') {
        match pieces.last_mut().filter(|piece| piece.len() + word.len() < width) {
            Some(piece) => piece.extend([" ", word]),
            None => pieces.push(word.to_owned()),
        }
    }
    pieces.join("\n")
}

fn as_powershell_writes(text: &str, width: usize) -> String {
    let (first, rest) = text.split_once('\n').unwrap_or((text, ""));
    let decorated = format!(
        "llama-cli.exe : {first}\nAt line:1 char:1\n+ llama-cli.exe -v 2> run.log\n+ ~~~~~~~~~~~~~\n    \
         + CategoryInfo          : NotSpecified: (:String) [], RemoteException\n    \
         + FullyQualifiedErrorId : NativeCommandError\n \n{rest}"
    );
    let mut wrapped = String::new();
    for line in decorated.lines() {
        for piece in line.chars().collect::<Vec<_>>().chunks(width) {
            wrapped.extend(piece.iter().chain(&['\n']));
        }
    }
    wrapped
}

impl Packing {
    fn pack(self, bytes: Vec<u8>) -> Vec<u8> {
        match self {
            Self::None => bytes,
            Self::Gzip => {
                let mut gzip = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
                gzip.write_all(&bytes).unwrap();
                gzip.finish().unwrap()
            }
            Self::Zstd => zstd::encode_all(&bytes[..], 1).unwrap(),
        }
    }
}
