//! Runs a program on a target and keeps its log.
