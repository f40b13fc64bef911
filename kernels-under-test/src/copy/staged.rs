//! Copies through VTCM: each thread fetches a tile, rearranges or converts it, and writes it out, with two
//! buffers on each side.

use std::ops::Range;

use half::f16;
use hexprof_executor::{Buffer, Cost, Dma, Fault, Machine, Thread, VECTOR_BYTES};
use hexprof_model::EventKind;

use super::direct::within_planes;
use super::problem::{Element, Problem};
use super::{CONVERT, GATHER, TILED};
use crate::Plan;
use crate::sizes::{F32_BYTES, VECTOR_PAIR_BYTES};
use crate::split::{length, pieces, share};

/// Tiles of `rows` by `cols` elements of the target.
#[derive(Clone, Copy, Debug)]
pub(super) struct CopyTiling {
    pub(super) path: &'static str,
    pub(super) rows: u64,
    pub(super) cols: u64,
    pub(super) nth: u64,
}

/// Rows count through all planes, and a tile lies within one.
struct Tile {
    rows: Range<u64>,
    cols: Range<u64>,
}

impl CopyTiling {
    /// From one row of a buffer to the next, for the input and the output.
    pub(super) fn pitches(self, problem: &Problem) -> [u64; 2] {
        let from = problem.from.element.bytes();
        let to = problem.to.element.bytes();
        match self.path {
            TILED => [self.rows * from, self.cols * to].map(|bytes| bytes.next_multiple_of(VECTOR_BYTES)),
            GATHER => [self.cols * from, self.cols * to],
            _ => [self.cols * from, self.cols * to].map(|bytes| bytes.next_multiple_of(VECTOR_PAIR_BYTES)),
        }
    }

    pub(super) fn buffer_bytes(self, problem: &Problem) -> [u64; 2] {
        let [input, output] = self.pitches(problem);
        let input_rows = if self.path == TILED { self.cols } else { self.rows };
        [input_rows * input, self.rows * output].map(|bytes| bytes.next_multiple_of(VECTOR_BYTES))
    }

    /// What the threads share: a transpose's tiles, or else rows.
    pub(super) fn shared_units(self, problem: &Problem) -> u64 {
        let plane_rows = problem.plane_rows();
        let planes = problem.planes();
        if self.path == TILED {
            planes * plane_rows.div_ceil(self.rows) * problem.from.dims[0].div_ceil(self.cols)
        } else {
            planes * plane_rows
        }
    }

    pub(super) fn tile_count(self, problem: &Problem) -> u64 {
        let units = self.shared_units(problem);
        let plane_rows = problem.plane_rows();
        if self.path == TILED {
            return units;
        }
        let runs = |rows: Range<u64>| {
            let head = length(&rows).min(rows.start.next_multiple_of(plane_rows) - rows.start);
            let planes = (length(&rows) - head) / plane_rows;
            let tail = (length(&rows) - head) % plane_rows;
            head.div_ceil(self.rows) + planes * plane_rows.div_ceil(self.rows) + tail.div_ceil(self.rows)
        };
        let runs: u64 = (0..self.nth).map(|thread| runs(share(&(0..units), thread, self.nth))).sum();
        runs * problem.from.dims[0].div_ceil(self.cols)
    }

    fn tiles(self, problem: &Problem, thread: u64) -> impl Iterator<Item = Tile> {
        let own = share(&(0..self.shared_units(problem)), thread, self.nth);
        let plane_rows = problem.plane_rows();
        let planes = problem.planes();
        let rows = if self.path == TILED { 0..planes * plane_rows } else { own.clone() };
        let tiles = if self.path == TILED { own } else { 0..u64::MAX };
        let columns = pieces(0..problem.from.dims[0], self.cols);
        let all = within_planes(rows, plane_rows, self.rows)
            .flat_map(move |rows| columns.clone().map(move |cols| Tile { rows: rows.clone(), cols }));
        all.skip(tiles.start as usize).take(length(&tiles) as usize)
    }
}

/// One thread's part in a copy.
struct Copier<'a> {
    problem: &'a Problem,
    tiling: CopyTiling,
    /// The two input buffers, and the two output buffers.
    regions: [Buffer; 2],
}

pub(super) fn run(problem: &Problem, plan: &Plan, machine: &mut Machine) -> Result<(), Fault> {
    let [rows, cols, nth] = ["rows", "cols", "nth"].map(|name| plan.param(name).unwrap_or(1));
    let tiling = CopyTiling { path: plan.path, rows, cols, nth };
    let mut copiers = Vec::new();
    for thread in 0..nth {
        let regions =
            [machine.region(&format!("input {thread}"))?, machine.region(&format!("output {thread}"))?];
        copiers.push(Copier { problem, tiling, regions });
    }
    machine.parallel(nth, |thread| copiers[thread.index() as usize].run(thread))
}

impl Copier<'_> {
    fn run(&self, thread: &mut Thread) -> Result<(), Fault> {
        let mut ahead = (0..)
            .zip(self.tiling.tiles(self.problem, thread.index()))
            .map(|(index, tile)| self.fetch(&tile, index));
        for fetch in ahead.by_ref().take(2) {
            // It stands for the write that each later tile finds before its read.
            thread.dma_placeholder()?;
            thread.dma_push(fetch)?;
        }
        for (index, tile) in (0..).zip(self.tiling.tiles(self.problem, thread.index())) {
            thread.dma_pop();
            thread.dma_pop();
            let [input, output] = self.buffers(index);
            thread.hvx(EventKind::HVX_COMP, index, &[self.cost(&tile)], |memory| {
                let (input, output) = memory.read_write(input, output)?;
                self.rearrange(&tile, input, output);
                Ok(())
            })?;
            thread.dma_push(self.write(&tile, output))?;
            ahead.next().map_or(Ok(()), |fetch| thread.dma_push(fetch))?;
        }
        thread.dma_flush();
        Ok(())
    }

    fn buffers(&self, tile: u64) -> [Buffer; 2] {
        self.regions.map(|region| region.piece(tile % 2, region.bytes() / 2))
    }

    /// The tile's first element.
    fn corner(&self, tile: &Tile) -> [u64; 4] {
        let row_dim = self.problem.row_dim();
        let dims = self.problem.from.dims;
        let mut index = [tile.cols.start; 4];
        let mut rest = tile.rows.start;
        for dim in std::iter::once(row_dim).chain((1..4).filter(|dim| *dim != row_dim)) {
            index[dim] = rest % dims[dim];
            rest /= dims[dim];
        }
        index
    }

    fn fetch(&self, tile: &Tile, index: u64) -> Dma {
        let from = &self.problem.from;
        let transposes = self.tiling.path == TILED;
        let along = if transposes { &tile.rows } else { &tile.cols };
        let across = if transposes { &tile.cols } else { &tile.rows };
        let stride = if transposes { from.strides[0] } else { from.strides[1] };
        let run = Dma::new(
            from.at(self.corner(tile)),
            self.buffers(index)[0],
            length(along) * from.element.bytes(),
        );
        run.rows(length(across), stride, self.tiling.pitches(self.problem)[0])
    }

    fn write(&self, tile: &Tile, output: Buffer) -> Dma {
        let to = &self.problem.to;
        let address = to.at(self.corner(tile));
        let row_bytes = length(&tile.cols) * to.element.bytes();
        let pitch = self.tiling.pitches(self.problem)[1];
        let stride = to.strides[self.problem.row_dim()];
        if self.tiling.path == GATHER && stride == row_bytes {
            Dma::new(output, address, row_bytes * length(&tile.rows))
        } else {
            Dma::new(output, address, row_bytes).rows(length(&tile.rows), pitch, stride)
        }
    }

    fn cost(&self, tile: &Tile) -> Cost {
        let rows = length(&tile.rows);
        let cols = length(&tile.cols);
        let size = self.problem.from.element.bytes();
        let side = VECTOR_BYTES / size;
        match self.tiling.path {
            CONVERT => Cost::Copy(rows * (F32_BYTES * cols).div_ceil(VECTOR_BYTES)),
            GATHER => Cost::Transpose((rows * cols).div_ceil(side)),
            _ => Cost::Transpose(rows.next_multiple_of(side) * cols.div_ceil(side)),
        }
    }

    fn rearrange(&self, tile: &Tile, input: &[u8], output: &mut [u8]) {
        let from = self.problem.from.element;
        let to = self.problem.to.element;
        let [input_pitch, output_pitch] = self.tiling.pitches(self.problem).map(|pitch| pitch as usize);
        let from_size = from.bytes() as usize;
        let to_size = to.bytes() as usize;
        let rows = length(&tile.rows) as usize;
        let cols = length(&tile.cols) as usize;
        let row_step = if self.tiling.path == TILED { from_size } else { input_pitch };
        let column_step = if self.tiling.path == TILED { input_pitch } else { from_size };
        for (row, output) in output.chunks_mut(output_pitch).take(rows).enumerate() {
            for (column, element) in output.chunks_mut(to_size).take(cols).enumerate() {
                convert(from, to, &input[row * row_step + column * column_step..][..from_size], element);
            }
        }
    }
}

#[inline]
pub(super) fn convert(from: Element, to: Element, source: &[u8], target: &mut [u8]) {
    let word = || [source[0], source[1], source[2], source[3]];
    match (from, to) {
        (Element::F32, Element::F16) => {
            target.copy_from_slice(&f16::from_f32(f32::from_le_bytes(word())).to_le_bytes());
        }
        (Element::F32, Element::I32) => {
            target.copy_from_slice(&(f32::from_le_bytes(word()) as i32).to_le_bytes());
        }
        (Element::F16, Element::F32) => {
            target.copy_from_slice(&f16::from_le_bytes([source[0], source[1]]).to_f32().to_le_bytes());
        }
        (Element::I32, Element::F32) => {
            target.copy_from_slice(&(i32::from_le_bytes(word()) as f32).to_le_bytes());
        }
        _ => target.copy_from_slice(source),
    }
}
