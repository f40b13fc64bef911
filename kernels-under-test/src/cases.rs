//! The case files that ggml's `test-backend-ops --test-file` reads.

use std::fmt::Write;
use std::str::{FromStr, SplitWhitespace};

use hexprof_model::{GgmlType, Tensor};

use crate::{ConvParams, OpKind, OpSpec, Operand, Pair, PlanError};

/// `enum ggml_op` on 2026-08-21, as far as the last op that hexprof writes.
const DEFAULT_OPS: &str = "NONE DUP ADD ADD_ID ADD1 ACC SUB MUL DIV SQR SQRT LOG SIN COS SUM SUM_ROWS CUMSUM \
    MEAN ARGMAX COUNT_EQUAL REPEAT REPEAT_BACK CONCAT SILU_BACK NORM RMS_NORM RMS_NORM_BACK GROUP_NORM L2_NORM \
    MUL_MAT MUL_MAT_ID OUT_PROD SCALE SET CPY CONT RESHAPE VIEW PERMUTE TRANSPOSE GET_ROWS GET_ROWS_BACK \
    SET_ROWS DIAG DIAG_MASK_INF DIAG_MASK_ZERO SOFT_MAX SOFT_MAX_BACK ROPE ROPE_BACK CLAMP CONV_TRANSPOSE_1D \
    IM2COL IM2COL_BACK IM2COL_3D COL2IM_1D CONV_2D CONV_3D CONV_2D_DW";
const MOST_PARAMS: u64 = 16;
const MOST_SOURCES: u64 = 10;

/// The positions of ops in `enum ggml_op`, which shift between versions of ggml.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct OpNumbers(Vec<(String, u64)>);

/// Those of ggml on [`OpNumbers::DEFAULT_DATE`].
impl Default for OpNumbers {
    fn default() -> Self {
        Self(DEFAULT_OPS.split_whitespace().map(str::to_owned).zip(0..).collect())
    }
}

impl OpNumbers {
    pub const DEFAULT_DATE: &str = "2026-08-21";

    /// From the text of a `ggml.h`.
    pub fn from_header(header: &str) -> Result<Self, String> {
        let code = without_comments(header);
        let after_name =
            code.split("enum").skip(1).filter_map(|rest| rest.trim_start().strip_prefix("ggml_op"));
        let mut bodies = after_name.filter_map(|rest| rest.trim_start().strip_prefix('{')?.split_once('}'));
        let (body, _) =
            bodies.next().ok_or("it has no `enum ggml_op`: give the path of ggml/include/ggml.h")?;
        let mut ops = Vec::new();
        let mut next = 0;
        for item in body.split(',').map(str::trim).filter(|item| !item.is_empty()) {
            let (name, stated) =
                item.split_once('=').map_or((item, None), |(name, value)| (name, Some(value)));
            let name =
                name.trim().strip_prefix("GGML_OP_").filter(|name| !name.contains(char::is_whitespace));
            let number = stated.map_or(Some(next), |value| value.trim().parse::<u32>().ok().map(u64::from));
            let (name, number) =
                name.zip(number).ok_or_else(|| format!("cannot number '{item}' in `enum ggml_op`"))?;
            ops.push((name.to_owned(), number));
            next = number + 1;
        }
        Ok(Self(ops))
    }

    fn number(&self, op: &str) -> Option<u64> {
        self.0.iter().find(|known| known.0 == op).map(|known| known.1)
    }

    fn name(&self, number: u64) -> Option<&str> {
        self.0.iter().find(|known| known.1 == number).map(|known| known.0.as_str())
    }
}

fn without_comments(mut source: &str) -> String {
    let mut code = String::new();
    while let Some((before, after)) = source.split_once('/') {
        code.push_str(before);
        source = match after.as_bytes().first() {
            Some(b'/') => after.split_once('\n').map_or("", |(_, rest)| rest),
            Some(b'*') => after[1..].split_once("*/").map_or("", |(_, rest)| rest),
            _ => after,
        };
        code.push(' ');
    }
    code + source
}

/// One line of a case file. Its output is always contiguous.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Case {
    /// The ggml name, or `op N` where the number is not known.
    pub op: String,
    pub sources: Vec<Tensor>,
    pub output: Tensor,
    pub params: Vec<i32>,
    pub name: String,
}

impl Case {
    pub fn new(
        op: &str,
        sources: Vec<Tensor>,
        output: &Tensor,
        conv: Option<ConvParams>,
        name: &str,
    ) -> Self {
        let pairs = conv.into_iter().flat_map(|conv| [conv.stride, conv.pad, conv.dilation]);
        let params = pairs.flat_map(|pair| [pair.0 as i32, pair.1 as i32]).collect();
        let output = Tensor::contiguous(output.ty.clone(), output.dims);
        Self { op: op.to_owned(), sources, output, params, name: name.to_owned() }
    }

    /// The line, without its newline, or why there can be none.
    pub fn line(&self, numbers: &OpNumbers) -> Result<String, String> {
        let number = numbers.number(&self.op).ok_or_else(|| format!("this ggml has no {}", self.op))?;
        let typed = |tensor: &Tensor| {
            let id =
                tensor.ty.id().ok_or_else(|| format!("the number of the type {} is unknown", tensor.ty))?;
            Ok::<_, String>(format!("{id}{}", spaced(&tensor.dims)))
        };
        let mut line = format!("{number} {} {}", typed(&self.output)?, self.params.len());
        let _ = write!(line, "{} {}", spaced(&self.params), self.sources.len());
        for source in &self.sources {
            let strides = source.strides.ok_or("the log gives no strides")?;
            let _ = write!(line, " {}{}", typed(source)?, spaced(&strides));
        }
        let is_plain = |c: char| c.is_ascii_alphanumeric() || "._-".contains(c);
        let name: String = self.name.chars().map(|c| if is_plain(c) { c } else { '_' }).collect();
        Ok(format!("{line} {}", if name.is_empty() { "-" } else { &name }))
    }

    pub(crate) fn parse(line: &str, numbers: &OpNumbers) -> Result<Self, String> {
        let mut words = Words(line.split_whitespace());
        let number = words.next("the op's number")?;
        let op = numbers.name(number).map_or_else(|| format!("op {number}"), str::to_owned);
        let output = Tensor::contiguous(words.ty()?, words.four("the output's dims")?);
        let params = (0..words.count("params", MOST_PARAMS)?).map(|_| words.next("an op param"));
        let params = params.collect::<Result<_, _>>()?;
        let mut sources = Vec::new();
        for _ in 0..words.count("sources", MOST_SOURCES)? {
            let (ty, dims) = (words.ty()?, words.four("a source's dims")?);
            sources.push(Tensor::new(ty, dims, Some(words.four("a source's strides")?)));
        }
        let name = words.0.next().filter(|name| *name != "-").unwrap_or_default().to_owned();
        Ok(Self { op, sources, output, params, name })
    }

    pub(crate) fn spec(&self) -> Result<OpSpec, PlanError> {
        let kind = OpKind::of(&self.op).ok_or_else(|| crate::op::no_kernel(&self.op))?;
        let conv = if kind.is_convolution() { self.conv_params()? } else { ConvParams::default() };
        let inputs = self.sources.iter().enumerate();
        let inputs = inputs.map(|(index, source)| Operand::new(format!("src{index}"), source));
        let output = Operand::new(if self.name.is_empty() { "dst" } else { &self.name }, &self.output)?;
        OpSpec::new(&self.op, inputs.collect::<Result<_, _>>()?, vec![output], conv)
    }

    fn conv_params(&self) -> Result<ConvParams, PlanError> {
        let param = |index: usize| u64::try_from(*self.params.get(index)?).ok();
        let pair = |index: usize| Some(Pair(param(index)?, param(index + 1)?));
        let params = || Some(ConvParams { stride: pair(0)?, pad: pair(2)?, dilation: pair(4)? });
        params()
            .ok_or_else(|| PlanError::Unsupported(format!("{} needs 6 op params, none negative", self.op)))
    }
}

fn spaced(numbers: &[impl ToString]) -> String {
    numbers.iter().flat_map(|number| [" ".to_owned(), number.to_string()]).collect()
}

struct Words<'a>(SplitWhitespace<'a>);

impl Words<'_> {
    fn next<T: FromStr>(&mut self, what: &str) -> Result<T, String> {
        let word = self.0.next().ok_or_else(|| format!("it ends before {what}"))?;
        word.parse().map_err(|_| format!("'{word}' stands where a number is expected for {what}"))
    }

    fn four(&mut self, what: &str) -> Result<[u64; 4], String> {
        Ok([self.next(what)?, self.next(what)?, self.next(what)?, self.next(what)?])
    }

    fn count(&mut self, what: &str, most: u64) -> Result<u64, String> {
        let count = self.next(&format!("the count of {what}"))?;
        if count <= most { Ok(count) } else { Err(format!("it has {count} {what}, and the limit is {most}")) }
    }

    fn ty(&mut self) -> Result<GgmlType, String> {
        let id = self.next("a type")?;
        Ok(GgmlType::from_id(id).unwrap_or_else(|| GgmlType::named(&format!("number {id}"))))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const LINE: &str =
        "56 0 20 10 24 1 6 1 2 1 1 1 1 2 1 3 3 8 24 2 6 18 144 0 20 20 8 1 4 80 1600 12800 stem";

    #[test]
    fn a_case_reads_back_as_it_was_written() {
        let case = Case::parse(LINE, &OpNumbers::default()).unwrap();
        let spec = case.spec().unwrap();
        assert_eq!(spec.to_string(), "CONV_2D 3:3:8:24 x 20:20:8:1 -> 20:10:24:1");
        assert_eq!(spec.conv.to_string(), "stride 1,2 pad 1 dilation 1");
        let again = Case::new("CONV_2D", case.sources, &case.output, Some(spec.conv), "stem");
        assert_eq!(again.line(&OpNumbers::default()).unwrap(), LINE);
    }

    #[test]
    fn a_cut_line_says_what_is_missing() {
        let error = Case::parse(&LINE[..LINE.len() - 11], &OpNumbers::default()).unwrap_err();
        assert_eq!(error, "it ends before a source's strides");
    }

    #[test]
    fn the_default_numbers_are_ggmls() {
        let numbers = OpNumbers::default();
        let found =
            ["DUP", "MUL_MAT", "CPY", "CONT", "IM2COL", "CONV_2D", "CONV_2D_DW"].map(|op| numbers.number(op));
        assert_eq!(found, [1, 29, 34, 35, 52, 56, 58].map(Some));
    }

    #[test]
    fn a_header_is_numbered_as_a_compiler_would() {
        let header = "enum ggml_op_pool { GGML_OP_POOL_MAX };\n// enum ggml_op { GGML_OP_CONT };\n\
                      enum ggml_op\n{ GGML_OP_NONE = 0, // a, b\n /* GGML_OP_OLD, */ GGML_OP_CPY,\n\
                      GGML_OP_DUP = 7, GGML_OP_CONT, };";
        let numbers = OpNumbers::from_header(header).unwrap();
        assert_eq!(["CPY", "CONT", "OLD"].map(|op| numbers.number(op)), [Some(1), Some(8), None]);
        assert!(OpNumbers::from_header("int main;").unwrap_err().contains("no `enum ggml_op`"));
        assert!(OpNumbers::from_header("enum ggml_op {\n#if A\nGGML_OP_CPY,\n#endif\n};").is_err());
    }
}
