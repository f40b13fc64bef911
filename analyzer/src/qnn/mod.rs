//! Cycles by node and by op type, for QNN profiles.
