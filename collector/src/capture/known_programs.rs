//! llama.cpp's programs, as data. This file depends on llama.cpp's version.

/// How a program takes its devices and prints debug lines.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Interface {
    /// Built on llama.cpp's `common` library: `--device A,B` and `-v`.
    Common,
    /// `--device A/B` and `-v`. A comma would start another test.
    Bench,
    /// `-b A`, which takes one device. It always prints debug lines.
    BackendOps,
}

/// The programs in a package's `bin` folder that run a graph.
pub(super) const PROGRAMS: &[(&str, Interface)] = &[
    ("test-backend-ops", Interface::BackendOps),
    ("llama-bench", Interface::Bench),
    ("llama-batched", Interface::Common),
    ("llama-batched-bench", Interface::Common),
    ("llama-cli", Interface::Common),
    ("llama-completion", Interface::Common),
    ("llama-cvector-generator", Interface::Common),
    ("llama-debug", Interface::Common),
    ("llama-diffusion-cli", Interface::Common),
    ("llama-embedding", Interface::Common),
    ("llama-eval-callback", Interface::Common),
    ("llama-finetune", Interface::Common),
    ("llama-idle", Interface::Common),
    ("llama-imatrix", Interface::Common),
    ("llama-lookahead", Interface::Common),
    ("llama-lookup", Interface::Common),
    ("llama-mtmd-cli", Interface::Common),
    ("llama-mtmd-debug", Interface::Common),
    ("llama-parallel", Interface::Common),
    ("llama-passkey", Interface::Common),
    ("llama-perplexity", Interface::Common),
    ("llama-results", Interface::Common),
    ("llama-retrieval", Interface::Common),
    ("llama-server", Interface::Common),
    ("llama-speculative", Interface::Common),
    ("llama-speculative-simple", Interface::Common),
    ("llama-tts", Interface::Common),
];

/// The one program that holds several others. Its first argument says which.
pub(super) const LAUNCHER: &str = "llama";

/// Those of the launcher's subcommands that run a graph, with their aliases.
pub(super) const SUBCOMMANDS: &[(&str, Interface)] = &[
    ("bench", Interface::Bench),
    ("batched-bench", Interface::Common),
    ("cli", Interface::Common),
    ("client", Interface::Common),
    ("complete", Interface::Common),
    ("completion", Interface::Common),
    ("perplexity", Interface::Common),
    ("serve", Interface::Common),
    ("server", Interface::Common),
];
