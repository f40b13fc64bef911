//! The code view in a bundle. Source text goes in only when it is asked for.

use std::path::Path;

use clap::Args;
use hexprof_analyzer::code::CodeByGroup;
use hexprof_analyzer::report::ReportView;
use hexprof_exporters::code::Sources;
use hexprof_exporters::page::{CODE_ROWS, GroupCode, MAX_CARDS};
use hexprof_model::setting;

use crate::flags::SourceFlag;
use crate::log_input::Log;

#[derive(Args)]
#[command(mut_arg("source_dir", |flag| flag.requires("with_source")))]
pub(super) struct CodeFlags {
    /// For an emulated capture: put the text of the hot source lines in the page
    #[arg(long)]
    with_source: bool,
    #[command(flatten)]
    sources: SourceFlag,
}

impl CodeFlags {
    /// `None` unless source text was asked for.
    pub(super) fn sources(&self, capture: &Path, log: &Log) -> Option<Sources> {
        let mut sources = self.with_source.then(|| self.sources.sources(capture))?;
        for library in log.runs.iter().filter_map(|run| run.setting(setting::LIBRARY)) {
            sources.look_beside(library.as_ref());
        }
        Some(sources)
    }
}

/// The code of the groups that get a card.
pub(super) fn of_hot_groups(
    code: &CodeByGroup,
    report: &ReportView,
    mut sources: Option<&mut Sources>,
) -> GroupCode {
    let mut views = GroupCode::new();
    for group in report.groups.iter().take(MAX_CARDS) {
        let Some(mut view) = code.view(&group.identity) else { continue };
        view.add_sources(CODE_ROWS, |frame| sources.as_mut()?.line(frame));
        views.insert(group.number, view);
    }
    views
}
