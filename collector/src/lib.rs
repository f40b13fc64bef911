//! Turns Hexagon profile logs into batches, and captures them from devices.
//!
//! ```
//! let log = "ggml-hex: HTP0 profile-op ADD|a x b -> c|8:1 x 8:1 -> 8:1|f32 x f32 -> f32\
//!            |4:32 x 4:32 -> 4:32|----|usec 2 cycles 4800 start 1000 mhz 2400.0\n\
//!            ggml-hex: HTP0 profile-batch n-ops 1 batch-dur-usec 190 htp-ops-usec 2\n";
//! let mut reader = hexprof_collector::Reader::new(log.as_bytes())?;
//! let batch = reader.next().expect("one batch")?;
//! assert_eq!((batch.ops[0].shape().op.as_str(), batch.ops[0].usec.0), ("ADD", 2));
//! assert!(reader.warnings().is_empty());
//! # Ok::<(), hexprof_collector::ReadError>(())
//! ```
//!
//! Bytes pass through `decode`, are cut into `chunk`s of whole lines, `scan`ned on several threads, and
//! then `assemble`d in order.

#![warn(missing_docs)]

mod assemble;
pub mod capture;
mod chunk;
mod context;
mod decode;
mod device_log;
mod error;
mod follow;
mod host_time;
mod interner;
mod losses;
mod operands;
mod pipeline;
mod profile;
pub mod qnn;
mod reader;
mod rewrap;
mod scan;
mod sniff;

pub use decode::decode;
pub use device_log::DeviceFile;
pub use error::ReadError;
pub use follow::Follow;
pub use profile::ReadProfile;
pub use reader::{ReadOptions, Reader};
pub use sniff::{ProfileError, Sniffed};
