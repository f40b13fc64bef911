//! The case files that ggml's `test-backend-ops --test-file` reads.

mod numbers;

use std::fmt::Write;
use std::str::{FromStr, SplitWhitespace};

use hexprof_model::{GgmlType, Tensor};

pub use self::numbers::OpNumbers;
use crate::{ConvParams, OpKind, OpSpec, Operand, Pair, PlanError};

const MAX_PARAMS: u64 = 16;
const MAX_SOURCES: u64 = 10;

/// One line of a case file. Its output is always contiguous.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Case {
    /// The name that a log prints, such as `CONT` or `SILU`, or `op N` where the number is not known.
    pub op: String,
    /// In ggml's order.
    pub sources: Vec<Tensor>,
    /// The result.
    pub output: Tensor,
    /// ggml's op params. For a function such as `SILU`, those after the function's own number.
    pub params: Vec<i32>,
    /// What test-backend-ops calls it. It may be empty.
    pub name: String,
}

impl Case {
    /// A case whose only params are those of `conv`.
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
        let code = numbers.code(&self.op).ok_or_else(|| format!("this ggml has no {}", self.op))?;
        let params: Vec<i32> = code.function.into_iter().chain(self.params.iter().copied()).collect();
        let typed = |tensor: &Tensor| {
            let id =
                tensor.ty.id().ok_or_else(|| format!("the number of the type {} is unknown", tensor.ty))?;
            Ok::<_, String>(format!("{id}{}", spaced(&tensor.dims)))
        };
        let mut line = format!("{} {} {}", code.op, typed(&self.output)?, params.len());
        let _ = write!(line, "{} {}", spaced(&params), self.sources.len());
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
        let params = (0..words.count("params", MAX_PARAMS)?).map(|_| words.next("an op param"));
        let params = params.collect::<Result<_, _>>()?;
        let mut sources = Vec::new();
        for _ in 0..words.count("sources", MAX_SOURCES)? {
            let ty = words.ty()?;
            let dims = words.four("a source's dims")?;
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
        let mut values = self.params.iter().map(|param| u64::try_from(*param).ok());
        let mut pair = || Some(Pair(values.next()??, values.next()??));
        let mut params = || Some(ConvParams { stride: pair()?, pad: pair()?, dilation: pair()? });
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
}
