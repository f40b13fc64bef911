//! What `export` and `query` share: logs in, rows out.

use std::path::{Path, PathBuf};

use anyhow::Result;
use hexprof_analyzer::tables::{RowSink, Table, Tabulator};
use hexprof_model::Warning;

use crate::flags::LogFlags;
use crate::log_input;
use crate::output::Caveats;
use crate::{failure, files};

/// The format of an output, as its name tells it.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum FileKind {
    Csv,
    Parquet,
}

impl FileKind {
    pub(crate) fn of(path: &Path) -> Result<Self> {
        match path.extension().map(|extension| extension.to_string_lossy().to_lowercase()).as_deref() {
            Some("parquet") => Ok(Self::Parquet),
            Some("csv") => Ok(Self::Csv),
            None if files::is_standard_stream(path)
                || path.metadata().is_ok_and(|found| !found.is_file()) =>
            {
                Ok(Self::Csv)
            }
            _ => Err(failure::wrong_usage("the output's name tells its format: end it in .csv or .parquet")),
        }
    }
}

#[cfg(not(feature = "query"))]
pub(crate) fn needs_polars(what: &str) -> anyhow::Error {
    anyhow::anyhow!(
        "{what} needs the cargo feature `query`, which this build leaves out. Export CSV, or build without \
         --no-default-features"
    )
}

/// One input, and what its `run` column holds.
struct NamedInput<'a> {
    path: &'a Path,
    name: String,
}

/// The inputs of one command.
pub(crate) struct NamedInputs<'a> {
    named: Vec<NamedInput<'a>>,
    flags: &'a LogFlags,
    simulated: bool,
    warnings: Vec<Warning>,
}

impl<'a> NamedInputs<'a> {
    pub(crate) fn new(logs: &'a [PathBuf], names: &[String], flags: &'a LogFlags) -> Result<Self> {
        files::refuse_second_standard_input(logs)?;
        if !names.is_empty() && names.len() != logs.len() {
            return Err(failure::wrong_usage("give --run once for each log, in the same order"));
        }
        let name =
            |index: usize| names.get(index).cloned().unwrap_or_else(|| logs[index].display().to_string());
        let named: Vec<_> =
            logs.iter().enumerate().map(|(index, log)| NamedInput { path: log, name: name(index) }).collect();
        let mut seen = std::collections::HashSet::new();
        if let Some(name) = named.iter().map(|input| &input.name).find(|name| !seen.insert(*name)) {
            return Err(failure::wrong_usage(format!("two runs are called {name}: name each once")));
        }
        Ok(Self { named, flags, simulated: false, warnings: Vec::new() })
    }

    /// The files that no output may replace.
    pub(crate) fn paths(&self) -> Vec<&'a Path> {
        self.named.iter().map(|input| input.path).chain(self.flags.chip.path()).collect()
    }

    pub(crate) fn caveats(&self) -> Caveats<'_> {
        Caveats { simulated: self.simulated, warnings: &self.warnings }
    }

    /// Reads each input once, whatever the number of tables.
    pub(crate) fn fill(&mut self, tables: &mut [(Table, &mut dyn RowSink)]) -> Result<()> {
        for NamedInput { path, name } in &self.named {
            let mut folds: Vec<_> = tables.iter().map(|(table, _)| Tabulator::new(*table, name)).collect();
            let input = self.flags.read_input(path, |labelled| {
                let mut pairs = folds.iter_mut().zip(tables.iter_mut());
                Ok(pairs.try_for_each(|(fold, (_, sink))| fold.add(&labelled, *sink))?)
            })?;
            let mut warnings = input.warnings().to_vec();
            for (fold, (_, sink)) in folds.into_iter().zip(tables.iter_mut()) {
                warnings.extend(input.recording().finish_table(fold, *sink)?);
            }
            self.simulated |= input.is_simulated();
            for mut warning in warnings {
                if self.named.len() > 1 {
                    warning.message = format!("{}: {}", log_input::name_of(path), warning.message);
                }
                self.warnings.push(warning);
            }
        }
        Ok(())
    }
}
