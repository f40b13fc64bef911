//! `hexprof export`.

use std::path::PathBuf;

use anyhow::Result;
use clap::Args;
use hexprof_analyzer::tables::Table;
use hexprof_exporters::tables::CsvWriter;

use crate::files::{self, OutputFile};
use crate::flags::LogFlags;
use crate::log_input::PROFILES;
use crate::output;
use crate::tabulate::{FileKind, NamedInputs};

/// A table of ops, spans, batches or passes, as CSV or Parquet
#[derive(Args)]
#[command(after_help = "Examples:
  hexprof export run.log -o ops.csv
  hexprof export run.log --table spans --run pixel-monday -o spans.parquet")]
pub(crate) struct Export {
    #[arg(required = true, value_name = "LOG", help = format!("Logs or {}, or - for standard input", *PROFILES))]
    logs: Vec<PathBuf>,
    /// A name that ends in .csv or .parquet, or - for CSV on standard output
    #[arg(short, long, value_name = "FILE")]
    output: PathBuf,
    /// The table: ops, spans, batches or passes
    #[arg(long, default_value = "ops")]
    table: Table,
    /// What the `run` column holds, once for each log [default: the log's path]
    #[arg(long, value_name = "NAME")]
    run: Vec<String>,
    #[command(flatten)]
    flags: LogFlags,
}

impl Export {
    pub(crate) fn run(self) -> Result<()> {
        let kind = FileKind::of(&self.output)?;
        let mut runs = NamedInputs::new(&self.logs, &self.run, &self.flags)?;
        let mut file = OutputFile::create(&self.output, &runs.paths())?;
        match kind {
            FileKind::Csv => {
                let mut csv = CsvWriter::new(&mut file, self.table.columns().iter().map(|(name, _)| *name))?;
                runs.fill(&mut [(self.table, &mut csv)])?;
            }
            #[cfg(feature = "query")]
            FileKind::Parquet => {
                let mut parquet = hexprof_exporters::tables::ParquetWriter::new(&mut file, self.table)?;
                runs.fill(&mut [(self.table, &mut parquet)])?;
                parquet.finish()?;
            }
            #[cfg(not(feature = "query"))]
            FileKind::Parquet => return Err(crate::tabulate::needs_polars("Parquet")),
        }
        file.finish()?;
        let caveats = runs.caveats();
        output::warn(caveats.warnings);
        if !files::is_standard_stream(&self.output) {
            let simulated = if caveats.simulated { " (simulated)" } else { "" };
            output::tell(&format!("wrote the table {} to {}{simulated}", self.table, self.output.display()));
        }
        Ok(())
    }
}
