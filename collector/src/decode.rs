//! Bytes as they were saved become UTF-8. Compression and encoding are told by content, not by name.

use std::io::{self, Cursor, Read};

use encoding_rs::{UTF_16BE, UTF_16LE};
use encoding_rs_io::DecodeReaderBytesBuilder;

type ByteSource = Box<dyn Read + Send>;

const SNIFFED_BYTES: u64 = 8;
/// A compressed file inside a compressed file happens; an endless nest is an attack.
const MAX_LAYERS: usize = 3;

// The bytes that each kind of file starts with.
const GZIP: &[u8] = b"\x1f\x8b";
const ZSTD: &[u8] = b"\x28\xb5\x2f\xfd";
const ZIP: &[u8] = b"PK\x03\x04";
const XZ: &[u8] = b"\xfd7zXZ";
const UTF_32LE_MARK: &[u8] = b"\xff\xfe\0\0";
const UTF_32BE_MARK: &[u8] = b"\0\0\xfe\xff";
const UTF_16LE_MARK: &[u8] = b"\xff\xfe";
const UTF_16BE_MARK: &[u8] = b"\xfe\xff";
const UTF_8_MARK: &[u8] = b"\xef\xbb\xbf";
const LAST_ASCII: u8 = 0x7f;

/// Undoes gzip, zstd and UTF-16, and drops a byte-order mark. Invalid UTF-8 passes through.
pub fn decode(source: impl Read + Send + 'static) -> io::Result<Box<dyn Read + Send>> {
    let mut source: ByteSource = Box::new(source);
    for _ in 0..=MAX_LAYERS {
        let mut head = Vec::new();
        source.by_ref().take(SNIFFED_BYTES).read_to_end(&mut head)?;
        let whole = Cursor::new(head.clone()).chain(source);
        let is_skippable_zstd_frame = matches!(head[..], [0x50..=0x5f, 0x2a, 0x4d, 0x18, ..]);
        source = if head.starts_with(GZIP) {
            Box::new(flate2::read::MultiGzDecoder::new(whole))
        } else if head.starts_with(ZSTD) || is_skippable_zstd_frame {
            Box::new(zstd::Decoder::new(whole)?)
        } else {
            return text(&head, Box::new(whole));
        };
    }
    Err(unsupported("it is compressed many times over: unpack it first"))
}

fn text(head: &[u8], mut source: ByteSource) -> io::Result<ByteSource> {
    let encoding = match head {
        _ if head.starts_with(ZIP) => {
            return Err(unsupported("it is a zip archive or a workbook: unpack it, or save it as text"));
        }
        _ if head.starts_with(XZ) => {
            return Err(unsupported("it is compressed with xz: unpack it with unxz"));
        }
        [b'B', b'Z', b'h', _, b'1', b'A', ..] => {
            return Err(unsupported("it is compressed with bzip2: unpack it with bunzip2"));
        }
        _ if head.starts_with(UTF_32LE_MARK) || head.starts_with(UTF_32BE_MARK) => {
            return Err(unsupported("it is UTF-32: save it as UTF-8"));
        }
        _ if head.starts_with(UTF_16LE_MARK) => UTF_16LE,
        _ if head.starts_with(UTF_16BE_MARK) => UTF_16BE,
        // Without a mark, UTF-16 shows in the null byte beside each ASCII character.
        [1..=LAST_ASCII, 0, 1..=LAST_ASCII, 0, ..] => UTF_16LE,
        [0, 1..=LAST_ASCII, 0, 1..=LAST_ASCII, ..] => UTF_16BE,
        _ if head.starts_with(UTF_8_MARK) => {
            return source.read_exact(&mut [0; UTF_8_MARK.len()]).map(|()| source);
        }
        _ => return Ok(source),
    };
    Ok(Box::new(DecodeReaderBytesBuilder::new().encoding(Some(encoding)).strip_bom(true).build(source)))
}

fn unsupported(why: &str) -> io::Error {
    io::Error::new(io::ErrorKind::Unsupported, why)
}
