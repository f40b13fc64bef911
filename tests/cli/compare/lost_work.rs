//! Lost or failed work never looks like speed. The analyzer's `lost_lines` test tries random losses.

use serde_json::json;

use super::{Op, add, decode, log, mul_mat, repeated};
use crate::support::{Scratch, column};

fn without_lines(text: &str, is_lost: impl Fn(usize) -> bool) -> String {
    text.split_inclusive('\n')
        .enumerate()
        .filter(|(index, _)| !is_lost(*index))
        .map(|(_, line)| line)
        .collect()
}

/// Eight tokens, of five lines each.
fn tokens(factor: f64) -> String {
    repeated(decode(1000.0 * factor, 100.0 * factor), 8)
}

#[test]
fn the_whole_passes_decide_and_too_few_decide_nothing() {
    let scratch = Scratch::new();
    scratch.write("a", tokens(1.0)).write("b.toml", "[[pass]]\nmax_op_usec = 2300");
    scratch.write("b", without_lines(&tokens(1.2), |line| line % 10 == 1));
    let result = scratch.json("diff a b");
    assert_eq!([&result["verdict"], &result["after"]["damaged_passes"]], [&json!("slower"), &json!(4)]);
    assert_eq!(result["total"]["after_usec"], 2640.0);
    assert!(scratch.failure("check b -b b.toml", 3).contains("is not within"));

    scratch.write("b", without_lines(&tokens(1.2), |line| line % 5 == 1 && line > 5));
    let text = scratch.text("diff a b");
    assert!(text.starts_with("No verdict: the after run lost lines") && !text.contains('%'), "{text}");
    scratch.failure("diff a b --fail-on-regression", 3);
    assert!(scratch.failure("check b -b b.toml", 3).contains("cannot be held against"));
    scratch.text("bundle b --base a -o out");
    assert!(scratch.read("out/summary.md").starts_with("No verdict"));
    assert!(!scratch.read("out/flame.svg").contains("than before"));
}

#[test]
fn an_op_that_is_really_gone_is_still_a_gain() {
    let with_copy = [decode(1000.0, 100.0), vec![add("copy", 900.0)]].concat();
    for passes in [1, 8] {
        let scratch = Scratch::new();
        scratch
            .write("a", repeated(with_copy.clone(), passes))
            .write("b", repeated(decode(1000.0, 100.0), passes));
        assert_eq!(scratch.json("diff a b")["verdict"], "faster");
    }
}

#[test]
fn the_time_of_lost_ops_is_neither_overhead_nor_the_hosts() {
    let mut run = crate::logs::Log::new();
    for _ in 0..6 {
        run.host_work(100).batch("HTP0", &crate::logs::pass(1, 1000));
    }
    let scratch = Scratch::new();
    let result = scratch.write("a", without_lines(&run.text, |line| line == 13)).json("passes a");
    assert_eq!(column(&result["passes"], "overhead_usec"), json!([20, 20, null, 20, 20, 20]));
    assert_eq!([&result["phases"][0]["overhead_usec"], &result["phases"][0]["other_usec"]], [20.0, 100.0]);
}

#[test]
fn a_budget_can_forbid_an_op() {
    let scratch = Scratch::new();
    let forbid = |rule: &str| format!("[[op]]\n{rule}\nmax_count_per_pass = 0");
    scratch.write("a", tokens(1.0));
    scratch.write("b.toml", forbid("op = 'CONT'")).text("check a -b b.toml");
    scratch.write("b.toml", forbid("op = 'ADD'")).failure("check a -b b.toml", 3);
    scratch.write("b.toml", forbid("op = 'CONT'\nphase = 'prefill'")).failure("check a -b b.toml", 3);
}

/// 48 layers of one product.
fn deep(slow_layer: Option<u32>) -> Vec<Op> {
    (0..48)
        .map(|layer| mul_mat(layer, 1, "----", if Some(layer) == slow_layer { 300.0 } else { 100.0 }))
        .collect()
}

#[test]
fn one_slow_layer_gets_a_row_and_fails_the_gate() {
    let scratch = Scratch::new();
    scratch.write("a", repeated(deep(None), 5)).write("b", repeated(deep(Some(7)), 5));
    let result = scratch.json("diff a b");
    assert_eq!(column(&result["rows"], "place"), json!(["blk.7.ffn_down.weight", null]));
    assert_eq!(column(&result["rows"], "after_usec"), json!([300.0, 4700.0]));
    assert!(scratch.text("diff a b").starts_with("Slower in places"));
    scratch.failure("diff a b --fail-on-regression", 3);

    let stall = [vec![deep(None); 4], vec![deep(Some(7))]].concat();
    assert!(scratch.write("b", log(&stall)).text("diff a b --fail-on-regression").starts_with("No change"));
}

#[test]
fn the_largest_change_has_a_row_however_many_others_are_slower() {
    let sized = |size: u32, usec| {
        super::op("ADD", "a -> b", &format!("{size}:1 -> {size}:1"), "f32 -> f32", "----", usec)
    };
    let run = |usec: f64| (1..40).map(|size| sized(size, usec)).collect::<Vec<Op>>();
    let scratch = Scratch::new();
    scratch.write("a", repeated(run(100.0), 4));
    scratch.write("b", repeated([run(150.0), vec![sized(777, 90_000.0)]].concat(), 4));
    assert!(scratch.text("diff a b -n 1").contains("777:1"));
}

#[test]
fn a_gain_with_a_slower_row_is_not_simply_faster() {
    let scratch = Scratch::new();
    scratch.write("a", repeated(decode(1000.0, 100.0), 5)).write("b", repeated(decode(500.0, 200.0), 5));
    assert_eq!(scratch.json("diff a b")["headline"], "mixed");
}

#[test]
fn a_bundle_that_cannot_be_written_whole_leaves_the_old_one() {
    let scratch = Scratch::new();
    scratch.write("a", tokens(1.0)).write("b", tokens(2.0)).text("bundle a -o out");
    let old = scratch.read("out/summary.md");
    std::fs::remove_file(scratch.path("out/bundle.zip")).unwrap();
    std::fs::create_dir(scratch.path("out/bundle.zip")).unwrap();
    assert!(scratch.failure("bundle b -o out", 1).contains("bundle.zip is not a file"));
    assert_eq!(scratch.read("out/summary.md"), old);
    assert_eq!(std::fs::read_dir(scratch.path("out")).unwrap().count(), 5);
}

fn emulated(notes: &str, text: &str) -> String {
    format!(
        "# hexprof format 1\n# hexprof set target \"emulator\"\n# hexprof set simulated \"1\"\n{notes}{text}\
         # hexprof set ended \"exit 0\"\n"
    )
}

#[test]
fn one_emulated_run_a_side_shows_a_change_of_any_size() {
    let scratch = Scratch::new();
    scratch.write("a", emulated("", &tokens(1.0)));
    assert!(scratch.text("diff a a --fail-on-regression").contains("No change"));
    // Less than a microsecond.
    scratch.write("b", emulated("", &repeated(decode(1000.2, 100.0), 8)));
    assert_eq!(column(&scratch.json("diff a b")["rows"], "verdict"), json!(["slower", "same"]));
    assert!(scratch.text("diff a b").contains("+0.02%"));
    assert_eq!(scratch.json("diff a b --threshold 1")["verdict"], "same");
    assert_eq!(scratch.write("a", tokens(1.0)).json("diff a b")["verdict"], "same");
}

#[test]
fn a_hazard_allows_no_verdict_and_each_one_reaches_the_bundle() {
    let hazard = |line: u32| {
        format!(
            "# hexprof hazard {{\"kind\":\"thread-race\",\"op\":null,\"text\":\"f (/home/ann/k.c:{line}) writes\"}}\n"
        )
    };
    let scratch = Scratch::new();
    scratch
        .write("a", emulated("", &tokens(1.0)))
        .write("b", emulated(&(hazard(7) + &hazard(9)), &tokens(0.5)));
    let result = scratch.json("diff a b");
    assert_eq!(result["refused"], "the emulator found a hazard in the after run");
    assert_eq!(column(&result["warnings"], "code"), json!(["hazard", "hazard", "run-failed"]));
    scratch.write("b.toml", "[[pass]]\nmax_op_usec = 9000").failure("check b -b b.toml", 3);
    scratch.text("bundle b -o out");
    for text in [scratch.read("out/summary.md"), scratch.read("out/report.html")] {
        assert!(text.contains("k.c:7") && text.contains("k.c:9") && !text.contains("/ann"), "{text}");
    }
}

#[test]
fn a_shape_beyond_the_first_thousands_still_gets_its_verdict() {
    let run = |last_usec: f64| {
        let sized = |size: u32| {
            let usec = if size == 4200 { last_usec } else { 50.0 };
            super::op("ADD", "a -> b", &format!("{size}:1 -> {size}:1"), "f32 -> f32", "----", usec)
        };
        log(&[(1..=4200).map(sized).collect()])
    };
    let scratch = Scratch::new();
    let text = scratch.write("a", run(1000.0)).write("b", run(3000.0)).text("diff a b -n 1");
    assert!(text.starts_with("Slower in places") && text.contains("4200:1"), "{text}");
}

#[test]
fn a_draft_model_and_its_target_are_not_averaged() {
    let run = |draft_usec: f64| {
        let draft =
            decode(draft_usec, 100.0).into_iter().map(|(line, usec)| (line.replace("128:", "96:"), usec));
        let turn = [decode(5000.0, 100.0), draft.collect()];
        log(&turn.iter().cycle().take(8).cloned().collect::<Vec<_>>())
    };
    let scratch = Scratch::new();
    let result = scratch.write("a", run(200.0)).write("b", run(400.0)).json("diff a b");
    assert_eq!(column(&result["sections"], "name"), json!(["decode", "decode, model 1"]));
    assert_eq!(column(&result["sections"], "verdict"), json!(["same", "slower"]));
}
