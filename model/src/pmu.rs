//! PMU events by architecture, and named sets of them.
