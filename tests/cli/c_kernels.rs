//! Our C kernels on the emulator, against the plain references of the executor's kernels.

use std::process::Command;
use std::sync::Arc;

use hexprof_emulator::{Library, Machine, Options};
use hexprof_kernels_under_test::c_kernels::{Kernel, KernelCall, LIBRARY};
use hexprof_kernels_under_test::{NamedLayout, Pair, WrittenOp};
use hexprof_model::chip::Chip;

use crate::support::Scratch;

const CHIPS: [&str; 4] = ["v73", "v75", "v79", "v81"];

struct NamedCall {
    name: String,
    call: KernelCall,
}

/// Odd sizes, several images and chunks, a depth over 32 tiles, and planes too large for a descriptor's stride.
fn calls() -> Vec<NamedCall> {
    let convs = [
        ("3:3:5:33 x 40:9:5:2", Pair(1, 1), 6),
        ("1:1:1:1 x 1:1:1:1", Pair(0, 0), 0),
        ("5:2:3:70 x 33:30:3:1", Pair(4, 0), 1),
        ("3:3:120:8 x 7:20:120:1", Pair(0, 2), 0),
        ("3:1:2:3 x 130:130:2:1", Pair(1, 0), 100),
    ];
    let mut calls = Vec::new();
    for (dims, pad, chunk_tiles) in convs {
        let mut op = WrittenOp::new(format!("CONV_2D {dims}"));
        op.conv.pad = Some(pad);
        op.conv.stride = Some(Pair(1, 1));
        op.conv.dilation = Some(Pair(1, 1));
        let call = KernelCall::new(&op.spec().unwrap(), Kernel::Conv2d(chunk_tiles), 7).unwrap();
        calls.push(NamedCall { name: dims.to_owned(), call });
    }
    for dims in ["2:3", "131:97", "33:2200", "16390:3"] {
        let mut op = WrittenOp::new(format!("CONT {dims}"));
        op.layout = Some(NamedLayout::Transposed);
        for kernel in [Kernel::ContByElement, Kernel::ContByTile] {
            let call = KernelCall::new(&op.spec().unwrap(), kernel, 7).unwrap();
            calls.push(NamedCall { name: format!("{dims} {kernel:?}"), call });
        }
    }
    calls
}

fn place(machine: &mut Machine, bytes: &[u8]) -> u32 {
    let address = machine.memory().allocate(bytes.len().max(1) as u32, 128).unwrap();
    machine.memory().write(address, bytes).unwrap();
    address
}

/// With VTCM full of NaNs, and a watch for hazards.
fn check(library: &[u8], chip: &str) {
    let mut options = Options::default();
    options.hazards = true;
    options.stale_vtcm = 0xff;
    let mut machine = Machine::new(&Chip::preset(chip).unwrap(), options).unwrap();
    machine.load(Arc::new(Library::parse(library).unwrap()), &mut ()).unwrap();
    let [open, run] = ["runtime_open", "runtime_run"].map(|name| machine.symbol(name).unwrap());
    let runtime = machine.call(open, &[], &mut ()).unwrap() as u32;
    for NamedCall { name, call } in calls() {
        let tensors = call.tensors().map(|bytes| place(&mut machine, bytes));
        let pointers = place(&mut machine, tensors.map(u32::to_le_bytes).as_flattened());
        let op = place(&mut machine, &call.op_struct());
        let status = machine.call(run, &[runtime, op, pointers], &mut ());
        assert_eq!(status.unwrap_or_else(|stop| panic!("{chip} {name}: {stop}")) as u32, 0, "{chip} {name}");
        let mut output = call.tensors()[2].to_vec();
        assert!(!call.is_right(&output), "{name}: zeros must not pass");
        machine.memory().read(tensors[2], &mut output).unwrap();
        assert!(call.is_right(&output), "{chip} {name}");
        if let Some(hazard) = machine.take_hazards().first() {
            panic!("{chip} {name}: {hazard}");
        }
    }
}

#[test]
fn the_committed_library_matches_the_references_on_every_chip() {
    for chip in CHIPS {
        check(LIBRARY, chip);
    }
}

/// Builds the library as its own script does.
fn build(architecture: &str) -> Vec<u8> {
    let scratch = Scratch::new();
    let script = concat!(env!("CARGO_MANIFEST_DIR"), "/kernels-under-test/c/build");
    assert!(
        Command::new("sh")
            .arg(script)
            .arg(scratch.path("k.so"))
            .arg(architecture)
            .status()
            .unwrap()
            .success()
    );
    std::fs::read(scratch.path("k.so")).unwrap()
}

#[test]
#[ignore = "needs clang 22"]
fn the_sources_build_for_every_chip_and_match_the_references() {
    for chip in CHIPS {
        check(&build(chip), chip);
    }
}

/// Another release of clang 22 may give other bytes, but a function starts on the same line in both.
#[test]
#[ignore = "needs clang 22"]
fn the_committed_library_is_not_older_than_its_sources() {
    let lines = |bytes: &[u8]| {
        let library = Library::parse(bytes).unwrap();
        let names = [
            "main",
            "conv_2d_hmx",
            "transpose_by_tile",
            "copy_with_hazard",
            "runtime_run",
            "output_is_right",
        ];
        let start = |name| library.symbol(name).unwrap();
        let names = names.into_iter().chain(["kernels_skel_handle_invoke", "mended_stale_vtcm"]);
        names.map(|name| library.frames_at(start(name)).pop().unwrap().line).collect::<Vec<_>>()
    };
    assert_eq!(lines(LIBRARY), lines(&build("v73")), "run kernels-under-test/c/build");
}
