//! The server, which needs Linux's shared memory.
//!
//! A [`Server`] has a thread with a [`host::Host`] for each process that connects. A host has a
//! [`session::Session`] for each machine, and a session has the [`driver::Services`] that its library imports.
//! What they see goes to the [`journal::Journal`], which the capture reads.

mod buffers;
mod driver;
mod error;
mod host;
mod invoke;
mod journal;
mod module;
mod program;
mod queue;
mod run;
mod server;
mod session;
mod timeline;
mod wire;

pub(crate) use server::Server;
