//! The run of test-backend-ops with which `sweep --check` starts each variant.

use std::ffi::OsString;
use std::path::Path;

use anyhow::Result;
use hexprof_model::figures::count;
use hexprof_model::text::printable;

use crate::output::{self, tell};
use crate::test_run::TestRun;

const PROGRAM: &str = "test-backend-ops";
/// Its mode that compares results with the CPU's, and its others.
const CHECKING: &str = "test";
const MODES: [&str; 4] = [CHECKING, "perf", "grad", "support"];

/// `timed` is the sweep's own command. If that is test-backend-ops too, empty `ops` are the ones that it times.
pub(super) fn command(timed: &[OsString], is_backend_ops: bool, ops: &str) -> Vec<OsString> {
    let Some((program, arguments)) = timed.split_first() else { return Vec::new() };
    let beside = || {
        // The path is the target's, which need not be written as this machine's are.
        let program = program.to_string_lossy();
        let folder = program.rfind(['/', '\\']).map_or("", |end| &program[..=end]);
        format!("{folder}{PROGRAM}").into()
    };
    let mut command = vec![if is_backend_ops { program.clone() } else { beside() }, CHECKING.into()];
    if !ops.is_empty() {
        command.extend(["-o".into(), ops.into()]);
    } else if is_backend_ops {
        command.extend(arguments.iter().filter(|word| MODES.iter().all(|mode| word != mode)).cloned());
    }
    command
}

/// Reads a capture that ended well, and says what it shows.
pub(super) fn passed(path: &Path, variant: &str, quiet: bool) -> Result<bool> {
    let tests = TestRun::read(path)?;
    let cases = count(tests.verdicts().map_or(0, |verdicts| verdicts.passed));
    if !tests.passed() {
        output::warn(&tests.log.warnings);
        tell(&printable(&format!(
            "warning: {variant} did not pass its checks ({cases} cases passed), so it is not timed"
        )));
    } else if !quiet {
        tell(&printable(&format!("{variant} passed its checks: {cases} cases")));
    }
    Ok(tests.passed())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_checks_are_of_the_ops_that_are_named_or_timed() {
        let checking = |timed: &str, ops| {
            let words: Vec<OsString> = timed.split(' ').map(OsString::from).collect();
            command(&words, timed.contains(PROGRAM), ops).join(" ".as_ref())
        };
        assert_eq!(checking("./bin/llama-bench -m m", ""), "./bin/test-backend-ops test");
        assert_eq!(checking("llama-bench -m m", "CONT,CPY"), "test-backend-ops test -o CONT,CPY");
        assert_eq!(checking("test-backend-ops perf -o ADD", ""), "test-backend-ops test -o ADD");
    }
}
