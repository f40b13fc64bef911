//! A log written from random records reads back as those records, or with a warning of what it lost.

mod dialect;
mod records;
mod saving;

use std::io::Cursor;

use fastrand::Rng;
use hexprof_collector::{ReadOptions, Reader};
use hexprof_model::{Batch, Op, Warning};

use self::dialect::{Dialect, Facts, SpanFacts};
use self::records::{Run, pick};
use self::saving::{Packing, Prefix, Saving, Text};

fn facts_of(batch: &Batch, op: &Op) -> Facts {
    let mut spans = Vec::new();
    for (thread, own) in batch.spans_of(op) {
        spans.extend(own.iter().map(|span| SpanFacts {
            thread: thread.thread,
            is_hmx: thread.is_hmx,
            start: (span.start() - op.start.unwrap()).0,
            cycles: span.cycles().0,
            name: batch.run.event_name(span.kind()).to_owned(),
            info: span.info(),
        }));
    }
    spans.sort();
    let shape = op.shape();
    Facts {
        session: batch.session.name.to_string(),
        op: shape.op.clone(),
        names: op.node.names(),
        dims: shape.dims.clone(),
        types: shape.types.clone(),
        kernel: shape.kernel.text().to_owned(),
        usec: op.usec.0,
        cycles: op.cycles.0,
        start: op.start.zip(batch.ops[0].start).map(|(start, first)| (start - first).0),
        pmu: op.pmu,
        spans,
    }
}

struct ReadLog {
    /// In the order of their lines.
    ops: Vec<Facts>,
    warnings: Vec<Warning>,
}

fn read_with(bytes: &[u8], threads: usize) -> ReadLog {
    let mut options = ReadOptions::default();
    options.threads = Some(threads);
    let mut reader = Reader::with_options(Cursor::new(bytes.to_vec()), options).unwrap();
    let mut ops = Vec::new();
    for batch in reader.by_ref().map(Result::unwrap) {
        ops.extend(batch.ops.iter().map(|op| (op.line, facts_of(&batch, op))));
    }
    ops.sort_by_key(|(line, _)| *line);
    ReadLog { ops: ops.into_iter().map(|(_, facts)| facts).collect(), warnings: reader.warnings() }
}

fn read(bytes: &[u8]) -> ReadLog {
    read_with(bytes, 1)
}

fn assert_reads_as(ReadLog { ops, warnings }: ReadLog, expected: &[Facts], case: &str) {
    assert_eq!(warnings, [], "{case}");
    ops.iter().zip(expected).for_each(|(found, expected)| assert_eq!(found, expected, "{case}"));
    assert_eq!(ops.len(), expected.len(), "{case}");
}

struct Case {
    dialect: Dialect,
    seed: u64,
    rng: Rng,
}

/// Each dialect with each of `seeds` seeds. `HEXPROF_SEEDS` multiplies them, for a longer search.
fn cases(seeds: u64) -> impl Iterator<Item = Case> {
    let factor = std::env::var("HEXPROF_SEEDS").map_or(1, |factor| factor.parse().unwrap());
    (0..seeds * factor)
        .flat_map(|seed| Dialect::ALL.map(|dialect| Case { dialect, seed, rng: Rng::with_seed(seed) }))
}

#[test]
fn every_dialect_reads_back_however_it_was_saved() {
    for Case { dialect, seed, mut rng } in cases(100) {
        let run = Run::random(&mut rng, 4, dialect.hmx_thread());
        let saving = Saving::random(&mut rng);
        let bytes = saving.save(&[&dialect.lines(&run)], &mut rng);
        assert_reads_as(read(&bytes), &dialect.facts(&run), &format!("{dialect:?}, seed {seed}, {saving:?}"));
    }
}

fn check_saved_as(prefixes: &[Prefix], text: impl Fn(&mut Rng) -> Text) {
    for Case { dialect, seed, mut rng } in cases(12) {
        let run = Run::random(&mut rng, 8, dialect.hmx_thread());
        let saving = Saving { prefix: pick(&mut rng, prefixes), text: text(&mut rng), ..Saving::CLEAN };
        let bytes = saving.save(&[&dialect.lines(&run)], &mut rng);
        assert_reads_as(read(&bytes), &dialect.facts(&run), &format!("{dialect:?}, seed {seed}, {saving:?}"));
    }
}

#[test]
fn lines_copied_from_a_terminal_read_as_the_clean_log() {
    check_saved_as(&[Prefix::None, Prefix::Llama, Prefix::Logcat], |rng| Text::Terminal(rng.usize(60..160)));
}

#[test]
fn lines_wrapped_between_words_read_as_the_clean_log() {
    check_saved_as(&[Prefix::None, Prefix::Llama], |rng| Text::Words(rng.usize(72..120)));
}

#[test]
fn lines_inside_a_loggers_records_read_as_the_clean_log() {
    let prefixes = [Prefix::None, Prefix::Llama, Prefix::Coloured, Prefix::App];
    check_saved_as(&prefixes, |rng| pick(rng, &[Text::Json, Text::Logfmt, Text::Nested, Text::Suffixed]));
}

#[test]
fn runs_appended_to_one_file_read_as_one_after_the_other() {
    for Case { dialect, seed, mut rng } in cases(20) {
        let runs = [(); 2].map(|()| Run::random(&mut rng, 3, dialect.hmx_thread()));
        let saving = Saving { prefix: pick(&mut rng, &[Prefix::None, Prefix::Llama]), ..Saving::CLEAN };
        let bytes = saving.save(&[&dialect.lines(&runs[0]), &dialect.lines(&runs[1])], &mut rng);
        let expected = [dialect.facts(&runs[0]), dialect.facts(&runs[1])].concat();
        assert_reads_as(read(&bytes), &expected, &format!("{dialect:?}, seed {seed}"));
    }
}

#[test]
fn a_log_of_many_chunks_reads_the_same_on_any_number_of_threads() {
    for (dialect, text) in [(Dialect::E, Text::Crlf), (Dialect::G, Text::PowerShell(119))] {
        let mut rng = Rng::with_seed(7);
        let run = Run { mode: 3, ..Run::random(&mut rng, 500, dialect.hmx_thread()) };
        let bytes =
            Saving { prefix: Prefix::Llama, text, ..Saving::CLEAN }.save(&[&dialect.lines(&run)], &mut rng);
        assert!(bytes.len() > 1 << 20);
        for threads in [1, 3] {
            assert_reads_as(
                read_with(&bytes, threads),
                &dialect.facts(&run),
                &format!("{dialect:?} on {threads}"),
            );
        }
    }
}

#[test]
fn a_line_that_was_dropped_from_a_batch_is_warned_of() {
    for Case { dialect, seed, mut rng } in cases(40).filter(|case| case.dialect >= Dialect::C) {
        let run = Run::random(&mut rng, 3, dialect.hmx_thread());
        let mut lines = dialect.lines(&run);
        let dropped = lines.remove(rng.usize(..lines.len()));
        let ReadLog { ops, warnings } = read(&Saving::CLEAN.save(&[&lines], &mut rng));
        let lost_ops = usize::from(dropped.contains("profile-op") && !dropped.contains("OPBATCH"));
        assert_eq!(ops.len(), dialect.facts(&run).len() - lost_ops, "{dialect:?}, seed {seed}");
        assert!(warnings.iter().any(|warning| warning.line.is_some()), "{dialect:?}, seed {seed}: {dropped}");
    }
}

#[test]
fn an_op_line_cut_short_is_named_and_the_other_ops_are_kept() {
    for Case { dialect, seed, mut rng } in cases(40) {
        let run = Run { mode: 1, ..Run::random(&mut rng, 3, dialect.hmx_thread()) };
        let mut lines = dialect.lines(&run);
        let mut expected = dialect.facts(&run);
        let op_lines: Vec<usize> = (0..lines.len()).filter(|index| lines[*index].contains(" -> ")).collect();
        let op = rng.usize(..op_lines.len());
        let line = &mut lines[op_lines[op]];
        line.truncate(
            line.floor_char_boundary(
                rng.usize(line.find(" -> ").unwrap() + 4..line.find("cycles ").unwrap()),
            ),
        );
        expected.remove(op);
        let ReadLog { ops, warnings } = read(&Saving::CLEAN.save(&[&lines], &mut rng));
        let case = format!("{dialect:?}, seed {seed}: {}", lines[op_lines[op]]);
        let times = |ops: &[Facts]| ops.iter().map(|op| (op.dims.clone(), op.usec)).collect::<Vec<_>>();
        assert_eq!(times(&ops), times(&expected), "{case}");
        let damage = warnings.iter().find(|warning| warning.code == "damaged-line").expect(&case);
        assert_eq!((damage.line, damage.count), (Some(op_lines[op] as u64 + 1), 1), "{case}");
    }
}

#[test]
fn a_log_cut_at_any_byte_gives_true_figures_or_a_warning() {
    for Case { dialect, seed, mut rng } in cases(3) {
        let mut run = Run { mode: 1 + (seed % 3) as u8, ..Run::random(&mut rng, 2, dialect.hmx_thread()) };
        run.batches.iter_mut().for_each(|batch| batch.ops.truncate(2));
        let bytes = Saving::CLEAN.save(&[&dialect.lines(&run)], &mut rng);
        let whole = dialect.facts(&run);
        let first_batch = run.batches[0].ops.len();
        for cut in 0..bytes.len() {
            let ReadLog { mut ops, warnings } = read(&bytes[..cut]);
            // Nothing shows that the very first op's line once went on to counters. They are then unknown.
            if let [only] = &mut ops[..] {
                only.pmu = only.pmu.or(whole[0].pmu);
            }
            let case = format!("{dialect:?}, seed {seed}: {}", String::from_utf8_lossy(&bytes[..cut]));
            if warnings.is_empty() {
                assert_eq!(ops, whole[..ops.len()], "{case}");
                assert!(dialect < Dialect::C || [0, first_batch, whole.len()].contains(&ops.len()), "{case}");
            }
            assert!(ops.iter().zip(&whole).all(|(op, whole)| op.usec == whole.usec), "{case}");
        }
    }
}

#[test]
fn a_compressed_log_that_was_cut_keeps_what_came_before() {
    let mut rng = Rng::with_seed(1);
    let run = Run { mode: 3, ..Run::random(&mut rng, 200, 10) };
    for packing in [Packing::Gzip, Packing::Zstd] {
        let bytes = Saving { packing, ..Saving::CLEAN }.save(&[&Dialect::F.lines(&run)], &mut rng);
        let ReadLog { ops, warnings } = read(&bytes[..bytes.len() * 3 / 4]);
        assert!(warnings.iter().any(|warning| warning.code == "damaged-file"), "{packing:?}");
        assert_eq!(ops[..100], Dialect::F.facts(&run)[..100]);
    }
}
