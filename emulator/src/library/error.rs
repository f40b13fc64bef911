//! Why a file cannot be loaded, and what to do about it.

use super::MAX_BYTES;

/// Why a file cannot be loaded. Each message gives the cure.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum LibraryError {
    /// The file cannot be read.
    #[error(transparent)]
    Io(#[from] std::io::Error),
    /// The file is of another kind.
    #[error("it is not an ELF file. Give a library compiled for Hexagon, such as libggml-htp-v75.so")]
    NotElf,
    /// The file is a static archive.
    #[error(
        "it is an archive of object files. Link them first: ld.lld -shared --whole-archive FILE.a -o FILE.so"
    )]
    Archive,
    /// The file is for another processor.
    #[error(
        "it is compiled for {0}, not for Hexagon. Give the NPU's library, such as libggml-htp-v75.so, or \
         compile with clang --target=hexagon"
    )]
    Foreign(String),
    /// The file has not been linked.
    #[error("it is an object file that has not been linked. Link it first: ld.lld -shared FILE.o -o FILE.so")]
    Relocatable,
    /// The file or its segments pass the limit.
    #[error(
        "it is larger than the limit of {} MiB, on disk or in memory. Allocate large arrays with malloc",
        MAX_BYTES >> 20
    )]
    TooLarge,
    /// The named part contradicts the rest of the file.
    #[error("it is cut short or damaged: {0} cannot be read. Copy or build it again")]
    Damaged(&'static str),
    /// The named function was compiled for 64-byte vectors.
    #[error(
        "its function {0} is compiled for 64-byte vectors, and these chips have 128-byte ones. Compile with \
         -mhvx-length=128b"
    )]
    ShortVectors(String),
    /// A relocation has a type that a loader should not meet.
    #[error(
        "it has a relocation of type {kind} at {offset:#x}, which the emulator does not support. Compile every \
         file with -fPIC and link with -shared"
    )]
    Relocation {
        /// The ELF relocation type.
        kind: u32,
        /// The place that it would change.
        offset: u32,
    },
    /// The relocations are in a form that Hexagon's ABI does not use.
    #[error("its relocations are packed, or have no addends. Link it without --pack-dyn-relocs and -z rel")]
    PackedRelocations,
    /// The base does not suit the file.
    #[error("it cannot be loaded at {0:#x}. Link it with -shared, so that it works at any address")]
    Base(u32),
}
