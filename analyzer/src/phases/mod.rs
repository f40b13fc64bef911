//! What HMX, HVX and DMA did inside each op, and what limited it.
