//! What llama.cpp calls the tiling parameters, and where it chooses them. This table follows its version.

use serde::Serialize;

use crate::{OpKind, conv, mul_mat};

/// The backend's names for one kernel path.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct UpstreamNames {
    /// The function that chooses the parameters.
    pub function: &'static str,
    /// Its file, within `ggml/src/ggml-hexagon`.
    pub file: &'static str,
    /// The source in which we read these names.
    pub version: &'static str,
    /// Our name, and then the field of the kernel params. A parameter that is not here has no known name.
    pub fields: &'static [(&'static str, &'static str)],
}

const AUGUST: &str = "ggml of 2026-08-21";
const WITH_CONVOLUTIONS: &str = "a fork with the cost planner of b12179";

impl UpstreamNames {
    /// For an op's name in a log, and the path of its plan. `None` where we have not read the planner.
    pub fn of(op: &str, path: &str) -> Option<Self> {
        let names = |function, file, version, fields| Some(Self { function, file, version, fields });
        match (OpKind::of(op)?, path) {
            (OpKind::MulMat, mul_mat::HMX) => names(
                "ggml_hexagon_precompute_hmx_mm_params",
                "ggml-hexagon.cpp",
                AUGUST,
                &[("mc", "m_chunk"), ("nc", "n_chunk"), ("ta", "n_act_threads"), ("nth", "n_threads")],
            ),
            (OpKind::MulMat, _) => names(
                "ggml_hexagon_precompute_hvx_mm_params",
                "ggml-hexagon.cpp",
                AUGUST,
                &[("d", "n_prefetch")],
            ),
            (OpKind::Conv2d, conv::TILED) => names(
                "htp_kparams_conv2d_tiled",
                "htp-kparams.cpp",
                WITH_CONVOLUTIONS,
                &[
                    ("rb", "rt_block"),
                    ("ct", "ct_chunk"),
                    ("seg", "seg"),
                    ("ns", "n_stage"),
                    ("nth", "n_hvx"),
                ],
            ),
            (OpKind::Conv2d, _) => names(
                "htp_kparams_conv2d_win",
                "htp-kparams.cpp",
                WITH_CONVOLUTIONS,
                &[
                    ("rb", "rt_block"),
                    ("ct", "ct_chunk"),
                    ("sb", "seg_b"),
                    ("st", "seg_t"),
                    ("cs", "w_cs"),
                    ("nth", "n_hvx"),
                ],
            ),
            (OpKind::Conv2dDw, _) => {
                names("htp_kparams_solve_conv2d_dw", "htp-kparams.cpp", WITH_CONVOLUTIONS, &[])
            }
            (OpKind::Copy, _) => None,
        }
    }

    /// The backend's name for one of our parameters.
    pub fn field(&self, parameter: &str) -> Option<&'static str> {
        self.fields.iter().find(|pair| pair.0 == parameter).map(|pair| pair.1)
    }
}
