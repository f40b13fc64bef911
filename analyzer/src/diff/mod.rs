//! Whether runs differ beyond their noise.
