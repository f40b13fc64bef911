//! The search over tilings.
