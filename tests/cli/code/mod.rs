//! `hexprof code`, and the code in the other views.

mod capture;
mod findings;
mod library;
mod views;

use hexprof_kernels_under_test::c_kernels::{LIBRARY, SOURCES};
use serde_json::Value;

use crate::support::Scratch;

/// The line of our element-wise transpose that takes its time.
pub(crate) const SLOW_TEXT: &str = "job->output[(x * height) + y] = job->input[(y * width) + x];";

/// With our C kernels as `k.so`, their sources in `src`, and a capture of one entry as `k.log`.
pub(crate) fn emulated(entry_and_arguments: &str) -> Scratch {
    let scratch = Scratch::new();
    std::fs::create_dir(scratch.path("src")).unwrap();
    for (name, text) in SOURCES {
        scratch.write(&format!("src/{name}"), text);
    }
    scratch
        .write("k.so", LIBRARY)
        .text(&format!("run k.so --no-hazards -o k.log --entry {entry_and_arguments}"));
    scratch
}

/// `cont.c:23`.
pub(crate) fn slow_place() -> String {
    let (_, source) = SOURCES.iter().find(|(name, _)| *name == "cont.c").unwrap();
    format!("cont.c:{}", 1 + source.lines().position(|line| line.contains(SLOW_TEXT)).unwrap())
}

fn rows(list: &Value) -> &[Value] {
    list.as_array().unwrap()
}

fn sum(list: &Value, key: &str) -> u64 {
    rows(list).iter().map(|row| row[key].as_u64().unwrap()).sum()
}

fn place(frame: &Value) -> String {
    format!("{}:{}", frame["file"].as_str().unwrap(), frame["line"])
}
