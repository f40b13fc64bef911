//! What one op really touched of VTCM, and by whom.

use std::collections::BTreeMap;

use hexprof_model::code::{AccessEngine, VtcmUse};
use serde::Serialize;

use super::OpGroup;
use super::pushes::pushing_frame;

/// The last code in the op that wrote a region, or that read it.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[non_exhaustive]
pub struct VtcmUser {
    /// The part of the NPU.
    pub engine: AccessEngine,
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
        let mut edges: Vec<_> =
            group.slowest_vtcm.iter().flat_map(|used| [used.bytes.start, used.bytes.end]).collect();
        edges.sort_unstable();
        edges.dedup();

        let writers = last_users(&group.slowest_vtcm, &edges, true);
        let readers = last_users(&group.slowest_vtcm, &edges, false);

        let mut pieces: BTreeMap<_, Vec<[u32; 2]>> = BTreeMap::new();
        for (index, &[start, end]) in edges.array_windows().enumerate() {
            let users = (writers[index].map(VtcmUser::of), readers[index].map(VtcmUser::of));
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

/// For each of `edges`, the last write or the last read of the bytes from there to the next edge.
fn last_users<'a>(uses: &'a [VtcmUse], edges: &[u32], written: bool) -> Vec<Option<&'a VtcmUse>> {
    let mut last = vec![None; edges.len()];
    let index = |offset| edges.partition_point(|&edge| edge < offset);
    for used in uses.iter().filter(|used| used.written == written) {
        last[index(used.bytes.start)..index(used.bytes.end)].fill(Some(used));
    }
    last
}

impl VtcmUser {
    fn of(used: &VtcmUse) -> Self {
        let pusher = pushing_frame(&used.place).filter(|_| used.engine == AccessEngine::Dma);
        let function = pusher.map_or(used.place.site.function(), |frame| &frame.function);
        Self { engine: used.engine, function: function.to_owned() }
    }
}
