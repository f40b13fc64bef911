//! The tables `spans`, `batches` and `passes`.

use std::io;

use hexprof_model::Micros;
use hexprof_model::nodes::Profile;

use super::schema::{BATCHES, PASSES, SPANS};
use super::{LOG_SOURCE, RowSink, Table, Value, run_index};
use crate::passes::Pass;
use crate::{Basis, Labelled};

/// The selected ops' spans, and where a whole batch is selected, those between its ops too.
pub(super) fn spans(run: &str, labelled: &Labelled, sink: &mut dyn RowSink) -> io::Result<()> {
    let batch = &labelled.batch;
    let placement = &labelled.placement;
    let is_whole = !labelled.labels.is_empty() && labelled.labels.iter().all(|label| label.selected);
    for thread in &batch.threads {
        let mut ops = labelled.all_ops().peekable();
        for span in &thread.spans {
            while ops.next_if(|next| next.op.end().is_none_or(|end| end <= span.start())).is_some() {}
            let owner = ops.peek().filter(|next| next.op.start <= Some(span.start()));
            if !owner.map_or(is_whole, |owner| owner.label.selected) {
                continue;
            }
            let row: [Value; SPANS.len()] = [
                run.into(),
                batch.run.simulated.into(),
                run_index(batch),
                Value::Text(&batch.session.name),
                labelled.serial.into(),
                owner.map(|owner| owner.op.line).into(),
                owner.map(|owner| owner.op.shape().op.as_str()).into(),
                thread.thread.into(),
                batch.run.event_name(span.kind()).into(),
                span.info().into(),
                placement.at(span.start()).into(),
                placement.at(span.end()).into(),
                span.start().into(),
                span.cycles().into(),
            ];
            sink.row(&row)?;
        }
    }
    Ok(())
}

pub(super) fn batch(run: &str, labelled: &Labelled, sink: &mut dyn RowSink) -> io::Result<()> {
    let batch = &labelled.batch;
    let ops = labelled.selected_ops().count() as u64;
    if ops == 0 {
        return Ok(());
    }
    let placed_by = match labelled.placement.basis {
        Basis::HostTime => "host-time",
        Basis::Counter => "counter",
        Basis::Order => "order",
    };
    let row: [Value; BATCHES.len()] = [
        run.into(),
        batch.run.simulated.into(),
        run_index(batch),
        Value::Text(&batch.session.name),
        labelled.serial.into(),
        batch.line.into(),
        batch.has_batch_line.into(),
        ops.into(),
        labelled.selected_ops().map(|op| op.op.usec).sum::<Micros>().into(),
        batch.usec.into(),
        batch.cycles.into(),
        batch.round_trip.into(),
        batch.mhz().into(),
        batch.traced.then_some(batch.events).into(),
        labelled.placement.start_ns.into(),
        labelled.placement.end_ns.into(),
        placed_by.into(),
    ];
    sink.row(&row)
}

pub(super) fn pass(run: &str, simulated: bool, pass: &Pass, sink: &mut dyn RowSink) -> io::Result<()> {
    let row: [Value; PASSES.len()] = [
        run.into(),
        LOG_SOURCE.into(),
        simulated.into(),
        pass.index.into(),
        pass.phase.name().into(),
        pass.tokens.into(),
        pass.line.into(),
        pass.batches.into(),
        pass.ops.into(),
        pass.op_usec.into(),
        pass.wall_usec.into(),
        pass.overhead_usec.into(),
        pass.printing_usec.into(),
        pass.mhz.into(),
        Value::Null,
        Value::Null,
        Value::Null,
        Value::Null,
    ];
    sink.row(&row)
}

pub(super) fn inferences(run: &str, profile: &Profile, sink: &mut dyn RowSink) -> io::Result<()> {
    profile.inferences.iter().try_for_each(|inference| {
        let has_nodes = !profile.nodes.is_empty();
        sink.row(&Table::Passes.sparse_row(&[
            ("run", run.into()),
            ("source", profile.format.name().into()),
            ("simulated", false.into()),
            ("pass", inference.index.into()),
            ("ops", has_nodes.then_some(inference.samples.len() as u64).into()),
            ("node_cycles", has_nodes.then(|| inference.cycles()).into()),
            ("qnn_usec", inference.latency.call_usec().into()),
            ("rpc_usec", inference.latency.rpc_usec.into()),
            ("accelerator_usec", inference.latency.accelerator_usec.into()),
        ]))
    })
}
