//! Profiles from Qualcomm's QNN runtime, which has nodes and cycles but no shapes or start times.
