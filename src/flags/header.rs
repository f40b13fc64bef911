//! The user's `ggml.h`, whose enums number the ops of a test-backend-ops case file.

use std::path::{Path, PathBuf};

use anyhow::{Result, anyhow};
use clap::Args;
use hexprof_kernels_under_test::OpNumbers;
use hexprof_model::Warning;
use hexprof_model::text::printable;

use crate::{files, output};

/// Where the header lies in a package, or in the folder that holds one.
const IN_A_PACKAGE: [&str; 2] = ["llama.cpp/include/ggml.h", "include/ggml.h"];
/// Where it lies in a checkout of llama.cpp, of ggml, or in the folder that holds one.
const IN_A_CHECKOUT: [&str; 3] = ["ggml/include/ggml.h", "include/ggml.h", "llama.cpp/ggml/include/ggml.h"];

#[derive(Args, Clone, Default)]
pub(crate) struct HeaderFlag {
    /// Your ggml/include/ggml.h, for the op numbers of a test-backend-ops case file [default: that of the
    /// package or checkout here]
    #[arg(long = "ggml-h", alias = "ggml-header", value_name = "FILE")]
    pub(crate) header: Option<PathBuf>,
}

/// Op numbers, and where they are from.
pub(crate) struct Header {
    pub(crate) numbers: OpNumbers,
    /// `None` if no header was at hand.
    pub(crate) path: Option<PathBuf>,
}

impl HeaderFlag {
    /// The stated header; else that of `package`, or of a package here; else that of the checkout that we are
    /// in. It says which one it found.
    pub(crate) fn find(&self, package: Option<&Path>) -> Result<Header> {
        let Some(path) = self.header.clone().or_else(|| at_hand(package)) else {
            return Ok(Header { numbers: OpNumbers::default(), path: None });
        };
        let numbers = OpNumbers::from_header(&files::read_text(&path)?)
            .map_err(|error| anyhow!("cannot take op numbers from {}: {error}", path.display()))?;
        if self.header.is_none() {
            output::tell(&printable(&format!("op numbers are those of {}", path.display())));
        }
        Ok(Header { numbers, path: Some(path) })
    }
}

impl Header {
    /// For whoever writes cases with numbers that are only assumed.
    pub(crate) fn warning(&self) -> Option<Warning> {
        let message = format!(
            "no ggml.h is at hand, so the op numbers are those of ggml on {}. {}: give your build's ggml.h \
             with --ggml-h.",
            OpNumbers::DEFAULT_DATE,
            OpNumbers::DEFAULT_FITS
        );
        self.path.is_none().then(|| Warning::new("op-numbers-assumed", message))
    }
}

fn at_hand(package: Option<&Path>) -> Option<PathBuf> {
    let packages = package.map_or_else(packages_here, |package| vec![package.to_owned()]);
    let packaged = packages.iter().flat_map(|package| IN_A_PACKAGE.map(|place| package.join(place)));
    let here = std::env::current_dir().unwrap_or_default();
    // A checkout may hold folders that are no checkout, but a folder further up is not ours.
    let root = here.ancestors().find(|folder| folder.join(".git").exists());
    let folders = [Path::new("")].into_iter().chain(root);
    let checked_out = folders.flat_map(|folder| IN_A_CHECKOUT.map(|place| folder.join(place)));
    packaged.chain(checked_out).find(|path| path.is_file())
}

/// llama.cpp's build script installs into `pkg-TARGET`.
fn packages_here() -> Vec<PathBuf> {
    let names = std::fs::read_dir(".").into_iter().flatten().flatten().map(|entry| entry.file_name());
    let mut packages: Vec<PathBuf> =
        names.filter(|name| name.as_encoded_bytes().starts_with(b"pkg-")).map(PathBuf::from).collect();
    packages.sort();
    packages
}
