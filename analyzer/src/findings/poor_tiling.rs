//! An op whose tiling fetches an operand again and again, or whose one chunk leaves nothing to overlap.

use hexprof_model::OpClass;
use hexprof_model::figures::{counted, number, percent};

use super::{Cause, LogFacts};
use crate::hotspots::ShapeGroup;
use crate::phases::Limit;
use crate::tiling::{OpTiling, PlanSource, TILED, TilingOptions};

/// Planning takes time, so smaller groups are passed over.
const WORTH_PLANNING: f64 = 0.003;
const REFETCHED: f64 = 1.9;
const MUCH_TRAFFIC: f64 = 1.3;
/// Fewer outputs for each channel are not worth cutting into chunks, nor are fewer rows of weights.
const ENOUGH_PIXELS: u64 = 512;
const ENOUGH_WEIGHT_ROWS: u64 = 128;
/// The backend overlaps a product's chunks only if it has more rows than this.
const MAX_UNPIPELINED_ROWS: u64 = 32;
const WORTH_HIDING: f64 = 0.05;
const TOOLS: &str = "`hexprof tiling` shows the plan, and `hexprof tune --from` searches for a better one.";

pub(super) fn check(facts: &LogFacts, ops: &ShapeGroup) -> Option<Cause> {
    let class = ops.shape.class();
    let is_tiled = matches!(class, OpClass::Convolution | OpClass::Product | OpClass::Attention);
    if !is_tiled || ops.shapes > 1 || ops.group.share < Some(WORTH_PLANNING) {
        return None;
    }
    let options = TilingOptions::new(facts.chip);
    let tiling = match facts.traced.typical(&ops.shape) {
        Some(typical) => OpTiling::of(typical.batch(), typical.op(), &options)?,
        None => OpTiling::of_line(&ops.shape, facts.runs.first()?, &options)?,
    };
    let source = tiling.traffic.as_ref().map(|traffic| traffic.source);
    let source = source.or(tiling.recovered.as_ref().map(|_| PlanSource::Events))?;
    // A convolution's line gives nothing to check a plan against. Any other's would have.
    if source == PlanSource::Predicted && class != OpClass::Convolution {
        return None;
    }
    match class {
        OpClass::Attention => rereading(ops, &tiling, source),
        OpClass::Convolution => {
            refetching(facts, ops, &tiling, source).or_else(|| one_chunk(facts, ops, &tiling, source))
        }
        _ => one_chunk(facts, ops, &tiling, source),
    }
}

fn refetching(facts: &LogFacts, ops: &ShapeGroup, tiling: &OpTiling, source: PlanSource) -> Option<Cause> {
    let traffic = tiling.traffic.as_ref()?;
    let fetches = traffic.input_fetches.least;
    let moved = traffic.over_minimum.least;
    let blocks = tiling.count("blocks")?;
    // The tiled path fetches each row once for each kernel row, whatever its tiling.
    let is_tiled = tiling.recovered.as_ref().is_some_and(|recovered| recovered.paths.contains(&TILED))
        || tiling.plan.as_ref().is_some_and(|plan| plan.summary.params.path == TILED);
    if fetches < REFETCHED || moved < MUCH_TRAFFIC || (is_tiled && blocks == 1) {
        return None;
    }
    let why = match blocks {
        1 => "as each small chunk fetches its halo".to_owned(),
        _ => format!("in {}", counted(blocks, "weight block")),
    };
    let cure = if blocks == 1 { "a larger ct" } else { "a larger rb, with a smaller ct or sb to make room" };
    let on_hmx = facts.traced.profile(&ops.group).and_then(|profile| profile.critical_share(Limit::Hmx));
    Some(Cause {
        code: "refetching-tiling",
        title: "A tiling that fetches its input again".to_owned(),
        seen: format!(
            "fetches its input {} times, {why}, and moves {} times the least bytes ({}).",
            number(fetches),
            number(moved),
            source.name()
        ),
        advice: format!("Try {cure}. {TOOLS}"),
        share: (1.0 - on_hmx.unwrap_or(0.0)) * (1.0 - 1.0 / moved),
    })
}

/// Attention on HVX takes one row of queries at a time, and streams all keys and values for each.
fn rereading(ops: &ShapeGroup, tiling: &OpTiling, source: PlanSource) -> Option<Cause> {
    let traffic = tiling.traffic.as_ref().filter(|_| tiling.hmx_jobs() == Some(0))?;
    let fetches = traffic.weight_fetches.least;
    (fetches >= REFETCHED && ops.group.roofline.is_some()).then(|| Cause {
        code: "refetching-tiling",
        title: "Attention that fetches its keys again".to_owned(),
        seen: format!(
            "fetches its keys and values {} times, once for each head and token that reads them ({}).",
            number(fetches),
            source.name()
        ),
        advice: "Try taking all the heads that share a KV head in one task.".to_owned(),
        share: 1.0 - 1.0 / traffic.over_minimum.least,
    })
}

fn one_chunk(facts: &LogFacts, ops: &ShapeGroup, tiling: &OpTiling, source: PlanSource) -> Option<Cause> {
    let [width, height, _, images] = ops.shape.output()?.dims;
    let is_product = ops.shape.class() == OpClass::Product;
    let can_be_cut = if is_product {
        width >= ENOUGH_WEIGHT_ROWS && tiling.hmx_jobs()? == 1
    } else {
        width.saturating_mul(height).saturating_mul(images) >= ENOUGH_PIXELS && tiling.count("chunks")? == 1
    };
    let profile = facts.traced.profile(&ops.group);
    // With chunks, the engines work side by side, and the busiest one sets the time.
    let traced = profile.and_then(|profile| {
        let [hmx, hvx, dma] =
            [Limit::Hmx, Limit::Hvx, Limit::Dma].map(|engine| profile.critical_share(engine));
        Some(hmx? + hvx? + dma? - hmx?.max(hvx?).max(dma?))
    });
    let at_peak = || Some(ops.group.tflops? / facts.chip?.roofs().hmx_tflops.value);
    let hidden = traced.or_else(|| at_peak().map(|hmx| hmx.min(1.0 - hmx)));
    let share = hidden.filter(|share| can_be_cut && *share >= WORTH_HIDING)?;
    let busy = profile.and_then(|profile| profile.share(profile.hmx_cycles));
    let work = if is_product { "dequantising" } else { "packing" };
    let cure = match is_product {
        true if height <= MAX_UNPIPELINED_ROWS => "a smaller nc, with two sets of buffers (b=2)",
        true => "a smaller nc, so that the weights come in several chunks",
        false => "a smaller ct",
    };
    Some(Cause {
        code: "one-chunk-tiling",
        title: format!(
            "Nothing overlaps a {}'s single chunk",
            if is_product { "product" } else { "convolution" }
        ),
        seen: format!(
            "runs as one chunk ({}), so DMA, {work}, HMX and storing take turns{}.",
            source.name(),
            busy.map(|busy| format!(", and HMX is busy for {}", percent(busy))).unwrap_or_default(),
        ),
        advice: format!("Try {cure}. {TOOLS}"),
        share,
    })
}

#[cfg(test)]
mod tests {
    use hexprof_executor::Mode;

    use crate::findings::traced::simulated::finding;

    const OP: &str = "CONV_2D 3:3:128:128 x 64:18:128:1";

    #[test]
    fn refetching_is_told_from_the_events() {
        let message = finding("refetching-tiling", OP, "rb=1,ct=32", Mode::Trace).unwrap();
        assert!(
            message.contains("input 4.00 times, in 4 weight blocks") && message.contains("from the events")
        );
        assert!(finding("refetching-tiling", OP, "rb=4,ct=2", Mode::Trace).unwrap().contains("halo"));
        assert_eq!(finding("refetching-tiling", OP, "rb=4,ct=16", Mode::Trace), None);
    }

    #[test]
    fn one_chunk_is_named_and_two_are_not() {
        assert!(finding("one-chunk-tiling", OP, "rb=4,ct=32", Mode::Trace).is_some());
        assert_eq!(finding("one-chunk-tiling", OP, "rb=4,ct=16", Mode::Trace), None);
    }

    #[test]
    fn a_products_single_job_is_the_cause_and_starved_hmx_only_its_symptom() {
        let product = |code, settings| finding(code, "MUL_MAT 512:1024 x 512:125", settings, Mode::Trace);
        assert!(product("one-chunk-tiling", "nc=1024").unwrap().contains("a smaller nc"));
        assert_eq!([product("starved-hmx", "nc=1024"), product("one-chunk-tiling", "nc=256")], [None, None]);
    }

    #[test]
    fn without_events_it_says_that_it_predicts() {
        let message =
            finding("one-chunk-tiling", "CONV_2D 3:3:64:256 x 64:57:64:1 -> 62:28:256:1", "", Mode::Times);
        assert!(message.unwrap().contains("(predicted, not checked)"));
    }
}
