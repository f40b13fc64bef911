//! What `-o` replaces, and what it leaves alone.

use std::io::Write;

use crate::logs::{Log, pass};
use crate::qnn::onnx_csv;
use crate::support::Scratch;

const SAMPLE: &str = "sample-traces/conv-after.log";
/// Each command, with a file that it writes.
const WRITERS: [(&str, &str); 9] = [
    ("trace SAMPLE -o out/a", "out/a"),
    ("trace SAMPLE --device split -o out/b.pb", "out/b-HTP0.pb"),
    ("flame SAMPLE -o out/c", "out/c"),
    ("export SAMPLE -o out/d.csv", "out/d.csv"),
    ("repro SAMPLE -o out/e", "out/e"),
    ("sim 'CONT 8:8' -o out/f", "out/f"),
    ("bundle SAMPLE -o out", "out/summary.md"),
    ("tune 'CONV_2D 1:1:32:32 x 8:4:32:1' --timing-only -o out", "out/best.log"),
    ("man -o out", "out/hexprof-report.1"),
];

fn device_log() -> String {
    Log::new().batch("HTP0", &pass(1, 100)).text.clone()
}

fn scratch() -> Scratch {
    let scratch = Scratch::with_samples();
    std::fs::create_dir(scratch.path("out")).unwrap();
    scratch
}

#[test]
fn every_command_spares_a_devices_log_and_replaces_its_own_output() {
    for (command, file) in WRITERS {
        let scratch = scratch();
        let command = command.replace("SAMPLE", SAMPLE);
        scratch.write(file, device_log());
        let message = scratch.failure(&command, 2);
        assert!(message.contains("a device's log") && message.contains("--force"), "{message}");
        assert_eq!(scratch.read(file), device_log(), "{command}");
        scratch.text(&format!("{command} --force"));
        assert_ne!(std::fs::read(scratch.path(file)).unwrap(), device_log().as_bytes(), "{command}");
        scratch.text(&command);
    }
}

#[test]
fn a_devices_file_is_known_however_it_was_saved() {
    let mut gzip = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
    gzip.write_all(device_log().as_bytes()).unwrap();
    let scratch = scratch();
    let files: [Vec<u8>; 8] = [
        gzip.finish().unwrap(),
        device_log().encode_utf16().flat_map(u16::to_le_bytes).collect(),
        ("loading a tensor\n".repeat(20_000) + &device_log()).into(),
        (scratch.read(SAMPLE) + &device_log()).into(),
        "ggml-hex: Hexagon Arch version v79\n".into(),
        "# hexprof format 1\n# hexprof set target \"adb\"\n".into(),
        onnx_csv(2, 1).into(),
        b"\xfd7zXZ\0 a packed log".into(),
    ];
    for (index, content) in files.iter().enumerate() {
        scratch.write("kept", content).failure(&format!("flame {SAMPLE} -o kept"), 2);
        assert!(std::fs::read(scratch.path("kept")).unwrap() == *content, "file {index}");
    }
}

#[test]
fn a_read_only_file_needs_force_and_an_input_is_never_replaced() {
    let scratch = scratch();
    let mut permissions = scratch.write("kept", "notes").path("kept").metadata().unwrap().permissions();
    permissions.set_readonly(true);
    std::fs::set_permissions(scratch.path("kept"), permissions).unwrap();
    assert!(scratch.failure(&format!("flame {SAMPLE} -o kept"), 2).contains("read-only"));
    assert_eq!(scratch.read("kept"), "notes");
    assert!(scratch.failure(&format!("flame {SAMPLE} -o {SAMPLE} --force"), 2).contains("also an input"));
    // Windows itself refuses to replace a read-only file.
    if cfg!(unix) {
        scratch.text(&format!("flame {SAMPLE} -o kept --force"));
        assert!(scratch.read("kept").contains("<svg"));
    }
}
