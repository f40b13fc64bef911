//! Explores Hexagon profiles in the terminal, finished or live.
