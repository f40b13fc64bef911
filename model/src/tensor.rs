//! A tensor's type, dims and strides, and how orderly they are.

use std::fmt;

use serde::Serialize;

use crate::GgmlType;

/// How a tensor lies in memory, from the most orderly to the least.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Layout {
    /// In order, without gaps.
    Contiguous,
    /// In order, with gaps.
    Strided,
    /// Out of order, but dim 0 is still the fastest.
    Permuted,
    /// Another dim is faster than dim 0.
    Transposed,
}

impl fmt::Display for Layout {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Contiguous => "contiguous",
            Self::Strided => "strided",
            Self::Permuted => "permuted",
            Self::Transposed => "transposed",
        })
    }
}

/// A tensor's description, as ggml has it: four dims, the fastest first, and strides in bytes.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub struct Tensor {
    /// The type of its elements.
    pub ty: GgmlType,
    /// How many elements it has along each dim: ggml's `ne`.
    pub dims: [u64; 4],
    /// `None` where the log prints none.
    pub strides: Option<[u64; 4]>,
}

impl Tensor {
    /// Takes the figures as they are, without checking them.
    pub fn new(ty: GgmlType, dims: [u64; 4], strides: Option<[u64; 4]>) -> Self {
        Self { ty, dims, strides }
    }

    /// Its strides are `None` if the type is unknown or they overflow.
    pub fn contiguous(ty: GgmlType, dims: [u64; 4]) -> Self {
        let strides = (|| {
            let row = ty.bytes(dims[0])?;
            let plane = row.checked_mul(dims[1])?;
            Some([ty.block_bytes()?, row, plane, plane.checked_mul(dims[2])?])
        })();
        Self { ty, dims, strides }
    }

    /// `None` on overflow.
    pub fn elements(&self) -> Option<u64> {
        self.rows()?.checked_mul(self.dims[0])
    }

    /// The product of dims 1 to 3. `None` on overflow.
    pub fn rows(&self) -> Option<u64> {
        self.dims[1].checked_mul(self.dims[2])?.checked_mul(self.dims[3])
    }

    /// The bytes that its elements take, without gaps.
    pub fn bytes(&self) -> Option<u64> {
        self.ty.bytes(self.dims[0])?.checked_mul(self.rows()?)
    }

    /// Dims of size 1 are left out: their strides are never stepped over.
    pub fn layout(&self) -> Option<Layout> {
        let strides = self.strides?;
        let row_steps = self.dims[0].div_ceil(self.ty.block_elements().unwrap_or(1));
        let steps = [row_steps, self.dims[1], self.dims[2], self.dims[3]];
        let mut layout = Layout::Contiguous;
        let mut dense_stride = self.ty.block_bytes();
        let mut widest = 0;
        for dim in (0..4).filter(|&dim| steps[dim] > 1) {
            let stride = strides[dim];
            if steps[0] > 1 && stride < strides[0] {
                return Some(Layout::Transposed);
            } else if stride < widest {
                layout = Layout::Permuted;
            } else if dense_stride.is_some_and(|dense| dense != stride) {
                layout = layout.max(Layout::Strided);
            }
            widest = widest.max(stride);
            let extent_known = dim > 0 || self.ty.block_elements().is_some();
            dense_stride = extent_known.then(|| stride.saturating_mul(steps[dim]));
        }
        Some(layout)
    }

    /// As the log prints them: `ne0:ne1`, or all four unless the last two are 1.
    pub fn dims_text(&self) -> String {
        self.joined(self.dims)
    }

    /// As the log prints them, with `!` after those of a tensor that is not contiguous.
    pub fn strides_text(&self) -> Option<String> {
        let mark = if self.layout()? == Layout::Contiguous { "" } else { "!" };
        Some(self.joined(self.strides?) + mark)
    }

    fn joined(&self, [a, b, c, d]: [u64; 4]) -> String {
        if self.dims[2..] == [1, 1] { format!("{a}:{b}") } else { format!("{a}:{b}:{c}:{d}") }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn layout(ty: &str, dims: [u64; 4], strides: [u64; 4]) -> Option<Layout> {
        Tensor::new(GgmlType::named(ty), dims, Some(strides)).layout()
    }

    #[test]
    fn layout_follows_the_strides() {
        assert_eq!(layout("q4_0", [2048, 512, 1, 1], [18, 1152, 0, 0]), Some(Layout::Contiguous));
        assert_eq!(layout("f32", [2, 1024, 1, 1], [4, 12, 0, 0]), Some(Layout::Strided));
        assert_eq!(layout("f32", [64, 512, 32, 1], [4, 8192, 256, 0]), Some(Layout::Permuted));
        assert_eq!(layout("f32", [512, 64, 1, 1], [256, 4, 0, 0]), Some(Layout::Transposed));
    }

    #[test]
    fn dims_of_one_do_not_disturb_the_layout() {
        assert_eq!(layout("f32", [1, 2048, 1, 1], [8192, 4, 0, 0]), Some(Layout::Contiguous));
        assert_eq!(layout("f32", [64, 1, 32, 1], [4, 8192, 256, 8192]), Some(Layout::Contiguous));
    }

    #[test]
    fn an_unknown_type_has_a_layout_but_no_size() {
        let tensor = Tensor::new(GgmlType::named("q9_9"), [256, 8, 1, 1], Some([40, 320, 0, 0]));
        assert_eq!((tensor.layout(), tensor.bytes()), (Some(Layout::Contiguous), None));
    }

    #[test]
    fn huge_dims_have_no_size() {
        assert_eq!(Tensor::contiguous(GgmlType::F32, [1 << 62, 4, 1, 1]).bytes(), None);
    }
}
