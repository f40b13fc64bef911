//! Turns Hexagon profile batches into hotspots, passes, phases and findings.
