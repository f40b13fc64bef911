//! The backend's environment variables. This list depends on llama.cpp's version: `record` makes a `--hex-*`
//! flag of each row with a description, and `sweep --vary` takes each name without its prefix.

use crate::setting::BACKEND_PREFIX;

/// One `GGML_HEXAGON_*` variable.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct BackendSetting {
    /// Without the prefix, such as `NHVX`.
    pub name: &'static str,
    /// What it does, or `None` if it gets no `--hex-NAME` flag.
    pub help: Option<&'static str>,
}

const fn with_flag(name: &'static str, help: &'static str) -> BackendSetting {
    BackendSetting { name, help: Some(help) }
}

const fn without_flag(name: &'static str) -> BackendSetting {
    BackendSetting { name, help: None }
}

impl BackendSetting {
    /// Every setting that some build is known to read.
    pub const ALL: &[Self] = &[
        without_flag("PROFILE"),
        without_flag("DEVICES"),
        without_flag("NDEV"),
        with_flag("VERBOSE", "1 logs each op and buffer, 2 descriptors too"),
        with_flag("OPTRACE", "Trace records per thread and batch, in mode 3"),
        with_flag("NHVX", "HVX threads"),
        with_flag("NHMX", "HMX units; 0 turns HMX off"),
        with_flag("USE_HMX", "The older name of NHMX"),
        with_flag("HOSTBUF", "Whether buffers are visible to the host"),
        with_flag("DMA64", "Whether weights get wide DMA addresses"),
        with_flag("OPBATCH", "The most ops in a batch"),
        with_flag("OPQUEUE", "The most batches in flight"),
        with_flag(
            "OPPOLL",
            "1 spins while waiting for the NPU. In newer builds, more is the time to spin in ms",
        ),
        with_flag("OPFILTER", "A regex for ops to keep off the NPU"),
        with_flag("OPFUSION", "0 turns fusion off"),
        with_flag("OPLOWER", "0 keeps inner f32 tensors from being stored as f16"),
        with_flag("RT_REPACK", "Whether weights are repacked at run time"),
        with_flag("VMEM", "The NPU's address space in MiB"),
        with_flag("MBUF", "Buffer limits in MiB"),
        with_flag("VTCM_SIZE", "The VTCM to use, such as 4M"),
        with_flag("MM_SELECT", "The kernel for MUL_MAT"),
        with_flag("HMX_KGROUP", "The block size of integer HMX"),
        with_flag("FA_SELECT", "The kernel for attention"),
        with_flag("FA_SPLIT", "Whether NPUs share attention by head"),
        with_flag("GDN_SELECT", "The kernel for GATED_DELTA_NET"),
        without_flag("LI_SELECT"),
        with_flag("SSM_SELECT", "The kernel for the SSM ops"),
        with_flag("AR_SELECT", "The kernel for all-reduce"),
        with_flag("AR_SCATTER", "Whether the fused all-reduce scatters"),
        with_flag("POWER_MODE", "burst, balanced, power_saver and so on"),
        with_flag("ETM", "Whether hardware trace is on"),
        with_flag("ARCH", "The architecture, such as v79, in place of the detected one"),
    ];

    /// Finds `NHVX`, `nhvx` or `mm-select`.
    pub fn named(name: &str) -> Option<Self> {
        let name = name.replace('-', "_");
        Self::ALL.iter().copied().find(|setting| setting.name.eq_ignore_ascii_case(&name))
    }

    /// The whole name, such as `GGML_HEXAGON_NHVX`.
    pub fn variable(self) -> String {
        format!("{BACKEND_PREFIX}{}", self.name)
    }
}
