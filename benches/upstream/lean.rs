//! The processor time and memory of single commands, on inputs ten times the usual size.

use std::fs::File;
use std::io::{self, BufWriter};
use std::path::Path;
use std::process::Command;

use anyhow::Result;
use hexprof_model::figures::{duration, traffic};

use crate::Cost;
use crate::made_up_log::{MadeUpLog, Size};

/// A file that is written when a row first needs it.
struct Input {
    name: &'static str,
    description: &'static str,
    write: fn(BufWriter<File>) -> io::Result<()>,
}

const MANY_OPS: Input = Input {
    name: "ops.log",
    description: "2 million ops",
    write: |out| MadeUpLog::write(out, 1, Size::Ops(2_000_000)),
};

/// Each row's input and command line.
const ROWS: &[(&Input, &str)] = &[
    (&MANY_OPS, "query 'SELECT * FROM ops LIMIT 5' ops.log"),
    (&MANY_OPS, "query 'SELECT * FROM ops ORDER BY usec DESC LIMIT 5' ops.log"),
    (&MANY_OPS, "export ops.log -o ops.csv"),
    (&MANY_OPS, "export ops.log -o ops.parquet"),
];

/// Prints a row for each command line that contains `filter`.
pub(crate) fn measure(hexprof: &Path, filter: &str, folder: &Path) -> Result<()> {
    println!("| Command | Input | Processor time | Peak memory |");
    println!("|---|---|--:|--:|");
    for (input, line) in ROWS.iter().filter(|(_, line)| line.contains(filter)) {
        let path = folder.join(input.name);
        if !path.exists() {
            (input.write)(BufWriter::new(File::create(path)?))?;
        }
        let mut command = Command::new(hexprof);
        command.args(shell_words::split(line)?).current_dir(folder);
        let cost = Cost::of(&mut command, 1, &folder.join("stdout"))?;
        let time = duration(cost.processor_seconds * 1e6);
        println!("| `{line}` | {} | {time} | {} |", input.description, traffic(cost.memory_bytes));
    }
    Ok(())
}
