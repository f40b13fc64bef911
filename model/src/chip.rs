//! What a chip is made of, and how fast each part runs.
