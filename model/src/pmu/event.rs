//! The ids of the events that hexprof's formulas read, or that its simulations count.

macro_rules! events {
    ($($name:ident = $id:literal,)*) => {
        $(
            #[doc = concat!("The id of `", stringify!($name), "`.")]
            pub const $name: u16 = $id;
        )*
    };
}

events! {
    COMMITTED_PKT_ANY = 0x3,
    COMMITTED_INSTS = 0x2a,
    AXI_LINE128_READ_REQUEST = 0x3f,
    AXI_READ_REQUEST = 0x40,
    AXI_LINE32_READ_REQUEST = 0x41,
    AXI_WRITE_REQUEST = 0x42,
    AXI_LINE32_WRITE_REQUEST = 0x43,
    AXI_LINE128_WRITE_REQUEST = 0x46,
    AXI_LINE256_WRITE_REQUEST = 0x55,
    AXI_LINE256_READ_REQUEST = 0xcd,
    AXI_LINE64_READ_REQUEST = 0xce,
    AXI_LINE64_WRITE_REQUEST = 0xcf,
    HVX_ACTIVE = 0x100,
    HVX_PKT = 0x111,
    HVXLD_L2 = 0x118,
    HVXLD_L2_MISS = 0x11a,
    HMX_ACTIVE = 0x200,
    HMXMAC_FLT_PARTIAL = 0x20f,
    HMXMAC_FLT = 0x212,
    HMX_CLK = 0x214,
    UDMA_ACTIVE_CYCLES = 0x240,
    UDMA_DMPOLL_CYCLES = 0x245,
    UDMA_DESCRIPTOR_DONE = 0x24d,
}

/// [`HMXMAC_FLT`] counts this many steps for each tile multiply.
pub const STEPS_PER_TILE: u64 = 4;
