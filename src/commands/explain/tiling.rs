use anyhow::{Result, bail};
use clap::Args;

#[derive(Args)]
pub(crate) struct Tiling {}

impl Tiling {
    pub(crate) fn run(self) -> Result<()> {
        bail!("not built yet")
    }
}
