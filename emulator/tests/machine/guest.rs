//! The libraries that these tests run, and a way to run one entry.

use std::path::{Path, PathBuf};
use std::sync::{Arc, LazyLock};

use hexprof_emulator::{Driver, Hazard, Library, Machine, Options, Segment, Stop};
use hexprof_model::chip::{Chip, Constant};

use crate::toolchain;

fn kernels_folder() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../kernels-under-test/c")
}

/// Our own kernels, as committed.
pub(crate) static KERNELS: LazyLock<Arc<Library>> =
    LazyLock::new(|| Arc::new(Library::open(&kernels_folder().join("libkernels.so")).unwrap()));

pub(crate) const PROBES_SOURCE: &str = include_str!("probes.c");

/// `probes.c`. It needs clang 22.
pub(crate) static PROBES: LazyLock<Arc<Library>> = LazyLock::new(|| {
    let source = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/machine/probes.c");
    let headers = format!("-I{}", kernels_folder().display());
    toolchain::library(&source, &["-mv75", "-mhvx", "-ffreestanding", "-O2", "-g", &headers], &["-Bsymbolic"])
});

/// The v75 preset with some constants changed.
pub(crate) fn chip_with(changes: &[(Constant, f64)]) -> Chip {
    let mut chip = Chip::preset("v75").unwrap();
    for &(constant, value) in changes {
        chip.figure_mut(constant).value = value;
    }
    chip
}

/// All that one call of an entry gave.
pub(crate) struct Run {
    pub result: Result<u32, Stop>,
    pub cycles: u64,
    pub packets: u64,
    pub hazards: Vec<Hazard>,
    pub segments: Vec<Segment>,
}

struct Segments(Vec<Segment>);

impl Driver for Segments {
    fn segment(&mut self, segment: Segment) {
        self.0.push(segment);
    }
}

/// With every check and record on.
pub(crate) fn watched() -> Options {
    let mut options = Options::default();
    options.hazards = true;
    options.activity = true;
    options
}

pub(crate) fn run(library: &Arc<Library>, entry: &str, chip: &Chip, options: Options) -> Run {
    let mut machine = Machine::new(chip, options).unwrap();
    let mut segments = Segments(Vec::new());
    machine.load(Arc::clone(library), &mut segments).unwrap();
    let result = machine.call(machine.symbol(entry).unwrap(), &[], &mut segments);
    Run {
        result: result.map(|registers| registers as u32),
        cycles: machine.cycles(),
        packets: machine.packets(),
        hazards: machine.take_hazards(),
        segments: segments.0,
    }
}

/// Runs an entry of `probes.c` on v75.
pub(crate) fn probe(entry: &str) -> Run {
    run(&PROBES, entry, &chip_with(&[]), watched())
}
