//! Ops, spans, batches and passes as rows.
