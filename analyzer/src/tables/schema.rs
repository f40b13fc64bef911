//! The tables' columns. They are only ever added to, at the end.

use std::fmt;
use std::str::FromStr;

use hexprof_model::{Cycles, Micros};

use self::Kind::{Flag, Integer, Real, Text};

/// A table that can be queried or exported.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Table {
    /// A row for each op.
    Ops,
    /// A row for each pair of trace events.
    Spans,
    /// A row for each batch.
    Batches,
    /// A row for each pass.
    Passes,
}

/// The types that DuckDB, Spark and polars all read alike. Spark has no unsigned integers.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    /// Signed, of 64 bits.
    Integer,
    /// A float of 64 bits.
    Real,
    /// True or false.
    Flag,
    /// UTF-8.
    Text,
}

/// One cell of a row.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Value<'a> {
    /// Unknown, or not applicable.
    Null,
    /// In a column of [`Kind::Integer`].
    Integer(i64),
    /// In a column of [`Kind::Real`].
    Real(f64),
    /// In a column of [`Kind::Flag`].
    Flag(bool),
    /// In a column of [`Kind::Text`].
    Text(&'a str),
}

pub(super) const OPS: [(&str, Kind); 45] = [
    ("run", Text),
    ("source", Text),
    ("simulated", Flag),
    ("run_index", Integer),
    ("arch", Integer),
    ("session", Text),
    ("batch", Integer),
    ("line", Integer),
    ("pass", Integer),
    ("phase", Text),
    ("tokens", Integer),
    ("layer", Integer),
    ("encoder", Text),
    ("op", Text),
    ("dims", Text),
    ("types", Text),
    ("strides", Text),
    ("layout", Text),
    ("kernel", Text),
    ("kernel_params", Text),
    ("names", Text),
    ("tensor", Text),
    ("role", Text),
    ("start_ns", Integer),
    ("usec", Integer),
    ("cycles", Integer),
    ("flops", Integer),
    ("bytes", Integer),
    ("vtcm_bytes", Integer),
    ("complete", Flag),
    ("hmx_cycles", Integer),
    ("hvx_cycles", Integer),
    ("overlap_cycles", Integer),
    ("dma_in_flight_cycles", Integer),
    ("dma_wait_cycles", Integer),
    ("pmu_ids", Text),
    ("pmu0", Integer),
    ("pmu1", Integer),
    ("pmu2", Integer),
    ("pmu3", Integer),
    ("pmu4", Integer),
    ("pmu5", Integer),
    ("pmu6", Integer),
    ("pmu7", Integer),
    ("dominant_path_cycles", Integer),
];

pub(super) const SPANS: [(&str, Kind); 14] = [
    ("run", Text),
    ("simulated", Flag),
    ("run_index", Integer),
    ("session", Text),
    ("batch", Integer),
    ("line", Integer),
    ("op", Text),
    ("thread", Integer),
    ("event", Text),
    ("info", Integer),
    ("start_ns", Integer),
    ("end_ns", Integer),
    ("start_cycle", Integer),
    ("cycles", Integer),
];

pub(super) const BATCHES: [(&str, Kind); 17] = [
    ("run", Text),
    ("simulated", Flag),
    ("run_index", Integer),
    ("session", Text),
    ("batch", Integer),
    ("line", Integer),
    ("has_batch_line", Flag),
    ("ops", Integer),
    ("op_usec", Integer),
    ("usec", Integer),
    ("cycles", Integer),
    ("round_trip_usec", Integer),
    ("mhz", Real),
    ("events", Integer),
    ("start_ns", Integer),
    ("end_ns", Integer),
    ("placed_by", Text),
];

pub(super) const PASSES: [(&str, Kind); 18] = [
    ("run", Text),
    ("source", Text),
    ("simulated", Flag),
    ("pass", Integer),
    ("phase", Text),
    ("tokens", Integer),
    ("line", Integer),
    ("batches", Integer),
    ("ops", Integer),
    ("op_usec", Integer),
    ("wall_usec", Integer),
    ("overhead_usec", Integer),
    ("printing_usec", Integer),
    ("mhz", Real),
    ("node_cycles", Integer),
    ("qnn_usec", Integer),
    ("rpc_usec", Integer),
    ("accelerator_usec", Integer),
];

impl Table {
    /// Every table.
    pub const ALL: [Self; 4] = [Self::Ops, Self::Spans, Self::Batches, Self::Passes];

    /// Its name in SQL and on the command line.
    pub fn name(self) -> &'static str {
        match self {
            Self::Ops => "ops",
            Self::Spans => "spans",
            Self::Batches => "batches",
            Self::Passes => "passes",
        }
    }

    /// Each column's name and type, in the order of a row's values.
    pub fn columns(self) -> &'static [(&'static str, Kind)] {
        match self {
            Self::Ops => &OPS,
            Self::Spans => &SPANS,
            Self::Batches => &BATCHES,
            Self::Passes => &PASSES,
        }
    }

    /// A row that is null but for the columns named.
    pub(super) fn sparse_row<'a>(self, known: &[(&str, Value<'a>)]) -> Vec<Value<'a>> {
        let value = |name: &str| known.iter().find(|cell| cell.0 == name).map_or(Value::Null, |cell| cell.1);
        self.columns().iter().map(|(name, _)| value(name)).collect()
    }
}

impl fmt::Display for Table {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name())
    }
}

impl FromStr for Table {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let unknown = || format!("the tables are {}", Self::ALL.map(Self::name).join(", "));
        Self::ALL.into_iter().find(|table| table.name() == text).ok_or_else(unknown)
    }
}

macro_rules! into_value {
    ($($from:ty: $convert:expr,)*) => {$(
        impl<'a> From<$from> for Value<'a> {
            fn from(value: $from) -> Value<'a> {
                $convert(value)
            }
        }
    )*};
}

into_value! {
    // A figure that does not fit is unknown, and never negative.
    u64: |value| i64::try_from(value).map_or(Value::Null, Value::Integer),
    u32: |value| Value::Integer(i64::from(value)),
    u16: |value| Value::Integer(i64::from(value)),
    Cycles: |Cycles(cycles)| Value::from(cycles),
    Micros: |Micros(usec)| Value::from(usec),
    f64: Value::Real,
    bool: Value::Flag,
    &'a str: Value::Text,
}

impl<T: Into<Self>> From<Option<T>> for Value<'_> {
    fn from(value: Option<T>) -> Self {
        value.map_or(Self::Null, Into::into)
    }
}
