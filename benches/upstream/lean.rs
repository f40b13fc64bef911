//! The processor time and memory of single commands, on inputs ten times the usual size.

use std::fs::File;
use std::io::{self, BufWriter};
use std::path::Path;
use std::process::Command;

use anyhow::Result;
use hexprof_model::figures::{duration, traffic};

use crate::Cost;
use crate::made_up_log::{MadeUpLog, Size};
use crate::many_shapes;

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

const MANY_SHAPES: Input = Input {
    name: "shapes.log",
    description: "100,000 passes, each with a new attention shape",
    write: many_shapes::flash_attention,
};

const MANY_PRODUCTS: Input = Input {
    name: "products.log",
    description: "Attention as MUL_MAT, in 2,000 shapes",
    write: many_shapes::attention_as_products,
};

/// Each row's input and command line.
const ROWS: &[(&Input, &str)] = &[
    (&MANY_OPS, "query 'SELECT * FROM ops LIMIT 5' ops.log"),
    (&MANY_OPS, "query 'SELECT * FROM ops ORDER BY usec DESC LIMIT 5' ops.log"),
    (&MANY_OPS, "export ops.log -o ops.csv"),
    (&MANY_OPS, "export ops.log -o ops.parquet"),
    (&MANY_SHAPES, "report shapes.log"),
    (&MANY_SHAPES, "diff shapes.log shapes.log"),
    (&MANY_PRODUCTS, "replay products.log --chip v75"),
    (&MANY_PRODUCTS, "calibrate products.log --chip v75 -o chip.toml"),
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
