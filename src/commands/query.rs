//! `hexprof query`.

use std::path::PathBuf;

use anyhow::Result;
use clap::Args;

use crate::flags::{FormatFlag, LogFlags};
use crate::log_input::PROFILES;

/// SQL over the tables ops, spans, batches and passes of one or many logs
#[derive(Args)]
#[command(after_help = "Examples:
  hexprof query 'SELECT * FROM ops LIMIT 1' run.log
  hexprof query 'SELECT run, op, sum(usec) AS usec FROM ops
                 GROUP BY run, op ORDER BY usec DESC' a.log b.log")]
pub(crate) struct Query {
    /// A SELECT statement in polars' SQL
    sql: String,
    #[arg(required = true, value_name = "LOG", help = format!("Logs or {}, or - for standard input", *PROFILES))]
    logs: Vec<PathBuf>,
    /// Write the result to a .csv or .parquet file, or as CSV to - for standard output
    #[arg(short, long, value_name = "FILE", conflicts_with = "format")]
    output: Option<PathBuf>,
    /// What the `run` column holds, once for each log [default: the log's path]
    #[arg(long, value_name = "NAME")]
    run: Vec<String>,
    #[command(flatten)]
    format: FormatFlag,
    #[command(flatten)]
    flags: LogFlags,
}

#[cfg(not(feature = "query"))]
impl Query {
    #[expect(clippy::unused_self, reason = "the same signature as with the feature")]
    pub(crate) fn run(self) -> Result<()> {
        Err(crate::tabulate::needs_polars("`hexprof query`"))
    }
}

#[cfg(feature = "query")]
impl Query {
    const ROWS_SHOWN: usize = 500;

    pub(crate) fn run(self) -> Result<()> {
        use hexprof_exporters::tables::{self, QueryError};

        use crate::files::OutputFile;
        use crate::tabulate::{FileKind, NamedInputs};

        let wrong = |error: QueryError| crate::failure::wrong_usage(format!("cannot run the query: {error}"));
        let mut runs = NamedInputs::new(&self.logs, &self.run, &self.flags)?;
        let file = match &self.output {
            Some(path) => Some((FileKind::of(path)?, OutputFile::create(path, &runs.paths())?)),
            None => None,
        };
        let mut query = quietly(|| tables::Query::new(&self.sql)).map_err(wrong)?;
        runs.fill(&mut query.tables())?;
        let answer = quietly(|| query.run()).map_err(wrong)?;
        let Some((kind, mut file)) = file else {
            return self.format.print(&answer, runs.caveats(), || answer.document(Self::ROWS_SHOWN));
        };
        match kind {
            FileKind::Csv => answer.write_csv(&mut file)?,
            FileKind::Parquet => answer.write_parquet(&mut file)?,
        }
        crate::output::warn(runs.caveats().warnings);
        file.finish()
    }
}

/// A panic in polars comes back as an error, so its own message would only be noise.
#[cfg(feature = "query")]
fn quietly<T>(work: impl FnOnce() -> T) -> T {
    let hook = std::panic::take_hook();
    std::panic::set_hook(Box::new(|_| {}));
    let result = work();
    std::panic::set_hook(hook);
    result
}
