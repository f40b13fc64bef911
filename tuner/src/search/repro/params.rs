//! The op params that a case needs and a log never prints.
//!
//! This table follows ggml's version. Its values are those that language models mostly use, and each one that
//! the dims do not settle is reported as assumed.

use hexprof_kernels_under_test::Case;

/// The ops whose tensors say all that there is to them.
const WITHOUT_PARAMS: &str = "MUL_MAT MUL_MAT_ID CONT CPY DUP ADD ADD_ID SUB MUL DIV SQR SQRT LOG SIN COS SUM \
    SUM_ROWS CUMSUM MEAN ARGMAX REPEAT GET_ROWS SET_ROWS DIAG SSM_CONV SOLVE_TRI TOP_K ABS SGN NEG STEP TANH \
    ELU RELU SIGMOID GELU GELU_QUICK GELU_ERF SILU HARDSWISH HARDSIGMOID EXP EXPM1 SOFTPLUS FLOOR CEIL ROUND TRUNC";
const PLAIN_GLUS: [&str; 5] = ["SWIGLU", "GEGLU", "GEGLU_ERF", "GEGLU_QUICK", "REGLU"];

/// `GGML_PREC_F32`, which llama.cpp asks of attention.
const F32_PRECISION: i32 = 10;
const ROPE_NEOX: i32 = 2;
const ROPE_MULTI: i32 = 8;
/// A multi-section ROPE has so many positions for each token.
const ROPE_SECTIONS: u64 = 4;
const DESCENDING: i32 = 1;
const EPSILON: f32 = 1e-6;
/// Of the pairs of dims that a multi-section ROPE turns, the height and the width are each taken to have 3 in 8.
const SECTION_PARTS: i32 = 8;
const SPATIAL_SECTION_PARTS: i32 = 3;

/// A case's params.
#[derive(Default)]
pub(super) struct Params {
    pub(super) values: Vec<i32>,
    /// Each guess, such as `eps 0.000001`.
    pub(super) assumed: Vec<String>,
}

impl Params {
    /// A value that follows from the dims, or that ggml ignores.
    fn known(mut self, value: i32) -> Self {
        self.values.push(value);
        self
    }

    fn guess(mut self, words: &str, value: i32) -> Self {
        self.assumed.push(words.to_owned());
        self.known(value)
    }

    fn float(self, name: &str, value: f32) -> Self {
        self.guess(&format!("{name} {value}"), bits(value))
    }
}

fn bits(value: f32) -> i32 {
    value.to_bits().cast_signed()
}

pub(super) fn is_glu(op: &str) -> bool {
    PLAIN_GLUS.contains(&op) || op == "SWIGLU_OAI"
}

/// The params for a case of anything but a convolution, or why there are none.
pub(super) fn params_of(case: &Case) -> Result<Params, &'static str> {
    let none = Params::default();
    let first = case.sources.first().ok_or("the log gives no inputs")?;
    Ok(match case.op.as_str() {
        op if WITHOUT_PARAMS.split_whitespace().any(|known| known == op) => none,
        op if PLAIN_GLUS.contains(&op) => glu(case),
        "SWIGLU_OAI" => glu(case).float("alpha", 1.702).float("limit", 7.0),
        "NORM" | "RMS_NORM" | "L2_NORM" => none.float("eps", EPSILON),
        "GROUP_NORM" => none.guess("32 groups", 32).float("eps", EPSILON),
        "SOFT_MAX" => none.float("scale", 1.0).guess("no ALiBi", 0),
        "SCALE" => none.float("scale", 0.5).float("bias", 0.0),
        "CLAMP" => none.float("min", -0.5).float("max", 0.5),
        "LEAKY_RELU" => none.float("slope", 0.1),
        "FILL" => none.float("value", 0.0),
        "ARGSORT" => none.guess("descending order", DESCENDING),
        "CONCAT" => {
            let grown = (0..4).find(|dim| case.output.dims[*dim] != first.dims[*dim]);
            none.known(whole(grown.unwrap_or(0) as u64)?)
        }
        "FLASH_ATTN_EXT" => none
            .guess("scale 1/sqrt(head size)", bits(1.0 / (first.dims[0] as f32).sqrt()))
            .guess("no ALiBi", 0)
            .guess("no soft cap", 0)
            .guess("f32 precision", F32_PRECISION),
        "ROPE" => rope(case)?,
        "UNARY" | "GLU" => return Err("the log does not say which function it is"),
        _ => return Err("the log does not give its params"),
    })
}

fn whole(size: u64) -> Result<i32, &'static str> {
    i32::try_from(size).map_err(|_| "its dims are too large for ggml's params")
}

/// With one input, a param says which half of each row is the gate.
fn glu(case: &Case) -> Params {
    let none = Params::default();
    if case.sources.len() == 1 { none.guess("halves not swapped", 0) } else { none.known(0) }
}

fn rope(case: &Case) -> Result<Params, &'static str> {
    let [input, positions, factors @ ..] = &case.sources[..] else { return Err("it has no positions") };
    let mut params = Params::default().known(0);
    // There is a frequency factor for each pair of dims that turns.
    let turned = factors.first().map_or(input.dims[0], |factors| factors.dims[0].saturating_mul(2));
    let turned = whole(turned.min(input.dims[0]))?;
    params = params.guess(&format!("n_dims {turned}"), turned);
    let is_multi = positions.dims[0] == input.dims[2].saturating_mul(ROPE_SECTIONS);
    params =
        if is_multi { params.guess("mode mrope", ROPE_MULTI) } else { params.guess("mode neox", ROPE_NEOX) };
    params = params.known(0).known(0).float("freq_base", 10000.0);
    // A frequency scale of 1, no extension, an attention factor of 1, and YaRN's two usual limits.
    params = params.guess("no YaRN", bits(1.0));
    params.values.extend([0.0, 1.0, 32.0, 1.0].map(bits));
    if is_multi {
        let pairs = turned / 2;
        let across = pairs / SECTION_PARTS * SPATIAL_SECTION_PARTS;
        let time = pairs - 2 * across;
        params =
            params.guess(&format!("sections {time},{across},{across}"), time).known(across).known(across);
    }
    Ok(params)
}
