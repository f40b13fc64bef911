// The entries for `hexprof run`. Each makes inputs, runs a kernel, checks the result, and returns 0 if it
// is right.
//
//     main                                    the three below, at their default sizes
//     conv_2d [WIDTH HEIGHT CHANNELS_IN CHANNELS_OUT KERNEL PAD CHUNK_TILES]
//     cont_elements [WIDTH HEIGHT]
//     cont_tiled [WIDTH HEIGHT]
//     broken_NAME, mended_NAME                for each NAME of EACH_HAZARD in ops.h
//     spin_for_ever                           for trying Ctrl-C
#include "check.h"
#include "runtime.h"

// The check runs on one scalar thread. Checking every output would take far longer than the kernel.
enum { MAX_CHECKED = 512, MAX_CONV_CHECKED = 64 };

static uint32_t checksum(const uint32_t *words, uint32_t count) {
    uint32_t sum = 0;
    for (uint32_t i = 0; i < count; i++) {
        sum = (sum * 31) + words[i];
    }
    return sum;
}

static int run_and_check(const char *name, const struct op *op, void *weights, void *input, void *output) {
    struct runtime *runtime = runtime_open();
    if (!runtime) {
        printf("%s: cannot get VTCM or threads\n", name);
        return 1;
    }
    fill_operands(op, weights, input);
    const int refused = runtime_run(runtime, op, &(struct tensors){weights, input, output});
    runtime_close(runtime);
    if (refused) {
        printf("%s: the op does not fit in VTCM\n", name);
        return 1;
    }
    const uint32_t max_checked = op->kind == OP_CONV_2D ? MAX_CONV_CHECKED : MAX_CHECKED;
    const bool right = output_is_right(op, weights, input, output, max_checked);
    const uint32_t sum = checksum(output, smaller(op_bytes_of(op).output / 4, MAX_CHECKED));
    printf("%s: %s, checksum %08x\n", name, right ? "right" : "WRONG", (unsigned)sum);
    return right ? 0 : 1;
}

static int run_on_heap(const char *name, struct op op) {
    if (!op_is_valid(&op)) {
        printf("%s: these sizes make no op, or too large a one\n", name);
        return 1;
    }
    const struct op_bytes bytes = op_bytes_of(&op);
    const uint32_t input_at = round_up(bytes.weights, VECTOR_BYTES);
    const uint32_t output_at = input_at + round_up(bytes.input, VECTOR_BYTES);
    uint8_t *block = memalign(VECTOR_BYTES, output_at + bytes.output);
    if (!block) {
        printf("%s: out of memory\n", name);
        return 1;
    }
    const int status = run_and_check(name, &op, block, block + input_at, block + output_at);
    free(block);
    return status;
}

static uint32_t argument(int argc, char **argv, int index, uint32_t otherwise) {
    return index < argc ? strtoul(argv[index], NULL, 10) : otherwise;
}

EXPORT int conv_2d(int argc, char **argv) {
    struct op op = DEFAULT_CONV_2D;
    op.width = argument(argc, argv, 1, op.width);
    op.height = argument(argc, argv, 2, op.height);
    op.channels_in = argument(argc, argv, 3, op.channels_in);
    op.channels_out = argument(argc, argv, 4, op.channels_out);
    op.kw = op.kh = argument(argc, argv, 5, op.kw);
    op.pad_x = op.pad_y = argument(argc, argv, 6, op.kw / 2);
    op.chunk_tiles = argument(argc, argv, 7, 0);
    return run_on_heap("conv_2d", op);
}

static int cont(const char *name, struct op op, int argc, char **argv) {
    op.width = argument(argc, argv, 1, op.width);
    op.height = argument(argc, argv, 2, op.height);
    return run_on_heap(name, op);
}

EXPORT int cont_elements(int argc, char **argv) {
    return cont("cont_elements", DEFAULT_CONT(OP_CONT_ELEMENTS), argc, argv);
}

EXPORT int cont_tiled(int argc, char **argv) {
    return cont("cont_tiled", DEFAULT_CONT(OP_CONT_TILED), argc, argv);
}

EXPORT int main(void) {
    return conv_2d(0, NULL) | cont_elements(0, NULL) | cont_tiled(0, NULL);
}

EXPORT int spin_for_ever(void) {
    printf("%s\n", runtime_open() ? "spinning" : "spinning, without threads");
    for (volatile uint32_t turns = 0;; turns++) {
    }
}

static int run_hazard(const char *name, enum op_kind kind, uint32_t hazard) {
    // These are the library's last bytes, so a transfer that runs past them leaves its memory.
    static uint8_t buffers[2][HAZARD_BYTES] __attribute__((aligned(VECTOR_BYTES)));
    const struct op op = {.kind = kind, .hazard = hazard};
    return run_and_check(name, &op, NULL, buffers[0], buffers[1]);
}

#define ENTRIES(name)                                                                                        \
    EXPORT int broken_##name(void) {                                                                         \
        return run_hazard("broken_" #name, OP_BROKEN, HAZARD_##name);                                        \
    }                                                                                                        \
    EXPORT int mended_##name(void) {                                                                         \
        return run_hazard("mended_" #name, OP_MENDED, HAZARD_##name);                                        \
    }
EACH_HAZARD(ENTRIES)
