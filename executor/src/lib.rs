//! A deterministic model of the Hexagon tensor processor in virtual time.
