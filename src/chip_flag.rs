//! `--chip`: a preset's name or a chip file.
