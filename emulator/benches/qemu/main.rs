//! Runs the same loops in the emulator and in QEMU, and prints their rates. It needs clang 22 and `qemu-hexagon`.
//!
//! Times are the CPU's, so other work on the host matters little. Arguments choose loops by a part of their name.

#[cfg(target_os = "linux")]
mod loops;
#[cfg(target_os = "linux")]
#[path = "../../tests/qemu/program.rs"]
mod program;
#[cfg(target_os = "linux")]
#[path = "../../tests/toolchain/mod.rs"]
mod toolchain;

fn main() {
    #[cfg(target_os = "linux")]
    loops::print_rates();
    #[cfg(not(target_os = "linux"))]
    eprintln!("qemu-hexagon runs only on Linux");
}
