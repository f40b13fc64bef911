//! The offline HTML report.
