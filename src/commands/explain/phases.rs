use anyhow::{Result, bail};
use clap::Args;

#[derive(Args)]
pub(crate) struct Phases {}

impl Phases {
    pub(crate) fn run(self) -> Result<()> {
        bail!("not built yet")
    }
}
