//! Runs the commands that the README and the docs show.
//!
//! The `hexprof` lines of a page's `sh` blocks run in order, in one folder with a copy of the sample traces. A
//! `toml` block whose first line is `# NAME.toml` becomes that file. `console` blocks need a device.

use std::fs;
use std::path::{Path, PathBuf};

use crate::support::Scratch;

fn pages() -> Vec<PathBuf> {
    let root = Path::new(env!("CARGO_MANIFEST_DIR"));
    let docs = fs::read_dir(root.join("docs")).unwrap().map(|entry| entry.unwrap().path());
    docs.filter(|path| path.extension().is_some_and(|extension| extension == "md"))
        .chain(["README.md", "CONTRIBUTING.md", "CHANGELOG.md"].map(|name| root.join(name)))
        .collect()
}

/// Each fenced block's language and text.
fn blocks(page: &str) -> impl Iterator<Item = (&str, &str)> {
    page.split("\n```").skip(1).step_by(2).map(|block| block.split_once('\n').unwrap_or((block, "")))
}

/// How many commands it ran.
fn run_page(page: &str) -> usize {
    let scratch = Scratch::with_samples();
    let mut commands = 0;
    for (language, text) in blocks(page) {
        let file =
            text.lines().next().and_then(|line| line.strip_prefix("# ")).filter(|name| !name.contains(' '));
        if let Some(name) = file.filter(|_| language == "toml") {
            scratch.write(name, text);
        }
        let lines = if language == "sh" { text.replace("\\\n", " ") } else { String::new() };
        let needs_polars = |line: &str| line.starts_with("query") || line.contains("parquet");
        for line in lines.lines().filter_map(|line| line.strip_prefix("hexprof ")) {
            if cfg!(feature = "query") || !needs_polars(line) {
                let (line, redirected) = line
                    .rsplit_once(" > ")
                    .filter(|(_, name)| !name.contains([' ', '\'', '"']))
                    .map_or((line, None), |(line, name)| (line, Some(name)));
                let output = scratch.text(line);
                redirected.map(|name| scratch.write(name, output));
                commands += 1;
            }
        }
    }
    commands
}

#[test]
fn the_commands_in_the_docs_succeed() {
    let commands: usize = pages().iter().map(|path| run_page(&fs::read_to_string(path).unwrap())).sum();
    assert!(commands >= 10, "only {commands} commands were found");
}

#[test]
fn the_links_in_the_docs_lead_to_files() {
    for path in pages() {
        let page = fs::read_to_string(&path).unwrap();
        let targets = page.split("](").skip(1).filter_map(|rest| rest.split([')', '#']).next());
        for target in targets.filter(|target| !target.is_empty() && !target.starts_with("http")) {
            assert!(path.with_file_name(target).exists(), "{} links to {target}", path.display());
        }
    }
}

#[test]
fn every_command_has_an_example_a_completion_a_man_page_and_a_row_in_the_docs() {
    let scratch = Scratch::new();
    let help = scratch.text("--help");
    // The groups of commands come before the options.
    let listed = help.lines().take_while(|line| *line != "Options:");
    let names: Vec<_> = listed.filter_map(|line| line.strip_prefix("  ")?.split(' ').next()).collect();
    let completions = scratch.text("completions bash");
    let table = include_str!("../../docs/commands.md");
    scratch.text("man -o man");
    assert!(names.contains(&"report"), "{help}");
    for name in names.into_iter().filter(|name| !name.is_empty()) {
        let help = scratch.text(&format!("{name} --help"));
        assert!(
            help.split_once("Example").is_some_and(|(_, rest)| rest.contains(&format!("hexprof {name}"))),
            "{name}"
        );
        assert!(completions.contains(&format!("hexprof,{name})")), "{name}");
        assert!(scratch.read(&format!("man/hexprof-{name}.1")).contains(".SH OPTIONS"), "{name}");
        assert!(table.contains(&format!("`{name}")), "{name}");
    }
}
