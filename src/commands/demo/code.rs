//! `hexprof demo --code`: our own C kernels on the emulator, from the library that is built into hexprof.

use std::path::Path;
use std::sync::Arc;

use anyhow::{Context, Result, ensure};
use hexprof_emulator::{Library, Machine, Options};
use hexprof_kernels_under_test::c_kernels::{self, Kernel, KernelCall};
use hexprof_kernels_under_test::{NamedLayout, OpSpec, Pair, WrittenOp};
use hexprof_model::setting;
use hexprof_model::text::printable;

use crate::commands::code;
use crate::files::{self, OutputFile};
use crate::flags::{FormatFlag, default_chip};
use crate::interrupt::Deferral;
use crate::library_call::log::{LogWriter, LoggedCall, text_of_op};
use crate::library_call::{Console, Echo, Program, place};
use crate::output;

const LIBRARY_NAME: &str = "libkernels.so";
const LOG_NAME: &str = "c-kernels.log";
const SEED: u64 = 1;
/// The place of the result among the three tensors of a call.
const RESULT_TENSOR: usize = 2;

/// An op, and the C kernel that runs it.
struct DemoOp {
    op: OpSpec,
    kernel: Kernel,
}

/// The same transpose twice, so that the two ways can be compared, and a convolution.
fn ops() -> Result<Vec<DemoOp>> {
    let mut transpose = WrittenOp::new("CONT 256:512");
    transpose.layout = Some(NamedLayout::Transposed);
    let mut conv = WrittenOp::new("CONV_2D 3:3:16:64 x 64:64:16:1");
    conv.conv.pad = Some(Pair(1, 1));
    let transpose = transpose.spec()?;
    Ok(vec![
        DemoOp { op: transpose.clone(), kernel: Kernel::ContByElement },
        DemoOp { op: transpose, kernel: Kernel::ContByTile },
        DemoOp { op: conv.spec()?, kernel: Kernel::Conv2d(0) },
    ])
}

fn path_word(kernel: Kernel) -> &'static str {
    match kernel {
        Kernel::ContByElement => "by-element",
        Kernel::ContByTile => "by-tile",
        _ => "----",
    }
}

/// Writes the library, its sources and the log of its run into `folder`, and prints the code view.
pub(super) fn run(folder: &Path, format: FormatFlag) -> Result<()> {
    let path = folder.join(LIBRARY_NAME);
    files::write_whole(&path, &[], c_kernels::LIBRARY)?;
    for (name, text) in c_kernels::SOURCES {
        files::write_whole(&folder.join(name), &[], text)?;
    }
    let library = Arc::new(Library::parse(c_kernels::LIBRARY)?);
    let program =
        Program { path, library, chip: default_chip()?, entry: String::new(), arguments: Vec::new() };
    let log = folder.join(LOG_NAME);
    let mut file = OutputFile::create(&log, &[])?;
    emulate(&program, &mut file)?;
    file.finish()?;
    code::print_summary(&log, format)?;
    output::tell(&next_steps(&log, &program.path));
    Ok(())
}

fn emulate(program: &Program, file: &mut OutputFile) -> Result<()> {
    let deferral = Deferral::new();
    let mut console = Console::new(Echo::ToStandardError, deferral.flag());
    let mut options = Options::default();
    options.activity = true;
    let mut machine = program.load(options, &mut console)?;
    let mut writer = LogWriter::new(file, program)?;
    let runtime = call(&mut machine, "runtime_open", &[], &mut console)?;
    ensure!(runtime != 0, "the C kernels got no VTCM or threads");
    for DemoOp { op, kernel } in ops()? {
        let seeded = KernelCall::new(&op, kernel, SEED)?;
        let contents = seeded.tensors();
        let tensors =
            contents.iter().map(|bytes| place(&mut machine, bytes)).collect::<Result<Vec<u32>>>()?;
        let pointers: Vec<u8> = tensors.iter().flat_map(|address| address.to_le_bytes()).collect();
        let arguments = [runtime, place(&mut machine, &seeded.op_struct())?, place(&mut machine, &pointers)?];
        console.segments.clear();
        let status = call(&mut machine, "runtime_run", &arguments, &mut console)?;
        let mut result = contents[RESULT_TENSOR].to_vec();
        machine.memory().read(tensors[RESULT_TENSOR], &mut result)?;
        ensure!(status == 0 && seeded.is_right(&result), "the C kernel for {op} gave a wrong result");
        let segments = std::mem::take(&mut console.segments);
        writer.call(
            &machine,
            &LoggedCall { text: text_of_op(&op, path_word(kernel)), segments, hazards: Vec::new() },
        )?;
    }
    writer.finish(setting::ENDED_WELL)
}

fn call(machine: &mut Machine, name: &str, arguments: &[u32], console: &mut Console) -> Result<u32> {
    let address = machine.symbol(name).with_context(|| format!("the C kernels lack {name}"))?;
    Ok(machine.call(address, arguments, console)? as u32)
}

fn next_steps(log: &Path, library: &Path) -> String {
    let quoted = |path: &Path| printable(&shell_words::quote(&path.to_string_lossy())).into_owned();
    let log = quoted(log);
    let library = quoted(library);
    format!(
        "
wrote {log} (simulated), the library and its C sources. Every result was checked.

Try next:
  hexprof code {log} --function copy_elements
  hexprof phases {log}
  hexprof tui {log}
  hexprof code {library}
  hexprof run {library} --entry broken_read_in_flight"
    )
}
