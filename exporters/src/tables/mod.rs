//! Tables as CSV and Parquet, and SQL over them. Only the modules behind the feature `query` use polars.

#[cfg(feature = "query")]
mod answer;
mod csv;
#[cfg(feature = "query")]
mod frames;
#[cfg(feature = "query")]
mod held_rows;
#[cfg(feature = "query")]
mod parquet;
#[cfg(feature = "query")]
mod query;
#[cfg(feature = "query")]
mod sql;

#[cfg(feature = "query")]
pub use self::answer::Answer;
pub use self::csv::CsvWriter;
#[cfg(feature = "query")]
pub use self::parquet::ParquetWriter;
#[cfg(feature = "query")]
pub use self::query::{Query, QueryError};
