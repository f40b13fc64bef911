//! The physical constants of a chip, and where each value came from.

use std::fmt;

use serde::{Deserialize, Serialize, Serializer};

macro_rules! constants {
    ($($name:ident $key:literal $meaning:literal,)*) => {
        /// A rate or a cost. Its key in a chip file ends in its unit; cycles are those of the core clock.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
        #[non_exhaustive]
        pub enum Constant {
            $(#[doc = $meaning] $name,)*
        }

        impl Constant {
            /// Every constant, in the order of their declaration.
            pub const ALL: &[Self] = &[$(Self::$name,)*];

            /// Its key in a chip file, such as `clock_mhz`.
            pub fn key(self) -> &'static str {
                [$($key,)*][self as usize]
            }

            /// What it measures, as a phrase for a table.
            pub fn meaning(self) -> &'static str {
                [$($meaning,)*][self as usize]
            }
        }
    };
}

constants! {
    Clock "clock_mhz" "The core clock",
    DdrBandwidth "ddr_gbps" "DDR bandwidth, shared by all DMA queues and HVX threads",
    DmaDescriptor "dma_descriptor_ns" "Starting one DMA descriptor",
    DmaRow "dma_row_ns" "The time on the bus of each row of a descriptor, beside its bytes",
    DmaCall "dma_call_cycles" "A thread's own time to push or pop a descriptor",
    HmxTile "hmx_tile_ns" "One 32x32x32 multiply",
    HmxStore "hmx_store_cycles" "Rounding and storing the accumulator",
    HmxJob "hmx_job_ns" "Waking the HMX thread for a job",
    HvxDdrBandwidth "hvx_ddr_gbps" "The most that one HVX thread moves to or from DDR",
    HvxStep "hvx_step_cycles" "Entering one traced step of vector work",
    HvxCopy "hvx_copy_cycles" "Filling, copying or converting a vector in element order",
    HvxPack "hvx_pack_cycles" "Turning a vector of f32 into rows of fp16 tiles",
    HvxUnpack "hvx_unpack_cycles" "Turning rows of fp16 tiles into a vector of f32",
    HvxTranspose "hvx_transpose_cycles" "Moving a vector through a transpose or a gather",
    HvxDequantise "hvx_dequantise_cycles" "Making one fp16 tile of MUL_MAT weights",
    HvxQuantise "hvx_quantise_cycles" "Quantising a vector of f32 to 8 bits",
    HvxNibbles "hvx_nibbles_cycles" "Widening a tile of 4-bit weights to 8 bits",
    HvxDotQ4 "hvx_dot_q4_cycles" "A widened tile of q4_0 weights times one activation row",
    HvxDotQ8 "hvx_dot_q8_cycles" "A tile of q8_0 weights times one activation row",
    HvxMac "hvx_mac_cycles" "A floating-point multiply-add of two vectors",
    Fork "fork_cycles" "Starting the workers of a parallel step and joining them",
    OpFixed "op_fixed_cycles" "Decoding an op and setting up its kernel",
    BatchFixed "batch_fixed_cycles" "A batch's two cache flushes and its buffer mapping",
    PeakDdr "peak_ddr_gbps" "The roof of DDR bandwidth",
    PeakHmx "peak_hmx_tflops" "The roof of HMX fp16 arithmetic",
    PeakHvx "peak_hvx_gflops" "The roof of one HVX thread's fp16 arithmetic",
    PeakHmxInteger "peak_hmx_integer_tops" "The roof of HMX integer arithmetic",
    Packet "packet_cycles" "One packet, on a thread that has the core to itself",
    PacketSharing "packet_sharing_cycles" "What each other running thread adds to a packet",
    VectorPacket "vector_packet_cycles" "The least time from one of a thread's vector packets to the next",
    Interlock "interlock_cycles" "Waiting for a scalar result of the packet before",
    VectorInterlock "vector_interlock_cycles" "Waiting for a result of the vector packet before",
    Branch "branch_cycles" "A jump, call or return that is taken",
    Level2 "l2_cycles" "A scalar load or a fetch of code that misses the first cache and hits the second",
    DdrLatency "ddr_latency_ns" "One that misses both caches",
    VectorLevel2 "vector_l2_cycles" "A vector load from the second cache, beside its packet",
    VectorMiss "vector_miss_ns" "A vector load that misses the second cache, and overlaps those near it",
    ScalarVtcm "scalar_vtcm_cycles" "A scalar load from VTCM",
    Scatter "scatter_cycles" "One vector's scatter or gather",
    FlushLine "flush_line_cycles" "Flushing one line of the caches",
    FlushAll "flush_all_cycles" "Flushing the whole of the caches",
    Wake "wake_ns" "Waking a thread that sleeps",
    DmaStart "dma_start_ns" "From a push until an idle DMA engine moves data",
}

impl Constant {
    /// Roofs describe the hardware's peaks. They do not enter the executor's times.
    pub fn is_roof(self) -> bool {
        matches!(self, Self::PeakDdr | Self::PeakHmx | Self::PeakHvx | Self::PeakHmxInteger)
    }

    /// Whether only the emulator uses it. It does not enter the executor's times.
    pub fn is_emulator_only(self) -> bool {
        self >= Self::Packet
    }

    /// A rate must be above 0, where a cost may be 0.
    pub fn is_rate(self) -> bool {
        self.is_roof() || matches!(self, Self::Clock | Self::DdrBandwidth | Self::HvxDdrBandwidth)
    }
}

impl Serialize for Constant {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(self.key())
    }
}

/// How a value is known.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Basis {
    /// Someone measured this very quantity on such a chip.
    Measured,
    /// It makes the executor's op times match a log's.
    Fitted,
    /// A guess, or a value carried over from another chip.
    Assumed,
}

impl fmt::Display for Basis {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Measured => "measured",
            Self::Fitted => "fitted",
            Self::Assumed => "assumed",
        })
    }
}

/// A value with its provenance.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct Figure {
    /// In the unit that the constant's key ends in.
    pub value: f64,
    /// Whether it is measured, fitted or assumed.
    #[serde(default = "assumed")]
    pub basis: Basis,
    /// Where it comes from, in words. It can be empty.
    #[serde(default)]
    pub source: String,
}

fn assumed() -> Basis {
    Basis::Assumed
}

impl Figure {
    /// A value, how it is known, and where it comes from.
    pub fn new(value: f64, basis: Basis, source: impl Into<String>) -> Self {
        Self { value, basis, source: source.into() }
    }
}
