//! Which processor the host program is for, and what it needs to run on this machine.

use std::env;
use std::ffi::{OsStr, OsString};
use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};

use object::LittleEndian;
use object::elf::{EM_AARCH64, EM_X86_64, FileHeader64};
use object::read::elf::{FileHeader, ProgramHeader};

use super::error::StartError;

/// The headers and the loader's name lie well within this.
const HEAD_BYTES: u64 = 1 << 16;
const QEMU_NAMES: [&str; 2] = ["qemu-aarch64", "qemu-aarch64-static"];
const QEMU_ROOT: &str = "QEMU_LD_PREFIX";
const QEMU_PROCESSOR: &str = "QEMU_CPU";
/// Every feature, but with a quick hash for signed pointers: the real one makes each call several times slower.
const QUICK_PROCESSOR: &str = "max,pauth-impdef=on";
/// Where the arm64 C library is: among this machine's own, or from the packages for cross compilers.
const USUAL_ROOTS: [&str; 3] = ["/", "/usr/aarch64-linux-gnu", "/usr/aarch64-linux-gnu/sys-root"];

/// Looks up a variable as the program will see it.
pub(crate) type Environment<'a> = &'a dyn Fn(&str) -> Option<OsString>;

/// What goes before a program's own command line, so that it runs on this machine.
pub(crate) fn runner(program: &OsStr, environment: Environment) -> Result<Vec<OsString>, StartError> {
    // Starting a program that is missing has a message of its own.
    let Some(path) = find(program, environment) else { return Ok(Vec::new()) };
    let mut head = Vec::new();
    let _ = File::open(&path).and_then(|file| file.take(HEAD_BYTES).read_to_end(&mut head));
    if head.starts_with(b"MZ") {
        return Err(StartError::WindowsBuild(path));
    }
    if !head.starts_with(b"\x7fELF") {
        return Ok(Vec::new());
    }
    let Ok(header) = FileHeader64::<LittleEndian>::parse(&head[..]) else {
        return Err(StartError::OtherProcessor(path));
    };
    let segments = header.program_headers(LittleEndian, &head[..]).unwrap_or_default();
    let loader = segments.iter().find_map(|segment| segment.interpreter(LittleEndian, &head[..]).ok()?);
    let loader = loader.map(String::from_utf8_lossy).unwrap_or_default();
    if loader.starts_with("/system/") {
        return Err(StartError::AndroidBuild(path));
    }
    match header.e_machine(LittleEndian) {
        EM_X86_64 if cfg!(target_arch = "x86_64") => Ok(Vec::new()),
        EM_AARCH64 if cfg!(target_arch = "aarch64") => Ok(Vec::new()),
        EM_AARCH64 => qemu(&path, &loader, environment),
        _ => Err(StartError::OtherProcessor(path)),
    }
}

fn qemu(program: &Path, loader: &str, environment: Environment) -> Result<Vec<OsString>, StartError> {
    let qemu = QEMU_NAMES.iter().find_map(|name| find(name.as_ref(), environment));
    let qemu = qemu.ok_or_else(|| StartError::NoQemu(program.to_owned()))?;
    let roots = match environment(QEMU_ROOT) {
        Some(stated) => vec![PathBuf::from(stated)],
        None => USUAL_ROOTS.map(PathBuf::from).to_vec(),
    };
    let root = roots.into_iter().find(|root| root.join(loader.trim_start_matches('/')).exists());
    let root = root.ok_or_else(|| StartError::NoArmLibrary(loader.to_owned()))?;
    let processor = environment(QEMU_PROCESSOR).unwrap_or_else(|| QUICK_PROCESSOR.into());
    Ok(vec![qemu.into(), "-L".into(), root.into(), "-cpu".into(), processor])
}

/// The file that a shell would start for this name.
pub(crate) fn find(program: &OsStr, environment: Environment) -> Option<PathBuf> {
    if program.as_encoded_bytes().contains(&b'/') {
        return Some(PathBuf::from(program)).filter(|path| path.is_file());
    }
    env::split_paths(&environment("PATH")?).map(|folder| folder.join(program)).find(|path| path.is_file())
}
