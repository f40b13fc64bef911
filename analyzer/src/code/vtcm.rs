//! What one op really touched of VTCM, and by whom.

use std::collections::BTreeMap;

use hexprof_model::code::{Engine, VtcmUse};
use serde::Serialize;

use super::OpGroup;
use super::pushes::pushing_frame;

/// The last code in the op that wrote a region, or that read it.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[non_exhaustive]
pub struct VtcmUser {
    /// The part of the NPU.
    pub engine: Engine,
    /// The function that was really called, or for DMA the one that pushed the transfer.
    pub function: String,
}

/// The blocks of VTCM that have one writer and one reader.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct VtcmRegion {
    /// `None` if the op did not write it.
    pub writer: Option<VtcmUser>,
    /// `None` if the op did not read it.
    pub reader: Option<VtcmUser>,
    /// The sum of its pieces.
    pub bytes: u64,
    /// The start and the end of each piece, rising.
    pub pieces: Vec<[u32; 2]>,
}

/// The map of one op: the slowest of the costliest group.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct VtcmMap {
    /// The op and its dims.
    pub op: String,
    /// Its line in the log.
    pub line: u64,
    /// All that it touched, in blocks of 2 KiB.
    pub touched_bytes: u64,
    /// The end of the highest block.
    pub end: u32,
    /// By their first offset.
    pub regions: Vec<VtcmRegion>,
}

impl VtcmMap {
    /// `None` if the op touched no VTCM.
    pub(super) fn of(group: &OpGroup) -> Option<Self> {
        let side = |written| {
            let mut uses: Vec<_> = group.slowest_vtcm.iter().filter(|used| used.written == written).collect();
            uses.sort_by_key(|used| used.bytes.start);
            uses
        };
        let writes = side(true);
        let reads = side(false);
        let mut edges: Vec<_> =
            group.slowest_vtcm.iter().flat_map(|used| [used.bytes.start, used.bytes.end]).collect();
        edges.sort_unstable();
        edges.dedup();

        let mut pieces: BTreeMap<_, Vec<[u32; 2]>> = BTreeMap::new();
        for &[start, end] in edges.array_windows() {
            let users = (user_at(&writes, start), user_at(&reads, start));
            if users != (None, None) {
                let pieces = pieces.entry(users).or_default();
                let start = pieces.pop_if(|last| last[1] == start).map_or(start, |last| last[0]);
                pieces.push([start, end]);
            }
        }
        let region = |((writer, reader), pieces): (_, Vec<[u32; 2]>)| {
            let bytes = pieces.iter().map(|[start, end]| u64::from(end - start)).sum();
            VtcmRegion { writer, reader, bytes, pieces }
        };
        let mut regions: Vec<_> = pieces.into_iter().map(region).collect();
        regions.sort_by_key(|region| region.pieces[0]);
        Some(Self {
            op: format!("{} {}", group.shape.op, group.shape.dims),
            line: group.slowest_line,
            touched_bytes: regions.iter().map(|region| region.bytes).sum(),
            end: *edges.last()?,
            regions,
        })
    }
}

/// `uses` rise, and do not overlap.
fn user_at(uses: &[&VtcmUse], offset: u32) -> Option<VtcmUser> {
    let after = uses.partition_point(|used| used.bytes.start <= offset);
    let used = uses[..after].last().filter(|used| used.bytes.contains(&offset))?;
    let pusher = pushing_frame(&used.place).filter(|_| used.engine == Engine::Dma);
    let function = pusher.map_or(used.place.site.function(), |frame| &frame.function);
    Some(VtcmUser { engine: used.engine, function: function.to_owned() })
}
