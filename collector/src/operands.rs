//! The middle of an op line: its name, and its parallel lists of names, dims, types and strides.

use std::borrow::Cow;

use hexprof_model::{GgmlType, KernelParams, Layout, Shape, Tensor};

use crate::scan::{COLONS_IN_FOUR_DIMS, is_name};

const ABSENT: &str = "NONE";
/// The fields after the dims, counted from the dims.
const TYPES_FIELD: usize = 1;
const STRIDES_FIELD: usize = 2;
/// Kernel params and buffers can follow the strides.
const MAX_LAST_FIELDS: usize = 2;

/// The fields as printed. Names are never escaped, so everything else is found from the right.
#[derive(Debug)]
pub(crate) struct Operands<'a> {
    op: &'a str,
    names: Cow<'a, str>,
    dims: Cow<'a, str>,
    types: Option<&'a str>,
    strides: Option<&'a str>,
    kernel: &'a str,
}

/// Like `str::split_once`, whose searcher takes longer to set up than these short texts take to search.
fn cut<'a>(text: &'a str, separator: &str) -> Option<(&'a str, &'a str)> {
    let bytes = text.as_bytes();
    let separator = separator.as_bytes();
    let is_at = |at: &usize| bytes[*at] == separator[0] && bytes[*at..].starts_with(separator);
    let at = (0..bytes.len()).find(is_at)?;
    Some((&text[..at], &text[at + separator.len()..]))
}

/// Like [`cut`], at the last separator.
fn cut_last<'a>(text: &'a str, separator: &str) -> Option<(&'a str, &'a str)> {
    let separator = separator.as_bytes();
    let at = text
        .as_bytes()
        .windows(separator.len())
        .rposition(|part| part[0] == separator[0] && part == separator)?;
    Some((&text[..at], &text[at + separator.len()..]))
}

fn pieces<'a>(mut rest: Option<&'a str>, separator: &'a str) -> impl Iterator<Item = &'a str> {
    std::iter::from_fn(move || {
        let text = rest?;
        let (piece, after) = cut(text, separator).unzip();
        rest = after;
        piece.or(Some(text))
    })
}

/// One list: `in0 x in1 -> out0 x out1`.
struct OperandList<'a> {
    /// `None` for an op without inputs, whose list has no arrow.
    inputs: Option<&'a str>,
    outputs: &'a str,
}

impl<'a> OperandList<'a> {
    fn of(list: &'a str) -> Self {
        let (inputs, outputs) = cut(list, " -> ").unzip();
        Self { inputs, outputs: outputs.unwrap_or(list) }
    }

    fn inputs(&self) -> impl Iterator<Item = &'a str> + use<'a> {
        pieces(self.inputs, " x ")
    }

    fn outputs(&self) -> impl Iterator<Item = &'a str> + use<'a> {
        pieces(Some(self.outputs), " x ")
    }
}

/// The inputs and then the outputs.
fn items(list: &str) -> impl Iterator<Item = &str> {
    let list = OperandList::of(list);
    list.inputs().chain(list.outputs())
}

/// Two or four numbers, the fastest dim first. What is left out is `fill`.
fn numbers(text: &str, fill: u64) -> Option<[u64; 4]> {
    // Dims are printed as signed 32-bit.
    let number =
        |word: &str| word.parse().ok().or_else(|| Some(word.parse::<i32>().ok()?.cast_unsigned().into()));
    let mut found = [fill; 4];
    let mut count = 0;
    for word in pieces(Some(text.trim_end_matches('!')), ":") {
        *found.get_mut(count)? = number(word)?;
        count += 1;
    }
    matches!(count, 2 | 4).then_some(found)
}

fn is_number_list(list: &str) -> bool {
    let list = OperandList::of(list);
    let is_tensor = |text| numbers(text, 1).is_some();
    list.inputs().all(|text| text == ABSENT || is_tensor(text)) && list.outputs().all(is_tensor)
}

fn is_buffer_list(field: &str) -> bool {
    cut(field, " -> ").is_some() && items(field).all(|word| !word.contains(' '))
}

/// Any path word and any keys are accepted. Generated text that landed in the field shows in one of three ways:
/// it damages the `----`, it damages a count, or it makes a run of words without any figure.
fn is_kernel_params(field: &str) -> bool {
    /// A key, a word for its value, and the next key.
    const MAX_WORDS_IN_A_ROW: usize = 3;
    let words: Vec<&str> = field.split_whitespace().collect();
    let is_plain = |word: &&str| word.bytes().all(|byte| byte.is_ascii_lowercase() || b"_-".contains(&byte));
    let is_prose =
        |row: &[&str]| row.len() > MAX_WORDS_IN_A_ROW || (row.len() > 1 && !row.iter().all(is_plain));
    let is_spoilt_count =
        |pair: &[&str]| ["vtcm", "nth", "nhvx"].contains(&pair[0]) && pair[1].parse::<i64>().is_err();
    let after_first = words.get(1..).unwrap_or_default();
    words == ["----"]
        || !(field.starts_with('-')
            || field.ends_with('-')
            || words.windows(2).any(is_spoilt_count)
            || after_first.split(|word| word.contains(|c: char| c.is_ascii_digit())).any(is_prose))
}

impl<'a> Operands<'a> {
    pub(crate) fn split(text: &'a str) -> Option<Self> {
        let (op, rest) = text.split_at(text.find(['|', ':', ' '])?);
        let operands = match rest.split_at(1) {
            _ if !is_name(op.as_bytes()) => None,
            ("|", rest) => Self::from_fields(op, rest, "|"),
            (":", rest) => Self::from_fields(op, rest.strip_prefix(' ')?, " : "),
            (_, rest) => Self::from_side_by_side(op, rest),
        };
        operands.filter(|operands| {
            let tensors = items(&operands.dims).count();
            [operands.types, operands.strides]
                .into_iter()
                .flatten()
                .all(|list| items(list).count() == tensors)
        })
    }

    /// NAMES, DIMS, TYPES and STRIDES; then kernel params, or buffers, or nothing.
    fn from_fields(op: &'a str, text: &'a str, separator: &'a str) -> Option<Self> {
        let fields: Vec<&str> = pieces(Some(text), separator).collect();
        let is_dims_to_strides =
            |at: &usize| is_number_list(fields[*at]) && is_number_list(fields[at + STRIDES_FIELD]);
        let dims = (1..fields.len().checked_sub(STRIDES_FIELD)?)
            .rev()
            .take(MAX_LAST_FIELDS + 1)
            .find(is_dims_to_strides)?;
        let last_fields = &fields[dims + STRIDES_FIELD + 1..];
        if !items(fields[dims + TYPES_FIELD]).all(|ty| is_name(ty.as_bytes()))
            || !last_fields.iter().all(|field| is_buffer_list(field) || is_kernel_params(field))
        {
            return None;
        }
        let kernel = last_fields.last().filter(|field| !is_buffer_list(field));
        Some(Self {
            op,
            names: fields[..dims].join(separator).into(),
            dims: fields[dims].into(),
            types: Some(fields[dims + TYPES_FIELD]),
            strides: Some(fields[dims + STRIDES_FIELD]),
            kernel: kernel.copied().unwrap_or_default(),
        })
    }

    /// The oldest dialect: `NAME DIMS x NAME DIMS (IDS DIMS) -> NAME DIMS`.
    fn from_side_by_side(op: &'a str, text: &str) -> Option<Self> {
        let mut names = String::new();
        let mut dims = String::new();
        let mut name = Vec::new();
        let mut words = text.split(' ');
        while let Some(word) = words.next() {
            let bare = word.trim_end_matches(')');
            let Some(found) = numbers(bare, 1).filter(|_| bare.matches(':').count() == COLONS_IN_FOUR_DIMS)
            else {
                name.push(word);
                continue;
            };
            let joined = std::mem::take(&mut name).join(" ");
            names.push_str(if bare == word { &joined } else { joined.strip_prefix('(')? });
            dims.push_str(&Tensor::new(GgmlType::F32, found, None).dims_text());
            let Some(next) = words.next() else { break };
            name.extend(next.starts_with('(').then_some(next));
            let separator = if next == "->" { " -> " } else { " x " };
            names.push_str(separator);
            dims.push_str(separator);
        }
        let op = if op == "matmul-id" { "MUL_MAT_ID" } else { op };
        let names = names.into();
        let dims = Cow::from(dims);
        dims.contains(" -> ").then_some(Self { op, names, dims, types: None, strides: None, kernel: "" })
    }

    /// Equal for lines that differ only in their tensors' names.
    pub(crate) fn shape_key(&self) -> String {
        [self.op, &self.dims, self.types.unwrap_or(""), self.strides.unwrap_or(""), self.kernel].join("|")
    }

    /// The inputs and then the outputs.
    fn tensors(&self) -> impl Iterator<Item = Option<Tensor>> {
        let mut types = self.types.map(items);
        let mut strides = self.strides.map(items);
        items(&self.dims).map(move |dims| {
            let ty = types.as_mut().and_then(Iterator::next).unwrap_or("?");
            let strides = strides.as_mut().and_then(Iterator::next);
            let dims = numbers(dims, 1)?;
            // The strides that a short list leaves out belong to dims of size 1.
            let strides = strides.and_then(|strides| numbers(strides, 0)).map(|[a, b, c, d]| {
                let plane = b.saturating_mul(dims[1]);
                if c == 0 && d == 0 { [a, b, plane, plane.saturating_mul(dims[2])] } else { [a, b, c, d] }
            });
            Some(Tensor::new(GgmlType::named(ty), dims, strides))
        })
    }

    pub(crate) fn shape(&self, id: usize) -> Shape {
        let mut shape = Shape::default();
        let mut tensors = self.tensors();
        // A shape is kept to the end of the log, so its lists get no room to spare.
        let dims = OperandList::of(&self.dims);
        let inputs = dims.inputs().count();
        shape.inputs.reserve_exact(inputs);
        shape.outputs.reserve_exact(dims.outputs().count());
        shape.inputs.extend(tensors.by_ref().take(inputs));
        shape.outputs.extend(tensors.flatten());
        shape.layout = shape.inputs.iter().flatten().chain(&shape.outputs).filter_map(Tensor::layout).max();
        if self.strides.is_some_and(|strides| strides.contains('!')) {
            shape.layout = shape.layout.max(Some(Layout::Strided));
        }
        shape.id = id;
        shape.kernel = KernelParams::new(self.kernel);
        self.op.clone_into(&mut shape.op);
        self.dims.as_ref().clone_into(&mut shape.dims);
        shape.types = self.types.map(str::to_owned);
        shape.strides = self.strides.map(str::to_owned);
        shape
    }

    pub(crate) fn names(&self) -> &str {
        &self.names
    }
}

/// The usual line's operands, cut in two without any parsing.
pub(crate) struct UsualOperands<'a> {
    pub(crate) names: &'a str,
    /// What [`Operands::shape_key`] would give.
    pub(crate) shape_key: String,
}

impl<'a> UsualOperands<'a> {
    pub(crate) fn of(text: &'a str) -> Option<Self> {
        let (op, rest) = text.split_once('|')?;
        let (names, rest) = rest.split_once('|')?;
        Some(Self { names, shape_key: [op, "|", rest].concat() })
    }
}

/// The names of an op's tensors, parallel to its shape's.
pub(crate) struct TensorNames {
    pub(crate) inputs: Vec<String>,
    pub(crate) outputs: Vec<String>,
}

/// A name for each input and each output. A name that holds ` x ` or ` -> ` is ambiguous; the first
/// name of its side then takes the surplus, so no text is lost.
pub(crate) fn split_names(list: &str, shape: &Shape) -> TensorNames {
    let fit = |mut side: &str, count: usize| {
        let mut names = Vec::with_capacity(count);
        while names.len() + 1 < count
            && let Some((before, last)) = cut_last(side, " x ")
        {
            names.push(last.to_owned());
            side = before;
        }
        names.push(side.to_owned());
        names.reverse();
        names.resize(count, String::new());
        names
    };
    let sides = cut_last(list, " -> ").filter(|_| !shape.inputs.is_empty());
    let (inputs, outputs) = sides.unwrap_or(("", list));
    TensorNames { inputs: fit(inputs, shape.inputs.len()), outputs: fit(outputs, shape.outputs.len()) }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn shape_in(text: &str) -> Shape {
        Operands::split(text).unwrap().shape(0)
    }

    fn names_in(text: &str) -> Vec<String> {
        let TensorNames { inputs, outputs } =
            split_names(Operands::split(text).unwrap().names(), &shape_in(text));
        [inputs, outputs].concat()
    }

    #[test]
    fn names_may_be_empty_or_hold_separators() {
        let text = "ADD|a|b : c x  -> |8:1 x 8:1 -> 8:1|f32 x f32 -> f32|4:32 x 4:32 -> 4:32|vtcm 9";
        let shape = shape_in(text);
        let names = names_in(text);
        assert_eq!(names, ["a|b : c", "", ""]);
        assert_eq!(shape.kernel.vtcm_bytes(), Some(9));
    }

    #[test]
    fn buffers_are_not_kernel_params() {
        let shape = shape_in("SILU: a -> b : 8:1 -> 8:1 : f32 -> f32 : 4:32 -> 4:32 : HTP0 -> HTP0");
        assert_eq!(shape.kernel.text(), "");
    }

    #[test]
    fn an_op_without_inputs_has_no_arrow() {
        let text = "FILL|zeros|8:2|f32|4:32|contig nth 4";
        let shape = shape_in(text);
        let names = names_in(text);
        assert_eq!((shape.inputs.len(), shape.outputs.len(), names), (0, 1, vec!["zeros".to_owned()]));
    }

    #[test]
    fn the_oldest_dialect_puts_expert_ids_in_brackets() {
        let text = "matmul-id w 64:32:8:1 x a (view) 64:1:2:1 (ids 2:2:1:1) -> y 32:2:2:1";
        let shape = shape_in(text);
        let names = names_in(text);
        assert_eq!(
            (shape.op.as_str(), shape.dims.as_str()),
            ("MUL_MAT_ID", "64:32:8:1 x 64:1:2:1 x 2:2 -> 32:2:2:1")
        );
        assert_eq!(names, ["w", "a (view)", "ids", "y"]);
        assert_eq!(shape.layout, None);
    }

    #[test]
    fn unknown_words_are_taken_and_prose_is_damage() {
        let is_read = |types: &str, kernel: &str| {
            Operands::split(&format!("SILU|a -> b|8:1 -> 8:1|{types}|4:32 -> 4:32|{kernel}")).is_some()
        };
        for kernel in
            ["----", "", "new", "seq 0x1 -> 0x2", "? nth 4 tile 8 x2 vtcm 1", "hmx mode fast vtcm 3"]
        {
            assert!(is_read("zz9_X -> f32", kernel), "{kernel}");
        }
        for kernel in ["----Once", "--on--", "hvx vtcm 1Once2", "hvx Once upon vtcm 1", "it was a dark night"]
        {
            assert!(!is_read("f32 -> f32", kernel), "{kernel}");
        }
        assert!(!is_read("fmy password32 -> f32", "----"));
    }

    #[test]
    fn lists_of_unequal_length_are_damage() {
        assert!(
            Operands::split("ADD|a x b -> c|8:1 -> 8:1|f32 x f32 -> f32|4:32 x 4:32 -> 4:32|----").is_none()
        );
    }
}
