//! Bytes as they were saved become UTF-8. Compression and encoding are told by content, not by name.

use std::io::{self, Cursor, Read};

use encoding_rs::{UTF_16BE, UTF_16LE};
use encoding_rs_io::DecodeReaderBytesBuilder;

type Source = Box<dyn Read + Send>;

const SNIFFED_BYTES: u64 = 8;
/// A compressed file inside a compressed file happens; an endless nest is an attack.
const MAX_LAYERS: usize = 3;

/// Undoes gzip, zstd and UTF-16, and drops a byte-order mark. Invalid UTF-8 passes through.
pub fn decode(source: impl Read + Send + 'static) -> io::Result<Box<dyn Read + Send>> {
    let mut source: Source = Box::new(source);
    for _ in 0..=MAX_LAYERS {
        let mut head = Vec::new();
        source.by_ref().take(SNIFFED_BYTES).read_to_end(&mut head)?;
        let whole = Cursor::new(head.clone()).chain(source);
        source = match head[..] {
            [0x1f, 0x8b, ..] => Box::new(flate2::read::MultiGzDecoder::new(whole)),
            [0x28, 0xb5, 0x2f, 0xfd, ..] | [0x50..=0x5f, 0x2a, 0x4d, 0x18, ..] => {
                Box::new(zstd::Decoder::new(whole)?)
            }
            _ => return text(&head, Box::new(whole)),
        };
    }
    Err(unsupported("it is compressed many times over: unpack it first"))
}

fn text(head: &[u8], mut source: Source) -> io::Result<Source> {
    let encoding = match head {
        [b'P', b'K', 3, 4, ..] => {
            return Err(unsupported("it is a zip archive or a workbook: unpack it, or save it as text"));
        }
        [0xfd, b'7', b'z', b'X', b'Z', ..] => {
            return Err(unsupported("it is compressed with xz: unpack it with unxz"));
        }
        [b'B', b'Z', b'h', _, b'1', b'A', ..] => {
            return Err(unsupported("it is compressed with bzip2: unpack it with bunzip2"));
        }
        [0xff, 0xfe, 0, 0, ..] | [0, 0, 0xfe, 0xff, ..] => {
            return Err(unsupported("it is UTF-32: save it as UTF-8"));
        }
        [0xff, 0xfe, ..] | [1..=0x7f, 0, 1..=0x7f, 0, ..] => UTF_16LE,
        [0xfe, 0xff, ..] | [0, 1..=0x7f, 0, 1..=0x7f, ..] => UTF_16BE,
        [0xef, 0xbb, 0xbf, ..] => return source.read_exact(&mut [0; 3]).map(|()| source),
        _ => return Ok(source),
    };
    Ok(Box::new(DecodeReaderBytesBuilder::new().encoding(Some(encoding)).strip_bom(true).build(source)))
}

fn unsupported(why: &str) -> io::Error {
    io::Error::new(io::ErrorKind::Unsupported, why)
}
