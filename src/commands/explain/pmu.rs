use anyhow::{Result, bail};
use clap::Args;

#[derive(Args)]
pub(crate) struct Pmu {}

impl Pmu {
    pub(crate) fn run(self) -> Result<()> {
        bail!("not built yet")
    }
}
