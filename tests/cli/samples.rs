//! The logs in sample-traces/ are what the commands in its README write today.

use std::fs;
use std::path::{Path, PathBuf};

use crate::support::Scratch;

const REMAKE: &str = "HEXPROF_REMAKE_SAMPLES";
const MAX_BYTES: usize = 280_000;

fn folder() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("sample-traces")
}

fn names_ending(extension: &str) -> Vec<String> {
    let names =
        fs::read_dir(folder()).unwrap().map(|entry| entry.unwrap().file_name().into_string().unwrap());
    let mut names: Vec<_> = names.filter(|name| name.ends_with(extension)).collect();
    names.sort();
    names
}

#[test]
fn the_sample_traces_are_fresh() {
    let scratch = Scratch::new();
    for name in names_ending(".toml") {
        scratch.write(&name, fs::read(folder().join(&name)).unwrap());
    }
    let readme = fs::read_to_string(folder().join("README.md")).unwrap();
    let mut made = Vec::new();
    for arguments in readme.lines().filter_map(|line| line.strip_prefix("$ hexprof sim ")) {
        scratch.text(&format!("sim {arguments} --timing-only"));
        let (_, name) = arguments.rsplit_once("-o ").unwrap();
        let log = scratch.read(name);
        let path = folder().join(name);
        assert!(log.len() < MAX_BYTES, "{name} has grown to {} bytes", log.len());
        if std::env::var_os(REMAKE).is_some() {
            fs::write(&path, &log).unwrap();
        }
        assert!(
            fs::read_to_string(&path).is_ok_and(|stored| stored == log),
            "sample-traces/{name} is stale. Remake the samples: {REMAKE}=1 cargo test --test cli samples"
        );
        made.push(name);
    }
    made.sort_unstable();
    assert_eq!(made, names_ending(".log"), "each log needs its command in sample-traces/README.md");
}
