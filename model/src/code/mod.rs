//! Hexagon code as plain data: its packets and source lines, and where an op's cycles went in them. The
//! emulator fills it in, and the views need no emulator to show it.

mod note;
mod profile;
mod reader;
mod site;
#[cfg(test)]
mod tests;
mod writer;

pub use note::CodeNote;
pub use profile::{
    AccessEngine, CodeProfile, Descriptor, Interval, IntervalKind, Place, PlaceTime, Spent, Stall,
    ThreadTime, VtcmUse,
};
pub use reader::CodeReader;
pub use site::{Helper, ListedPacket, Listing, Site, SourceFrame, file_name};
pub use writer::CodeWriter;
