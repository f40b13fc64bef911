//! A log as flat tables, row by row. Every input gives a table the same columns, so the files of a fleet
//! read as one data set.

mod ops;
mod others;
mod schema;

use std::io;
use std::sync::Arc;

use hexprof_model::nodes::Profile;
use hexprof_model::{Batch, RunInfo};

use self::ops::OpRows;
pub use self::schema::{Kind, Table, Value};
use crate::Labelled;
use crate::passes::Passes;

/// Takes rows, each with a value for each of its table's columns.
pub trait RowSink {
    /// Takes one row, with its values in the order of [`Table::columns`].
    fn row(&mut self, values: &[Value]) -> io::Result<()>;
}

/// The fold that turns one input into the rows of one table.
pub struct Tabulator {
    table: Table,
    run: String,
    ops: OpRows,
    passes: Passes,
    has_met_events: bool,
}

impl Tabulator {
    /// `run` fills the column of that name.
    pub fn new(table: Table, run: &str) -> Self {
        Self {
            table,
            run: run.to_owned(),
            ops: OpRows::default(),
            passes: Passes::detailed(),
            has_met_events: false,
        }
    }

    pub(crate) fn table(&self) -> Table {
        self.table
    }

    /// Whether any batch was traced.
    pub(crate) fn has_met_events(&self) -> bool {
        self.has_met_events
    }

    /// Writes the batch's rows. Those of the passes table wait for [`Self::finish_log`].
    pub fn add(&mut self, labelled: &Labelled, sink: &mut dyn RowSink) -> io::Result<()> {
        self.has_met_events |= labelled.batch.traced;
        match self.table {
            Table::Ops => self.ops.add(&self.run, labelled, sink),
            Table::Spans => others::spans(&self.run, labelled, sink),
            Table::Batches => others::batch(&self.run, labelled, sink),
            Table::Passes => {
                self.passes.add(labelled);
                Ok(())
            }
        }
    }

    /// Writes the rows that are known only at the end of a log.
    pub fn finish_log(self, runs: &[Arc<RunInfo>], sink: &mut dyn RowSink) -> io::Result<()> {
        let simulated = runs.iter().any(|run| run.simulated);
        let passes = self.passes.finish(runs).passes;
        passes.iter().try_for_each(|pass| others::pass(&self.run, simulated, pass, sink))
    }

    /// A node's execution is an op, and an inference is a pass. A profile of nodes has no spans or batches.
    pub fn finish_nodes(self, profile: &Profile, sink: &mut dyn RowSink) -> io::Result<()> {
        match self.table {
            Table::Ops => ops::nodes(&self.run, profile, sink),
            Table::Passes => others::inferences(&self.run, profile, sink),
            Table::Spans | Table::Batches => Ok(()),
        }
    }
}

const LOG_SOURCE: &str = "ggml";

/// Tells apart the runs of a file to which several were appended.
fn run_index(batch: &Batch) -> Value<'static> {
    (batch.run.index as u64).into()
}
