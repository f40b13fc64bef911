//! `hexprof record` and `hexprof sweep`, end to end: on this machine, through a stand-in adb, and through a real sshd.
#![cfg(unix)]

mod adb;
mod bench;
mod local;
mod ssh;
mod sweep;
