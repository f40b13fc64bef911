//! Small profiles for tests, written as text.

use std::sync::Arc;

use hexprof_model::code::{CodeProfile, Descriptor, Place, PlaceTime, Site, SourceFrame};
use hexprof_model::{Cycles, Micros, Node, Op, Shape};

use super::Code;

/// `frames` are `function:line`, the innermost first, all in one file. A site at 0 is the system's.
pub(crate) fn site(address: u32, frames: &str, loops: &[u32]) -> Site {
    let frame = |text: &str| match text.split_once(':') {
        Some((function, line)) => {
            SourceFrame::new(function.into(), Some("src/k.c".into()), line.parse().ok())
        }
        None => SourceFrame::new(text.into(), None, None),
    };
    let mut site = Site::default();
    site.address = Some(address).filter(|&address| address != 0);
    site.frames = frames.split(' ').map(frame).collect();
    site.instructions = 2;
    site.loops = loops.to_vec();
    site
}

/// The outermost site first.
pub(crate) fn place(sites: &[Site]) -> Place {
    let mut sites: Vec<_> = sites.iter().cloned().map(Arc::new).collect();
    let site = sites.pop().unwrap();
    Place::new(sites.into(), site)
}

pub(crate) fn sample(sites: &[Site], packets: u64, cycles: u64) -> PlaceTime {
    let mut sample = PlaceTime::default();
    sample.place = place(sites);
    sample.spent.packets = packets;
    sample.spent.cycles = cycles;
    sample
}

/// A read of 16 rows that starts when it is pushed.
pub(crate) fn read(place: &Place, row_bytes: u32, cycles: std::ops::Range<u64>, waited: u64) -> Descriptor {
    let mut descriptor = Descriptor::default();
    descriptor.place = place.clone();
    descriptor.row_bytes = row_bytes;
    descriptor.rows = 16;
    descriptor.pushed = cycles.start;
    descriptor.cycles = cycles;
    descriptor.waited = waited;
    descriptor
}

pub(crate) fn profile(samples: impl IntoIterator<Item = PlaceTime>) -> CodeProfile {
    let mut profile = CodeProfile::default();
    profile.samples.extend(samples);
    profile
}

/// `count` ops of one thread, at 1 cycle a microsecond.
pub(crate) fn folded(profile: CodeProfile, count: usize) -> Code {
    let mut shape = Shape::default();
    shape.op = "CONT".into();
    let mut node = Node::default();
    node.shape = Arc::new(shape);
    let mut op = Op::new(Arc::new(node));
    op.cycles = Cycles(profile.samples.iter().map(|sample| sample.spent.cycles).sum());
    op.usec = Micros(op.cycles.0);
    op.code = Some(Arc::new(profile));
    let mut code = Code::default();
    (0..count).for_each(|_| code.add_op(&op));
    code
}
