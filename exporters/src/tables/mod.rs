//! Tables as CSV and Parquet, and SQL over them.
