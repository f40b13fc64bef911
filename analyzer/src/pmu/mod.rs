//! Counters by name, and the metrics derived from them.
