//! How each op was cut into tiles and laid out in VTCM.
