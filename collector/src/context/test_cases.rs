//! The verdicts of test-backend-ops.
//!
//! It prints a case's name, flushes, and prints the verdict later. Where both of its outputs share a file,
//! profile lines land between the two, and the first of them is glued to the name. So a name waits here for
//! its verdict. The summary and the list of failures at the end supply what lost lines took away.

use std::sync::{Arc, LazyLock};

use hexprof_model::{FailedCase, RunInfo, TestVerdicts};
use memchr::memmem;
use regex::Regex;

/// `ADD(type=f32,ne=[8,1,1,1])`.
const CASE: &str = r"[A-Z][A-Za-z0-9_]*\([a-z_0-9]+=.*?\)";
/// Longer names and reasons are cut.
const KEPT_CHARACTERS: usize = 400;

macro_rules! pattern {
    ($($format:tt)*) => {{
        static PATTERN: LazyLock<Regex> =
            LazyLock::new(|| Regex::new(&format!($($format)*)).expect("a fixed pattern"));
        &PATTERN
    }};
}

/// Cases that failed, as one line tells of them.
pub(crate) struct Failures {
    pub(crate) count: u64,
    pub(crate) first_case: Option<String>,
}

/// The cases seen since the last summary, which are those of one backend.
#[derive(Default)]
struct Seen {
    passed: u64,
    failed: u64,
    unsupported: u64,
}

#[derive(Default)]
pub(crate) struct TestCases {
    /// The case whose verdict has not come yet.
    waiting: Option<FailedCase>,
    seen: Seen,
    in_list_of_failures: bool,
}

impl TestCases {
    /// Takes the text that stands before a profile line's keyword.
    pub(crate) fn read_prefix(&mut self, prefix: &[u8]) {
        if may_name_case(prefix) {
            self.read_name(&String::from_utf8_lossy(prefix));
        }
    }

    /// Takes a line that is no profile line.
    pub(crate) fn read_line(&mut self, line: &[u8], run: &mut Arc<RunInfo>) -> Option<Failures> {
        let line = line.trim_ascii_end();
        let is_expected = self.waiting.is_some() || self.in_list_of_failures;
        let has_ending =
            [&b"tests passed"[..], b"tests:", b"FAIL", b"\""].iter().any(|end| line.ends_with(end));
        if !is_expected && !has_ending && !may_name_case(line) {
            return None;
        }
        let line = String::from_utf8_lossy(line);
        if self.in_list_of_failures && read_listed_failure(&line, run) {
            return None;
        }
        self.in_list_of_failures = line.ends_with("Failing tests:");
        if line.ends_with("tests passed") {
            return self.read_summary(&line, run);
        }
        if line.contains("\",\"test\",\"") {
            return self.read_csv_row(&line, run);
        }
        if line.ends_with(": FAIL") && pattern!(r"(?:^| )Backend [^ ]+: FAIL$").is_match(&line) {
            return read_failed_backend(run);
        }
        let after_name = self.read_name(&line).unwrap_or(&line);
        self.read_verdict(after_name, run)
    }

    /// Gives the text after the name, if there is a name.
    fn read_name<'a>(&mut self, text: &'a str) -> Option<&'a str> {
        let found = pattern!(r"(?:^| )({CASE}):(?: |$)").captures(text)?;
        let whole = found.get_match();
        let reason = pattern!(
            r"\[[A-Z0-9_]+\] (?<of_op>(?:ERR|MAA) =.*|NaN at .*|inf .*)|(?<of_buffer>sentinel mismatch.*)"
        )
        .captures(&text[..whole.start()])
        .and_then(|reason| reason.name("of_op").or(reason.name("of_buffer")));
        self.waiting = Some(failed_case(&found[1], reason.map(|reason| reason.as_str())));
        Some(&text[whole.end()..])
    }

    fn read_verdict(&mut self, text: &str, run: &mut Arc<RunInfo>) -> Option<Failures> {
        if text.contains("ggml-hex") {
            return None;
        }
        let case = self.waiting.take()?;
        match text.rsplit(' ').next() {
            Some("OK") => self.pass(run),
            Some("FAIL") => return Some(self.fail(case, run)),
            _ if text.contains("not supported") => self.seen.unsupported += 1,
            // `perf` prints a speed in place of a verdict.
            _ if text.contains(" us/run ") => {}
            _ => self.waiting = Some(case),
        }
        None
    }

    /// A row of `--output csv`, whose error message is empty if the case passed.
    fn read_csv_row(&mut self, line: &str, run: &mut Arc<RunInfo>) -> Option<Failures> {
        let row = pattern!(r#""([A-Z0-9_]+)","([^"]*)","test","1","([^"]*)""#).captures(line)?;
        let (_, [op, params, error]) = row.extract();
        if error.is_empty() {
            self.pass(run);
            return None;
        }
        Some(self.fail(failed_case(&format!("{op}({params})"), Some(error)), run))
    }

    fn pass(&mut self, run: &mut Arc<RunInfo>) {
        self.seen.passed += 1;
        verdicts_of(run).passed += 1;
    }

    fn fail(&mut self, case: FailedCase, run: &mut Arc<RunInfo>) -> Failures {
        self.seen.failed += 1;
        let failures = Failures { count: 1, first_case: Some(case.case.clone()) };
        let verdicts = verdicts_of(run);
        verdicts.failed += 1;
        if verdicts.failed_cases.len() < TestVerdicts::NAMED_CASES_LIMIT {
            verdicts.failed_cases.push(case);
        }
        failures
    }

    fn read_summary(&mut self, line: &str, run: &mut Arc<RunInfo>) -> Option<Failures> {
        let found = pattern!(r"(?:^|  )([0-9]{{1,9}})/([0-9]{{1,9}}) tests passed$").captures(line)?;
        let (_, [passed, total]) = found.extract();
        let passed: u64 = passed.parse().ok()?;
        let total: u64 = total.parse().ok()?;
        let seen = std::mem::take(&mut self.seen);
        self.waiting = None;
        // Older builds count an unsupported case as passed.
        let saw_every_case = total == seen.passed + seen.failed + seen.unsupported;
        let unseen_passes = if saw_every_case { 0 } else { passed.saturating_sub(seen.passed) };
        let unseen_failures = total.saturating_sub(passed).saturating_sub(seen.failed);
        let verdicts = verdicts_of(run);
        verdicts.passed += unseen_passes;
        verdicts.failed += unseen_failures;
        (unseen_failures > 0).then_some(Failures { count: unseen_failures, first_case: None })
    }
}

/// False if the line names no case, and so ends the list.
fn read_listed_failure(line: &str, run: &mut Arc<RunInfo>) -> bool {
    let Some(found) = pattern!(r"(?:^| )({CASE})$").captures(line) else { return false };
    let listed = failed_case(&found[1], None);
    let verdicts = verdicts_of(run);
    let has_room = verdicts.failed_cases.len() < TestVerdicts::NAMED_CASES_LIMIT;
    if has_room && verdicts.failed_cases.iter().all(|known| known.case != listed.case) {
        verdicts.failed_cases.push(listed);
    }
    true
}

/// A backend that failed had at least one failed case, even if the log has lost it.
fn read_failed_backend(run: &mut Arc<RunInfo>) -> Option<Failures> {
    let verdicts = verdicts_of(run);
    if verdicts.failed > 0 {
        return None;
    }
    verdicts.failed = 1;
    Some(Failures { count: 1, first_case: None })
}

/// A quick look, which spares nearly every line the search.
fn may_name_case(text: &[u8]) -> bool {
    let next_byte = |at: usize| text.get(at + 1);
    memchr::memchr_iter(b')', text).any(|at| next_byte(at) == Some(&b':'))
        && memmem::find(text, b"node #").is_none()
}

fn failed_case(name: &str, reason: Option<&str>) -> FailedCase {
    let shorten = |text: &str| text.trim().chars().take(KEPT_CHARACTERS).collect::<String>();
    let mut case = FailedCase::default();
    case.case = shorten(name);
    case.reason = reason.map(shorten);
    case
}

fn verdicts_of(run: &mut Arc<RunInfo>) -> &mut TestVerdicts {
    Arc::make_mut(run).tests.get_or_insert_default()
}
