//! `# hexprof` lines, in front of a traced op that they describe.
#![no_main]

const HEAD: &str = "ggml-hex: HTP0 profile-op OPBATCH|----|n-ops 1|evt-cnt 6,0,0,0,0,0,2|----|----\
                    |usec 9 cycles 9000 start 0 mhz 1000.0\n";
const OP: &str = "\
ggml-hex: HTP0 profile-op CONV_2D|w x x -> y|3:3:32:32 x 8:8:32:1 -> 8:8:32:1|f16 x f32 -> f32\
|2:6:18:576 x 4:32:256:8192 -> 4:32:256:8192|----|usec 8 cycles 8000 start 100 mhz 1000.0 sim 1
ggml-hex: HTP0 trace-evt DMA: thread 0 info 0 start 200
ggml-hex: HTP0 trace-evt DMA: thread 0 info 0 stop 900
ggml-hex: HTP0 trace-evt HVX_A_PREP: thread 0 info 0 start 1000
ggml-hex: HTP0 trace-evt HVX_A_PREP: thread 0 info 0 stop 2000
ggml-hex: HTP0 trace-evt HVX_O_PROC: thread 0 info 0 start 5000
ggml-hex: HTP0 trace-evt HVX_O_PROC: thread 0 info 0 stop 7000
ggml-hex: HTP0 trace-evt HMX_COMP: thread 6 info 0 start 2100
ggml-hex: HTP0 trace-evt HMX_COMP: thread 6 info 0 stop 4900
";

libfuzzer_sys::fuzz_target!(|text: &str| {
    let notes: String = text.lines().map(|line| format!("# hexprof {line}\n")).collect();
    hexprof_fuzz::view_log([HEAD, &notes, OP].concat().as_bytes());
});
