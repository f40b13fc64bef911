//! Padded images laid end to end as one line of positions.

use std::ops::Range;

use crate::split::length;

#[derive(Clone, Copy, Debug)]
pub(super) struct Line {
    /// Positions in a row.
    pub(super) pitch: u64,
    /// Rows of a padded image.
    pub(super) image_rows: u64,
    /// The padding before an image's columns and rows.
    pub(super) margin: [u64; 2],
    /// An image's own width and height.
    pub(super) size: [u64; 2],
    pub(super) images: u64,
}

/// Positions that are consecutive pixels of one image.
pub(super) struct PixelRun {
    pub(super) position: u64,
    pub(super) image: u64,
    /// Counted within a plane of the image.
    pub(super) pixel: u64,
    pub(super) pixels: u64,
}

impl Line {
    /// The rows that these positions touch.
    pub(super) fn rows_under(&self, positions: &Range<u64>) -> Range<u64> {
        positions.start / self.pitch..positions.end.div_ceil(self.pitch)
    }

    /// How many of these positions are not padding.
    pub(super) fn pixels_in(&self, positions: &Range<u64>) -> u64 {
        self.pixels_before(positions.end) - self.pixels_before(positions.start)
    }

    fn pixels_before(&self, position: u64) -> u64 {
        let [left, top] = self.margin;
        let [width, height] = self.size;
        let row = position / self.pitch;
        let column = position % self.pitch;
        let image = row / self.image_rows;
        let row = row % self.image_rows;
        let in_row =
            if (top..top + height).contains(&row) { column.saturating_sub(left).min(width) } else { 0 };
        let rows = image * height + row.saturating_sub(top).min(height);
        (rows * width + in_row).min(self.images * height * width)
    }

    /// The pixels among these positions: a run for each row, or for each image if its rows are dense.
    pub(super) fn runs(&self, positions: Range<u64>) -> impl Iterator<Item = PixelRun> + use<> {
        let line = *self;
        let [left, top] = self.margin;
        let [width, height] = self.size;
        let piece = self.pitch * if self.pitch == width { self.image_rows } else { 1 };
        (positions.start / piece..positions.end.div_ceil(piece)).filter_map(move |index| {
            let part = positions.start.max(index * piece)..positions.end.min((index + 1) * piece);
            let first = line.pixels_before(part.start);
            let pixels = length(&(first..line.pixels_before(part.end)));
            let image = first / (width * height);
            let pixel = first % (width * height);
            let row = image * line.image_rows + top + pixel / width;
            (pixels > 0).then_some(PixelRun {
                position: row * line.pitch + left + pixel % width,
                image,
                pixel,
                pixels,
            })
        })
    }
}
