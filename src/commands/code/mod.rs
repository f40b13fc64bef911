//! `hexprof code`.

mod capture;
mod library;

use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};

use anyhow::Result;
use clap::Args;

use crate::failure::wrong_usage;
use crate::files;
use crate::flags::{FormatFlag, LogFlags, SourceFlag};

/// A Hexagon library's functions and spills, or the hot functions, loops and lines of an emulated run
#[derive(Args, Default)]
#[command(after_help = "Examples:
  hexprof code libggml-htp-v75.so
  hexprof code libggml-htp-v75.so --function op_rope
  hexprof code libggml-htp-v75.so --address 0xe1051a30 --base 0xe1000000
  hexprof code emu.log --filter '^CONV_2D'
  hexprof code emu.log --filter '^CONT' --function copy_rows")]
pub(crate) struct Code {
    /// A library compiled for Hexagon, or a capture from the emulator, or - for a capture on standard input
    #[arg(value_name = "LIB|LOG")]
    input: PathBuf,
    /// List this function's packets beside their source lines. May be repeated
    #[arg(long, value_name = "NAME")]
    function: Vec<String>,
    /// Find the function and line of this address in a library, in hex. May be repeated
    #[arg(long, value_name = "HEX", value_delimiter = ',', value_parser = hex)]
    address: Vec<u32>,
    /// Where the library was loaded, if --address is not an offset in it
    #[arg(long, value_name = "HEX", value_parser = hex, requires = "address")]
    base: Option<u32>,
    /// For --function on a capture: the library that ran, if it is no longer where the capture says
    #[arg(long, value_name = "LIB", requires = "function")]
    library: Option<PathBuf>,
    #[command(flatten)]
    sources: SourceFlag,
    /// List this many rows of each table; JSON has them all [default: 30 of a library, 10 of a capture]
    #[arg(short = 'n', long, value_name = "N")]
    top: Option<usize>,
    #[command(flatten)]
    format: FormatFlag,
    #[command(flatten)]
    flags: LogFlags,
}

impl Code {
    pub(crate) fn run(self) -> Result<()> {
        if !is_code(&self.input) {
            return capture::show(&self);
        }
        if self.library.is_some() || self.flags.selection.is_given() {
            return Err(wrong_usage(
                "--library and the flags that select ops are for a capture. In a library, use --function",
            ));
        }
        library::show(&self)
    }
}

/// What `hexprof code LOG` prints.
pub(crate) fn print_summary(log: &Path, format: FormatFlag) -> Result<()> {
    capture::show(&Code { input: log.into(), format, ..Code::default() })
}

/// Whether the loader should read it, or say why it cannot. Anything but a regular file can be read only once,
/// and is taken for a capture.
fn is_code(path: &Path) -> bool {
    const ELF: [u8; 4] = *b"\x7fELF";
    let mut start = [0; ELF.len()];
    let mut read_start = || File::open(path).and_then(|mut file| file.read_exact(&mut start));
    ["so", "o", "a", "elf", "c", "cpp"].iter().any(|extension| files::has_extension(path, extension))
        || path.is_file() && read_start().is_ok() && start == ELF
}

fn hex(text: &str) -> Result<u32, String> {
    let digits = text.strip_prefix("0x").or(text.strip_prefix("0X")).unwrap_or(text);
    u32::from_str_radix(digits, 16).map_err(|_| "write a 32-bit address in hex, such as 0x51a30".to_owned())
}
