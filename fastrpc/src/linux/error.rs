//! Why the emulator cannot serve a program, and why it stops serving one.

use std::io;
use std::path::PathBuf;

use hexprof_emulator::Stop;

/// Why a program is not started.
#[derive(Debug, thiserror::Error)]
pub(crate) enum StartError {
    #[error(
        "{} is an Android build, which needs a phone's system. Use a Linux build (the preset \
         arm64-linux-snapdragon-release), or record on the phone with --target adb", .0.display()
    )]
    AndroidBuild(PathBuf),
    #[error(
        "{} is a Windows build. Use a Linux build (the preset arm64-linux-snapdragon-release)", .0.display()
    )]
    WindowsBuild(PathBuf),
    #[error("{} is neither for arm64 nor for this machine: use a Linux build for one of them", .0.display())]
    OtherProcessor(PathBuf),
    #[error(
        "{} is for arm64, and qemu-aarch64 is not on PATH. Install it: on Debian or Ubuntu, \
         `apt install qemu-user`", .0.display()
    )]
    NoQemu(PathBuf),
    #[error(
        "the program needs the arm64 C library ({0}), which was not found. On Debian or Ubuntu, \
         `apt install libc6-arm64-cross libstdc++6-arm64-cross libgomp1-arm64-cross`. Elsewhere, set \
         QEMU_LD_PREFIX to the folder that holds it"
    )]
    NoArmLibrary(String),
    #[error("cannot put the emulator's socket in {}: {}. Set TMPDIR to a folder with a short path", .0.display(), .1)]
    Folder(PathBuf, io::Error),
}

/// Why a request fails.
#[derive(Debug)]
pub(crate) enum Failure {
    /// The program gets this status of FastRPC's, and may go on.
    Refused(Status),
    /// The run is over. The first line says why, and any others say where.
    Fatal(String),
}

impl From<Status> for Failure {
    fn from(status: Status) -> Self {
        Self::Refused(status)
    }
}

impl From<Stop> for Failure {
    fn from(stop: Stop) -> Self {
        Self::Fatal(stop.to_string())
    }
}

/// One of FastRPC's error numbers, or the library's own result.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Status(pub u32);

impl Status {
    pub(crate) const NO_MEMORY: Self = Self(0x02);
    pub(crate) const EXPIRED: Self = Self(0x0c);
    pub(crate) const BAD_STATE: Self = Self(0x0d);
    pub(crate) const BAD_PARAMETER: Self = Self(0x0e);
    pub(crate) const UNSUPPORTED: Self = Self(0x14);
    pub(crate) const ALREADY: Self = Self(0x1a);
    pub(crate) const BUSY: Self = Self(0x20);
    pub(crate) const TOO_SMALL: Self = Self(0x26);
    pub(crate) const WOULD_BLOCK: Self = Self(516);

    /// The number that the NPU's side has for it.
    pub(crate) fn on_npu(self) -> u32 {
        const NPU_ERRORS: u32 = 0x8000_0400;
        if self == Self::WOULD_BLOCK { self.0 } else { NPU_ERRORS + self.0 }
    }
}
