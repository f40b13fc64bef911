//! A CONV_2D's tiling, from its events.
//!
//! Counting events gives the number of weight blocks and of chunks, but only a range for a chunk's size. Each HVX
//! event also names the first pixel tile of its step, which shows how the threads shared the tiles. So every path,
//! padding, chunk size and thread count in that range is tried against those shares. The result covers all that fit.

use std::ops::Range;

use hexprof_kernels_under_test::{ConvParams, OpKind, Settings};

use super::recovered::{Blocks, CountKind, PossibleTiling, SIDE};
use super::subject::Subject;
use super::{Bounds, Recovered, Stage, Step, Tile};

pub(crate) const TILED: &str = "tiled";
const WINDOW: &str = "window";
const INFO_MASK: u64 = 0x7fff;
/// Larger chunks would take over 32 MiB of VTCM.
const MAX_CHUNK_TILES: u64 = 4096;

/// How one path cuts the image under one stride and padding.
#[derive(Clone, Copy)]
struct Cut {
    conv: ConvParams,
    path: &'static str,
    pixel_tiles: u64,
    halo: u64,
    /// On the tiled path no step crosses an output row.
    row_tiles: Option<u64>,
}

struct FittingTiling {
    cut: Cut,
    params: Vec<Param>,
}

/// One parameter of a tiling, by the name that `--set` takes.
#[derive(Clone, Copy)]
struct Param {
    name: &'static str,
    bounds: Bounds,
    /// It changes no traffic, and the planner refuses very large values of it. So it is not passed on.
    is_left_to_planner: bool,
}

/// One thread's infos in the first weight block, with each output step once.
#[derive(Clone, Default)]
struct ThreadInfos {
    packed: Vec<u16>,
    unpacked: Vec<u16>,
}

pub(super) fn recover(recovered: &mut Recovered, subject: &Subject, tiles: &[Tile]) -> Option<()> {
    let Blocks { count: blocks, tiles_in_each: chunks } =
        recovered.count_blocks(tiles, 1, CountKind::Chunks)?;
    let by_blocks = Bounds::of_piece(subject.shape.output()?.dims[2].div_ceil(SIDE), blocks);
    let first_step =
        on_main(&tiles[0], Stage::Output).take_while(|step| step.span.info() == 0).count() as u64;
    let rb = by_blocks.map(|bounds| bounds.and(Bounds::exactly(first_step)).unwrap_or(bounds));
    recovered.add("rb", rb);
    let block = &tiles[..chunks as usize];
    let cuts = cuts(subject);
    let infos = rb.and_then(Bounds::exact).and_then(|rb| infos(block, rb as usize)).unwrap_or_default();
    let threads = Bounds::at_least(recovered.threads_used.max(infos.len() as u64));
    let mut fits = Vec::new();
    for cut in cuts.iter().filter(|_| !infos.is_empty()) {
        for ct in Bounds::of_piece(cut.pixel_tiles, chunks).iter().flat_map(|ct| ct.up_to(MAX_CHUNK_TILES)) {
            fits.extend(threads.up_to(subject.max_threads()).filter_map(|nth| cut.fit(ct, nth, &infos)));
        }
    }
    match rb {
        Some(rb) if !fits.is_empty() => span_fits(recovered, &fits, rb.least),
        _ => from_counts(recovered, &cuts, block),
    }
    Some(())
}

fn on_main(tile: &Tile, stage: Stage) -> impl Iterator<Item = Step> {
    tile.steps(stage).filter(|step| step.thread == 0)
}

fn cuts(subject: &Subject) -> Vec<Cut> {
    let width = subject.shape.output().map_or(1, |output| output.dims[0]);
    let cut = |conv, path: &'static str| {
        let plan = subject.roomy_plan(conv, Settings::default().set_path(path).clone())?;
        let row_tiles = (path == TILED).then(|| width.div_ceil(SIDE));
        Some(Cut {
            conv,
            path,
            pixel_tiles: plan.count("pixel_tiles")?,
            halo: plan.count("halo")?,
            row_tiles,
        })
    };
    let pairs =
        OpKind::Conv2d.paths().iter().flat_map(|path| subject.candidates.iter().map(move |c| (*c, *path)));
    pairs.filter_map(|(conv, path)| cut(conv, path)).collect()
}

/// By thread number. `None` unless each output step repeats for each of the `rb` row tiles.
fn infos(block: &[Tile], rb: usize) -> Option<Vec<ThreadInfos>> {
    // With few channels, the buffers are cleared under the name HVX_A_PREP before the weights are packed.
    let begun = block[0].steps(Stage::Resident).map(|step| step.span.start()).min()?;
    let mut threads: Vec<ThreadInfos> = Vec::new();
    for step in block.iter().flat_map(|tile| &tile.steps).filter(|step| step.span.end() > begun) {
        let thread = usize::from(step.thread);
        if threads.len() <= thread {
            threads.resize(thread + 1, ThreadInfos::default());
        }
        match step.stage {
            Stage::Prepare => threads[thread].packed.push(step.span.info()),
            Stage::Output => threads[thread].unpacked.push(step.span.info()),
            _ => {}
        }
    }
    for ThreadInfos { unpacked, .. } in &mut threads {
        let once =
            |rows: &[u16]| (rows.len() == rb && rows.iter().all(|info| *info == rows[0])).then_some(rows[0]);
        *unpacked = unpacked.chunks(rb).map(once).collect::<Option<_>>()?;
    }
    Some(threads)
}

impl Cut {
    /// `None` if that tiling would give other infos.
    fn fit(self, ct: u64, nth: u64, infos: &[ThreadInfos]) -> Option<FittingTiling> {
        let open = Bounds { least: 1, most: self.row_tiles };
        let mut input = open;
        let mut output = open;
        let idle = ThreadInfos::default();
        for thread in (0..nth).rev() {
            let own = infos.get(thread as usize).unwrap_or(&idle);
            input = self.steps(&own.packed, self.shares(ct, self.halo, thread, nth), input)?;
            output = self.steps(&own.unpacked, self.shares(ct, 0, thread, nth), output)?;
        }
        let param = |name, bounds| Param { name, bounds, is_left_to_planner: false };
        let steps = match self.row_tiles {
            Some(_) => vec![param("seg", input.and(output)?)],
            None => vec![
                Param { is_left_to_planner: self.path == WINDOW, ..param("sb", input) },
                Param { is_left_to_planner: true, ..param("st", output) },
            ],
        };
        let params =
            [&[param("ct", Bounds::exactly(ct))], &steps[..], &[param("nth", Bounds::exactly(nth))]].concat();
        Some(FittingTiling { cut: self, params })
    }

    /// A thread's run of each chunk, numbered as its infos are.
    fn shares(self, ct: u64, halo: u64, thread: u64, nth: u64) -> impl Iterator<Item = Range<u64>> {
        let shares = (0..self.pixel_tiles).step_by(ct as usize).map(move |first| {
            let tiles = ct.min(self.pixel_tiles - first) + halo;
            let base = self.row_tiles.map_or(0, |_| first);
            let run = tiles.div_ceil(nth);
            base + tiles.min(thread * run)..base + tiles.min((thread + 1) * run)
        });
        shares.filter(|share| !share.is_empty())
    }

    /// `step` bounds the number of tiles in a full step. This narrows it with the `infos`, which name the first
    /// tile of each step. `None` unless those steps cover exactly these `shares`.
    fn steps(
        self,
        infos: &[u16],
        shares: impl Iterator<Item = Range<u64>>,
        mut step: Bounds,
    ) -> Option<Bounds> {
        let mut infos = infos.iter().map(|info| u64::from(*info)).peekable();
        for Range { start: mut tile, end } in shares {
            infos.next_if_eq(&(tile & INFO_MASK))?;
            while let Some(size) = infos.peek().map(|next| next.wrapping_sub(tile) & INFO_MASK)
                && (1..end - tile).contains(&size)
            {
                infos.next();
                tile += size;
                let is_cut_short = self.row_tiles.is_some_and(|row| tile.is_multiple_of(row));
                step = step.and(if is_cut_short { Bounds::at_least(size) } else { Bounds::exactly(size) })?;
            }
            step = step.and(Bounds::at_least(end - tile))?;
        }
        infos.next().is_none().then_some(step)
    }
}

fn span_fits(recovered: &mut Recovered, fits: &[FittingTiling], rb: u64) {
    recovered.known_order = true;
    for &Param { name, .. } in &fits[0].params {
        let of = |fit: &FittingTiling| {
            fit.params.iter().find(|param| param.name == name).map(|param| param.bounds)
        };
        recovered.add(name, fits.iter().map(of).collect::<Option<Vec<_>>>().and_then(Bounds::around));
    }
    for FittingTiling { cut, params } in fits {
        recovered.paths.push(cut.path);
        recovered.candidates.push(cut.conv);
        let mut settings = Settings::default();
        settings.set_path(cut.path).set("rb", rb);
        for param in params.iter().filter(|param| !param.is_left_to_planner) {
            settings.set(param.name, param.bounds.least);
        }
        recovered.tilings.push(PossibleTiling { conv: cut.conv, settings });
    }
    recovered.paths.dedup();
}

/// The second chunk's first info restarts on the window paths, and is the chunk's size on the tiled one.
fn from_counts(recovered: &mut Recovered, cuts: &[Cut], block: &[Tile]) {
    let second = block.get(1).and_then(|tile| on_main(tile, Stage::Prepare).next());
    let is_tiled = second.map(|step| step.span.info() > 0);
    let cuts = cuts.iter().filter(|cut| is_tiled.is_none_or(|is_tiled| is_tiled == (cut.path == TILED)));
    if is_tiled.is_some() {
        recovered.paths = cuts.clone().map(|cut| cut.path).collect();
        recovered.paths.dedup();
    }
    let sizes = cuts.filter_map(|cut| Bounds::of_piece(cut.pixel_tiles, block.len() as u64));
    recovered.add("ct", Bounds::around(sizes));
}
