//! All about one op's tiling.

use std::fmt::Write;

use hexprof_analyzer::tiling::{
    Check, Chooser, CountKind, EventCount, OpTiling, Outcome, Pipeline, Recovered, Traffic,
};
use hexprof_model::Cycles;
use hexprof_model::figures::{count, counted, percent};

use super::words::{share, times};
use super::{tiles, vtcm};
use crate::document::Document;

const CANDIDATES_SHOWN: usize = 4;

/// All about one op's tiling, with drawings of `width` columns and at most `tiles` rows of tiles.
pub fn op_document(tiling: &OpTiling, width: usize, tiles: usize) -> Document {
    let unknown = || format!("unknown: {}", tiling.not_recovered.unwrap_or_default());
    let mut fields = vec![("Events", tiling.recovered.as_ref().map_or_else(unknown, events))];
    fields.extend(tiling.printed.clone().map(|text| ("Printed", text)));
    fields.extend(candidates(tiling).map(|text| ("Params", text)));
    for check in &tiling.checks {
        fields.push(("Check", in_words(check)));
    }
    if let Some(plan) = &tiling.plan {
        fields.push(("Plan", format!("{} ({})", plan.summary.params, plan.source.name())));
    }
    fields.extend(tiling.traffic.as_ref().map(|found| ("Traffic", traffic(found))));
    fields.extend(tiling.pipeline.as_ref().map(|found| ("Pipeline", pipeline(found))));
    let mut page = Document::new();
    page.fields(fields);
    match &tiling.plan {
        Some(plan) if plan.regions.is_empty() => page.note("This plan uses no VTCM."),
        Some(plan) => page.drawing(vtcm::map(plan, width)),
        None => page.note("The VTCM map needs a plan. For a convolution or a MUL_MAT, you can state your build's with --set."),
    };
    page.append(tiles::document(tiling, tiles));
    page
}

fn in_words(check: &Check) -> String {
    let whose = match check.chooser {
        Chooser::User => "the tiling that you stated".to_owned(),
        Chooser::Log => "the tiling on the op's line".to_owned(),
        Chooser::Revision(planner) => format!("upstream's {planner} planner"),
        _ => "upstream's planner".to_owned(),
    };
    match check.outcome {
        Outcome::Confirmed => format!("the log agrees with {whose}: {}", check.reason),
        Outcome::Refuted => format!("the log contradicts {whose}: {}", check.reason),
        _ => format!("nothing checks {whose}: {}", check.reason),
    }
}

fn events(recovered: &Recovered) -> String {
    let path = Some(recovered.paths.join(" or ")).filter(|path| !path.is_empty());
    let jobs = (recovered.hmx_jobs > 0).then(|| counted(recovered.hmx_jobs, "HMX job"));
    let counts = recovered.typed_counts.iter().copied().map(event_count);
    let threads = (recovered.threads_used > 0).then(|| counted(recovered.threads_used, "HVX thread"));
    let mut text = path.into_iter().chain(jobs).chain(counts).chain(threads).collect::<Vec<_>>().join(", ");
    if !recovered.params.is_empty() {
        let params = recovered.params.iter().map(|(name, bounds)| format!("{name}={bounds}"));
        let _ = write!(text, "; inferred: {}", params.collect::<Vec<_>>().join(", "));
    }
    if !recovered.known_order {
        text += ". They follow no known kernel's order, so only their counts were used";
    }
    text
}

fn event_count(EventCount { kind, value, .. }: EventCount) -> String {
    match kind {
        CountKind::Blocks => counted(value, "block"),
        CountKind::QueryBlocks => counted(value, "query block"),
        CountKind::KeyBlocks => counted(value, "key block"),
        CountKind::Experts => counted(value, "expert"),
        CountKind::Chunks => counted(value, "chunk") + " a block",
        CountKind::Fetches => counted(value, "fetch") + " a block",
        CountKind::Tasks => counted(value, "task"),
        _ => format!("{} {}", kind.key(), count(value)),
    }
}

fn candidates(tiling: &OpTiling) -> Option<String> {
    let candidates = tiling.candidates.as_ref()?;
    let shown: Vec<_> = candidates.iter().take(CANDIDATES_SHOWN).map(ToString::to_string).collect();
    Some(match candidates.len() {
        0 => "no stride and padding give this output size. Check --stride, --pad and --dilation".to_owned(),
        1 if tiling.candidates_stated => shown.concat(),
        1 => format!("{} (inferred)", shown[0]),
        all => {
            let rest = (all > shown.len()).then(|| format!("{} more", all - shown.len()));
            let listed = shown.into_iter().chain(rest).collect::<Vec<_>>().join("; or ");
            format!("{listed} (inferred; --stride, --pad and --dilation state them)")
        }
    })
}

fn traffic(traffic: &Traffic) -> String {
    let waste = traffic.padding_waste.map(|waste| format!("; {} of HMX's work is padding", share(waste)));
    let weights = Some(traffic.weight_fetches).filter(|fetches| fetches.most > 0.0);
    format!(
        "input fetched {}, {}{} the least bytes in all{} ({})",
        times(traffic.input_fetches),
        weights.map(|fetches| format!("weights {}, ", times(fetches))).unwrap_or_default(),
        times(traffic.over_minimum),
        waste.unwrap_or_default(),
        traffic.source.name()
    )
}

fn pipeline(pipeline: &Pipeline) -> String {
    let part = |cycles: Cycles| percent(pipeline.share(cycles));
    let engine = if pipeline.on_hmx { "HMX" } else { "the mean thread" };
    let busy = pipeline.steady_busy.map(|busy| format!(" (with {engine} busy for {} of it)", percent(busy)));
    format!(
        "fill {}, steady state {}{}, drain {}, of {} cycles",
        part(pipeline.fill_cycles),
        part(pipeline.steady_cycles),
        busy.unwrap_or_default(),
        part(pipeline.drain_cycles),
        count(pipeline.cycles().0)
    )
}
