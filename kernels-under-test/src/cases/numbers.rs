//! The numbers of ggml's ops. They are positions in its enums, so they shift between versions.

/// The enums of `ggml.h` on [`OpNumbers::DEFAULT_DATE`], in their order and without their prefixes.
const DEFAULT_OPS: &str = "NONE DUP ADD ADD_ID ADD1 ACC SUB MUL DIV SQR SQRT LOG SIN COS SUM SUM_ROWS CUMSUM \
    MEAN ARGMAX COUNT_EQUAL REPEAT REPEAT_BACK CONCAT SILU_BACK NORM RMS_NORM RMS_NORM_BACK GROUP_NORM L2_NORM \
    MUL_MAT MUL_MAT_ID OUT_PROD SCALE SET CPY CONT RESHAPE VIEW PERMUTE TRANSPOSE GET_ROWS GET_ROWS_BACK \
    SET_ROWS DIAG DIAG_MASK_INF DIAG_MASK_ZERO SOFT_MAX SOFT_MAX_BACK ROPE ROPE_BACK CLAMP CONV_TRANSPOSE_1D \
    IM2COL IM2COL_BACK IM2COL_3D COL2IM_1D CONV_2D CONV_3D CONV_2D_DW CONV_TRANSPOSE_2D POOL_1D POOL_2D \
    POOL_2D_BACK UPSCALE PAD PAD_REFLECT_1D ROLL ARANGE TIMESTEP_EMBEDDING ARGSORT TOP_K LEAKY_RELU TRI FILL \
    FLASH_ATTN_EXT FLASH_ATTN_BACK SSM_CONV SSM_SCAN WIN_PART WIN_UNPART GET_REL_POS ADD_REL_POS RWKV_WKV6 \
    GATED_LINEAR_ATTN RWKV_WKV7 SOLVE_TRI GATED_DELTA_NET LIGHTNING_INDEXER DSV4_HC_COMB DSV4_HC_PRE \
    DSV4_HC_POST UNARY MAP_CUSTOM1 MAP_CUSTOM2 MAP_CUSTOM3 CUSTOM CROSS_ENTROPY_LOSS CROSS_ENTROPY_LOSS_BACK \
    OPT_STEP_ADAMW OPT_STEP_SGD GLU";
const DEFAULT_UNARY_OPS: &str = "ABS SGN NEG STEP TANH ELU RELU SIGMOID GELU GELU_QUICK SILU HARDSWISH \
    HARDSIGMOID EXP EXPM1 SOFTPLUS GELU_ERF XIELU FLOOR CEIL ROUND TRUNC";
const DEFAULT_GLU_OPS: &str = "REGLU GEGLU SWIGLU SWIGLU_OAI GEGLU_ERF GEGLU_QUICK";

/// The positions of ops in `enum ggml_op`, and of the functions that UNARY and GLU stand for.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct OpNumbers {
    ops: Enumeration,
    unary: Enumeration,
    glu: Enumeration,
}

/// How a case file names an op.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct OpCode {
    pub(super) op: u64,
    /// For UNARY and GLU, the first op param.
    pub(super) function: Option<i32>,
}

/// Those of ggml on [`OpNumbers::DEFAULT_DATE`].
impl Default for OpNumbers {
    fn default() -> Self {
        let listed = |names: &str| {
            let item = |(number, name): (u64, &str)| EnumItem { name: name.to_owned(), number };
            Enumeration((0..).zip(names.split_whitespace()).map(item).collect())
        };
        Self { ops: listed(DEFAULT_OPS), unary: listed(DEFAULT_UNARY_OPS), glu: listed(DEFAULT_GLU_OPS) }
    }
}

impl OpNumbers {
    /// The day of the `ggml.h` that the default numbers are from.
    pub const DEFAULT_DATE: &str = "2026-08-21";
    /// How to tell the builds that the default numbers fit from those that they do not.
    pub const DEFAULT_FITS: &str = "They fit builds of about that time, whose ggml.h has GGML_OP_ADD1. In newer \
        builds, which lack it, they name other ops";

    /// From the text of a `ggml.h`.
    pub fn from_header(header: &str) -> Result<Self, String> {
        let code = without_comments(header);
        Ok(Self {
            ops: Enumeration::read(&code, "ggml_op")?
                .ok_or("it has no `enum ggml_op`: give the path of ggml/include/ggml.h")?,
            unary: Enumeration::read(&code, "ggml_unary_op")?.unwrap_or_default(),
            glu: Enumeration::read(&code, "ggml_glu_op")?.unwrap_or_default(),
        })
    }

    /// For the name that a log prints.
    pub(super) fn code(&self, name: &str) -> Option<OpCode> {
        let of_parent = |parent: &str, functions: &Enumeration| {
            let function = i32::try_from(functions.number(name)?).ok()?;
            Some(OpCode { op: self.ops.number(parent)?, function: Some(function) })
        };
        let plain = self.ops.number(name).map(|op| OpCode { op, function: None });
        plain.or_else(|| of_parent("UNARY", &self.unary)).or_else(|| of_parent("GLU", &self.glu))
    }

    pub(super) fn name(&self, number: u64) -> Option<&str> {
        self.ops.0.iter().find(|known| known.number == number).map(|known| known.name.as_str())
    }
}

/// The items of a C enum, with their values.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
struct Enumeration(Vec<EnumItem>);

#[derive(Clone, Debug, PartialEq, Eq)]
struct EnumItem {
    name: String,
    number: u64,
}

impl Enumeration {
    /// `None` if `code` has no such enum. Each item starts with the enum's name in capitals.
    fn read(code: &str, enum_name: &str) -> Result<Option<Self>, String> {
        let after_name =
            code.split("enum").skip(1).filter_map(|rest| rest.trim_start().strip_prefix(enum_name));
        let mut bodies = after_name.filter_map(|rest| rest.trim_start().strip_prefix('{')?.split_once('}'));
        let Some((body, _)) = bodies.next() else { return Ok(None) };
        let prefix = format!("{}_", enum_name.to_uppercase());
        let mut items = Vec::new();
        let mut next = 0;
        for item in body.split(',').map(str::trim).filter(|item| !item.is_empty()) {
            let (name, stated) =
                item.split_once('=').map_or((item, None), |(name, value)| (name, Some(value)));
            let name = name.trim().strip_prefix(&prefix).filter(|name| !name.contains(char::is_whitespace));
            let number = stated.map_or(Some(next), |value| value.trim().parse::<u32>().ok().map(u64::from));
            let (name, number) =
                name.zip(number).ok_or_else(|| format!("cannot number '{item}' in `enum {enum_name}`"))?;
            items.push(EnumItem { name: name.to_owned(), number });
            next = number + 1;
        }
        Ok(Some(Self(items)))
    }

    fn number(&self, name: &str) -> Option<u64> {
        self.0.iter().find(|known| known.name == name).map(|known| known.number)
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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_default_numbers_are_ggmls() {
        let numbers = OpNumbers::default();
        let found = ["DUP", "MUL_MAT", "CPY", "CONT", "IM2COL", "CONV_2D", "CONV_2D_DW"]
            .map(|op| numbers.code(op).map(|code| code.op));
        assert_eq!(found, [1, 29, 34, 35, 52, 56, 58].map(Some));
    }

    #[test]
    fn a_function_has_its_parent_ops_number_and_its_own() {
        let numbers = OpNumbers::default();
        assert_eq!(numbers.code("SILU"), Some(OpCode { op: 91, function: Some(10) }));
        assert_eq!(numbers.code("SWIGLU"), Some(OpCode { op: 100, function: Some(2) }));
        let header = "enum ggml_op { GGML_OP_NONE, GGML_OP_GLU };\n\
                      enum ggml_glu_op { GGML_GLU_OP_NEW, GGML_GLU_OP_SWIGLU };";
        let numbers = OpNumbers::from_header(header).unwrap();
        assert_eq!(numbers.code("SWIGLU"), Some(OpCode { op: 1, function: Some(1) }));
        assert_eq!(numbers.code("SILU"), None);
    }

    #[test]
    fn a_header_is_numbered_as_a_compiler_would() {
        let header = "enum ggml_op_pool { GGML_OP_POOL_MAX };\n// enum ggml_op { GGML_OP_CONT };\n\
                      enum ggml_op\n{ GGML_OP_NONE = 0, // a, b\n /* GGML_OP_OLD, */ GGML_OP_CPY,\n\
                      GGML_OP_DUP = 7, GGML_OP_CONT, };";
        let numbers = OpNumbers::from_header(header).unwrap();
        assert_eq!(
            ["CPY", "CONT", "OLD"].map(|op| numbers.code(op).map(|code| code.op)),
            [Some(1), Some(8), None]
        );
        assert!(OpNumbers::from_header("int main;").unwrap_err().contains("no `enum ggml_op`"));
        assert!(OpNumbers::from_header("enum ggml_op {\n#if A\nGGML_OP_CPY,\n#endif\n};").is_err());
    }
}
