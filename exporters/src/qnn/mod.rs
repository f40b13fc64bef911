//! The report of a QNN profile.
