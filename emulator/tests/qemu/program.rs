//! One static program that runs in the emulator and in QEMU, on the same data at the same address.
//!
//! The data outlives a run that stops, so the caller can see how far it came.

use std::fs::{self, File};
use std::io::{Read, Write};
use std::path::PathBuf;
use std::process::{Command, Stdio};
use std::sync::{Arc, LazyLock};

use hexprof_emulator::{Library, Machine, Options};
use hexprof_model::chip::Chip;
use tempfile::TempDir;

use crate::toolchain;

/// Where the section `.fixed` lies, for code that must know its address.
pub(crate) const FIXED: u32 = 0x0080_0000;
pub(crate) const DATA: u32 = 0x0200_0000;
/// Under QEMU, ordinary memory is mapped here.
pub(crate) const VTCM: u32 = 0xff00_0000;

/// QEMU maps a file only in whole pages of this size.
const QEMU_PAGE_BYTES: usize = 1 << 16;

/// Whether QEMU has v73, as it does from version 8.1. An older one lacks some instructions and has known faults.
pub(crate) static QEMU_HAS_V73: LazyLock<bool> = LazyLock::new(|| {
    let output = Command::new("qemu-hexagon").args(["-cpu", "help"]).output().expect("qemu-hexagon runs");
    String::from_utf8_lossy(&output.stdout).contains("v73")
});

/// What only QEMU runs: it maps its standard input as the data, maps VTCM, calls `main` and exits.
fn start(data_bytes: usize) -> String {
    format!(
        ".text
         .globl _start, data
         _start:
         r0 = ##data; r1 = ##{data_bytes}; r2 = #3; r3 = #0x11; r4 = #0; r5 = #0; r6 = #222; trap0(#1)
         r0 = ##{VTCM}; r1 = ##0x10000; r2 = #3; r3 = #0x32; r4 = #-1; r5 = #0; r6 = #222; trap0(#1)
         call main
         r0 = #0; r6 = #93; trap0(#1)
         .section .shared,\"aw\",@nobits
         data: .space {data_bytes}
        "
    )
}

pub(crate) struct Program {
    folder: TempDir,
}

impl Program {
    /// Builds assembly that has a `main`, for v73, the newest that QEMU has. Its data is the symbol `data`.
    pub(crate) fn assemble(source: &str, data_bytes: usize) -> Self {
        let folder = tempfile::tempdir().expect("a temporary folder");
        let text = start(data_bytes.next_multiple_of(QEMU_PAGE_BYTES)) + ".text\n" + source;
        let assembly = folder.path().join("main.s");
        fs::write(&assembly, text).expect("the source is written");
        let program = Self { folder };
        let target = ["-mv73", "-mhvx", "-mhvx-length=128b", "-mhvx-qfloat"];
        let fixed = format!("--section-start=.fixed={FIXED:#x}");
        let shared = format!("--section-start=.shared={DATA:#x}");
        toolchain::build(&assembly, &target, &[&fixed, &shared], &program.path());
        // QEMU 7.2 picks its processor by these flags, and refuses a file that is newer than v67.
        let mut bytes = fs::read(program.path()).expect("the program is read");
        bytes[ELF_FLAGS] = if *QEMU_HAS_V73 { 0x73 } else { 0x67 };
        fs::write(program.path(), bytes).expect("the program is written");
        program
    }

    fn path(&self) -> PathBuf {
        self.folder.path().join("program")
    }

    /// Runs it in the emulator, and gives the number of packets, or why it stopped.
    pub(crate) fn emulate(&self, chip: &str, data: &mut [u8]) -> Result<u64, String> {
        let library = Arc::new(Library::open(&self.path()).expect("the program is an ELF file"));
        let chip = Chip::preset(chip).expect("a known chip");
        let mut machine = Machine::new(&chip, Options::default()).expect("a machine");
        assert_eq!(machine.memory().vtcm().start, VTCM);
        machine.load(library, &mut ()).expect("the program loads");
        machine.memory().write(DATA, data).expect("the data is mapped");
        let main = machine.symbol("main").expect("the program has a main");
        let outcome = machine.call(main, &[], &mut ());
        machine.memory().read(DATA, data).expect("the data is mapped");
        outcome.map(|_| machine.packets()).map_err(|stop| stop.fault.to_string())
    }

    /// A file for QEMU to map as the data.
    pub(crate) fn data_file(data: &[u8]) -> File {
        let mut file = tempfile::tempfile().expect("a temporary file");
        file.write_all(data).expect("the data is written");
        file.set_len(data.len().next_multiple_of(QEMU_PAGE_BYTES) as u64).expect("the file is padded");
        file
    }

    /// Runs it in QEMU, which changes the file in place. False if it stopped early.
    pub(crate) fn run_qemu(&self, data: &File) -> bool {
        let mut command = Command::new("qemu-hexagon");
        command.arg(self.path()).stdin(data.try_clone().expect("a second handle"));
        // A core dump, if QEMU writes one, goes away with the folder.
        command.current_dir(self.folder.path()).stdout(Stdio::null()).stderr(Stdio::piped());
        let mut qemu = command.spawn().expect("qemu-hexagon runs");
        // It writes only to complain, and after a failed assertion version 7.2 never ends.
        if qemu.stderr.take().expect("a pipe").read_exact(&mut [0]).is_ok() {
            qemu.kill().expect("QEMU is ours to end");
        }
        qemu.wait().expect("QEMU ends").success()
    }
}

/// The offset of the low byte of `e_flags`, which names the architecture.
const ELF_FLAGS: usize = 36;
