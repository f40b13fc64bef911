//! Hexagon's user-mode instruction set, v73 to v81: words to packets, and packets to text.
//!
//! The encodings are text tables in `tables/`, laid out as in Qualcomm's manuals. `docs/instruction-set.md`
//! gives their format.
//!
//! ```
//! let packet = hexprof_isa::decode(&[0xf301c200], 0x1000)?;
//! assert_eq!(packet.to_string(), "{ r0 = add(r1,r2) }");
//! assert_eq!(packet.instructions[0].form.syntax, "Rd = add(Rs,Rt)");
//! # Ok::<(), hexprof_isa::DecodeError>(())
//! ```

#![warn(missing_docs)]

mod decode;
mod form;
mod instruction;
mod operand;
mod table;

pub use decode::{DecodeError, MAX_PACKET_WORDS, Packet, decode};
pub use form::{Form, HvxResources, Unit};
pub use instruction::{Flow, Instruction};
pub use operand::{File, Operand, Register, Value};
pub use table::forms;
