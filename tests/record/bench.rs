//! A scratch folder with a package of stand-ins, and what every target must do with it.

use std::ffi::OsStr;
use std::fs;
use std::io::Read;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Output, Stdio};
use std::time::{Duration, Instant};

use hexprof_model::Note;

const HOSTILE: [&[u8]; 8] =
    [b"two words", b"it's \"so\"", b"$(echo no) `x` $HOME", b"", b"a\nb\r\n", b"*;|&\\", b"~", b"caf\xe9"];
const FILTER: &str = "A|B 'c' $d";

pub(crate) struct Bench {
    folder: tempfile::TempDir,
    target: Vec<String>,
    pub(crate) variables: Vec<(&'static str, String)>,
}

pub(crate) fn wait_until(what: &str, mut holds: impl FnMut() -> bool) {
    let start = Instant::now();
    while !holds() {
        assert!(start.elapsed() < Duration::from_secs(90), "waited in vain until {what}");
        std::thread::sleep(Duration::from_millis(20));
    }
}

pub(crate) fn system_path() -> String {
    std::env::var("PATH").unwrap()
}

/// The path of a program that a test cannot do without.
pub(crate) fn installed(program: &str) -> PathBuf {
    let folders = format!("{}:/usr/sbin", system_path());
    let found = std::env::split_paths(&folders).map(|folder| folder.join(program)).find(|path| path.exists());
    found.unwrap_or_else(|| panic!("{program} is not installed"))
}

pub(crate) fn signal(name: &str, process: u32) {
    assert!(
        Command::new("sh").args(["-c", &format!("kill -s {name} {process}")]).status().unwrap().success()
    );
}

/// Checks the exit status, and returns standard error.
#[track_caller]
pub(crate) fn said(output: &Output, status: i32) -> String {
    let said = String::from_utf8_lossy(&output.stderr).into_owned();
    assert_eq!(output.status.code(), Some(status), "{said}");
    said
}

impl Bench {
    pub(crate) fn new(target: &[&str]) -> Self {
        let folder = tempfile::Builder::new().prefix("it's here").tempdir().unwrap();
        let bench =
            Self { folder, target: target.iter().map(|&word| word.into()).collect(), variables: Vec::new() };
        bench.install("llama.cpp/bin/llama-bench", include_str!("program.sh"));
        bench
    }

    /// Names the package with `--target-dir`.
    pub(crate) fn with_folder(mut self) -> Self {
        self.target.extend(["--target-dir".into(), self.path("llama.cpp").display().to_string()]);
        self
    }

    pub(crate) fn path(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    /// Another process writes the script: one that we forked meanwhile could hold it open, and so busy.
    pub(crate) fn install(&self, name: &str, script: &str) {
        let path = self.path(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        let write =
            Command::new("sh").args(["-c", r#"printf %s "$1" >"$0""#]).arg(&path).arg(script).status();
        assert!(write.unwrap().success());
        fs::set_permissions(path, fs::Permissions::from_mode(0o755)).unwrap();
    }

    /// `hexprof record` with `flags`, up to and including the `--`.
    pub(crate) fn record(&self, flags: &str) -> Command {
        self.hexprof("record", flags)
    }

    pub(crate) fn hexprof(&self, verb: &str, flags: &str) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_hexprof"));
        command
            .current_dir(self.path(""))
            .env_clear()
            .envs(self.variables.clone())
            .env("SEEN", self.path(""));
        command.env("PATH", format!("{}:{}", self.path("tools").display(), system_path()));
        command.arg(verb).args(&self.target).arg("--env").arg(format!("SEEN={}", self.path("").display()));
        command.args(flags.split_whitespace()).args(["--hex-opfilter", FILTER, "--"]);
        command.stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::piped());
        command
    }

    pub(crate) fn run(&self, flags: &str) -> Output {
        self.record(flags).arg("llama-bench").output().unwrap()
    }

    pub(crate) fn capture(&self, name: &str) -> Capture {
        Capture::read(&self.path(name))
    }

    /// Returns when the program has printed its batches and hangs, with a child of its own.
    pub(crate) fn start_hanging(&self) -> Child {
        let child = self.record("-o run.log --env THEN=hang").arg("llama-bench").spawn().unwrap();
        wait_until("the program hangs", || self.path("pids").exists() && self.capture("run.log").ops() == 6);
        child
    }

    /// Whether the program, its child, or anything that names this folder still runs.
    pub(crate) fn has_strays(&self) -> bool {
        let listing =
            Command::new("ps").args(["-A", "-ww", "-o", "pid=,stat=,args="]).output().unwrap().stdout;
        let pids = fs::read_to_string(self.path("pids")).unwrap_or_default();
        let name = self.folder.path().to_str().unwrap().rsplit(' ').next().unwrap();
        String::from_utf8_lossy(&listing).lines().any(|line| {
            let [pid, state, ..] = line.split_whitespace().collect::<Vec<_>>()[..] else { return false };
            let is_ours = pids.split_whitespace().any(|ours| ours == pid) || line.contains(name);
            is_ours && !state.starts_with('Z') && !line.contains("sshd")
        })
    }

    pub(crate) fn device_copies(&self) -> Vec<PathBuf> {
        let entries = fs::read_dir(self.path("llama.cpp")).unwrap().map(|entry| entry.unwrap().path());
        entries.filter(|path| !path.ends_with("bin")).collect()
    }

    #[track_caller]
    pub(crate) fn assert_tidy(&self) {
        assert!(!self.has_strays());
        assert_eq!(self.device_copies(), [] as [PathBuf; 0]);
    }

    pub(crate) fn check_a_whole_run(&self) -> Capture {
        let mut command = self.record("-o run.log --force --env TOKEN=secret");
        let output = command.arg("llama-bench").args(HOSTILE.map(OsStr::from_bytes)).output().unwrap();
        let said = said(&output, 0);
        assert!(said.contains("3 batches, 6 ops") && !said.contains("profile-op"), "{said}");
        let printed = String::from_utf8_lossy(&output.stdout);
        let (_, report) = printed.split_once("generated text\n").unwrap();
        assert!(report.contains("ADD") && report.contains("60 µs"), "{report}");

        let arguments = [HOSTILE.join(&0), b"\0--device\0HTP0\0-v\0--progress\0".to_vec()].concat();
        assert_eq!(fs::read(self.path("arguments")).unwrap(), arguments);
        let variables = fs::read_to_string(self.path("variables")).unwrap();
        assert!(
            variables.starts_with(&format!("{FILTER}\0")) && variables.ends_with("/lib\0"),
            "{variables}"
        );

        let capture = self.capture("run.log");
        assert_eq!((capture.ops(), capture.ended().as_str()), (6, "exit 0"));
        assert_eq!(capture.setting("GGML_HEXAGON_OPFILTER").as_deref(), Some(FILTER));
        assert!(capture.setting("command").unwrap().contains("llama-bench 'two words'"));
        assert!(capture.setting("temperature-before").and(capture.setting("temperature-after")).is_some());
        assert!(!capture.0.contains("secret") && !capture.0.contains('\r'));
        self.assert_tidy();
        capture
    }

    /// As in test-backend-ops, a profile line comes between a case's name and its verdict. The backend starts only
    /// once: a second start would begin a new run, and the two outputs may arrive in either order.
    pub(crate) fn check_a_test_run(&self) {
        let script = r#"for verdict in OK OK FAIL; do
            printf '  ADD(type=f32,for=%s): ' $verdict
            [ $verdict = OK ] || BATCHES=3 "$0" >/dev/null
            printf '\033[1;32m%s\033[0m\n' $verdict
        done; exit 1"#;
        let mut command = self.record("-o tests.log --format json");
        command.args(["sh", "-c", script]).arg(self.path("llama.cpp/bin/llama-bench"));
        let output = command.output().unwrap();
        let said = said(&output, 1);
        assert!(said.contains("[failed-test]") && !said.contains("[unfinished-capture]"), "{said}");
        let report: serde_json::Value = serde_json::from_slice(&output.stdout).unwrap();
        assert_eq!([&report["tests"]["passed"], &report["tests"]["failed"]], [2, 1]);
        assert_eq!(report["tests"]["failed_cases"][0]["case"], "ADD(type=f32,for=FAIL)");
    }

    /// The filter is still asleep when the program ends.
    pub(crate) fn check_a_slow_filter(&self) {
        let script = r#"mkfifo "$SEEN/pipe"
            { sleep 3; cat; } <"$SEEN/pipe" >&2 &
            exec "$0" 2>"$SEEN/pipe""#;
        let mut command = self.record("-o run.log");
        command.args(["sh", "-c", script]).arg(self.path("llama.cpp/bin/llama-bench"));
        let said = said(&command.output().unwrap(), 0);
        assert!(said.contains("6 ops") && !said.contains("outlived"), "{said}");
        self.assert_tidy();
    }

    pub(crate) fn check_a_child_that_never_ends(&self) {
        let script = r#"sleep 600 & echo $! >"$SEEN/pids"; exec "$0""#;
        let mut command = self.record("-o run.log");
        command.args(["sh", "-c", script]).arg(self.path("llama.cpp/bin/llama-bench"));
        let said = said(&command.output().unwrap(), 0);
        assert!(said.contains("6 ops") && said.contains("[output-left-open]"), "{said}");
        self.assert_tidy();
    }

    pub(crate) fn check_a_crash(&self) {
        assert!(said(&self.run("-o run.log --env THEN=crash"), 1).contains("SIGSEGV"));
        let capture = self.capture("run.log");
        assert_eq!((capture.ops(), capture.ended().as_str()), (6, "killed by signal 11 (SIGSEGV)"));
        assert!(capture.setting("cut-line").unwrap().ends_with("usec 1"));
        self.assert_tidy();
    }

    pub(crate) fn check_an_interrupt(&self) {
        let child = self.start_hanging();
        signal("INT", child.id());
        said(&child.wait_with_output().unwrap(), 1);
        let capture = self.capture("run.log");
        assert_eq!((capture.ops(), capture.ended().as_str()), (6, "interrupted"));
        self.assert_tidy();
    }

    pub(crate) fn check_a_missing_program(&self) {
        fs::write(self.path("run.log"), "earlier").unwrap();
        let output = self.record("-o run.log --force").arg("llama-cli").output().unwrap();
        assert!(said(&output, 1).contains("llama-cli was not found"));
        assert_eq!(self.capture("run.log").0, "earlier");
        self.assert_tidy();
    }
}

pub(crate) struct Capture(pub(crate) String);

impl Capture {
    pub(crate) fn read(path: &Path) -> Self {
        let mut text = String::new();
        hexprof_collector::decode(fs::File::open(path).unwrap()).unwrap().read_to_string(&mut text).unwrap();
        Self(text)
    }

    pub(crate) fn count(&self, words: &str) -> usize {
        self.0.matches(words).count()
    }

    pub(crate) fn ops(&self) -> usize {
        self.count("profile-op ADD")
    }

    pub(crate) fn setting(&self, wanted: &str) -> Option<String> {
        self.0.lines().find_map(|line| match Note::parse(line.strip_prefix(Note::PREFIX)?).unwrap()? {
            Note::Set { key, value } if key == wanted => Some(value),
            _ => None,
        })
    }

    /// The setting that must stand on the last line.
    pub(crate) fn ended(&self) -> String {
        Self(self.0.lines().last().unwrap().to_owned()).setting("ended").unwrap()
    }
}
