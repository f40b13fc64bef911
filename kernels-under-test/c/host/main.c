// Usage: kernels-host [test] [-b DEVICE] [-o OP] [--test-file FILE] [NAME...]
//
// A NAME is one of the entries in ../main.c. With no NAME and no file it runs conv_2d, cont_elements and
// cont_tiled. The flags are those of test-backend-ops, and so are the verdicts that it prints. It reads
// GGML_HEXAGON_PROFILE and GGML_HEXAGON_NDEV, and runs every case in every session.
//
// Build it with: cc -O2 -o kernels-host host/*.c check.c -ldl
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "../check.h"
#include "../hexprof_knob.h"
#include "host.h"

enum { MAX_SESSIONS = 16, PAGE_BYTES = 4096, EXIT_USAGE = 2 };
enum verdict { PASSED, FAILED, NOT_SUPPORTED };

struct options {
    const char *device; // or NULL for all
    const char *op;     // or NULL for all
    struct test_case cases[MAX_CASES];
    int count;
};

// Chooses how the op is cut up. Returns whether that fits the chip.
static bool plan(struct op *op, struct hardware hardware) {
    op->threads = hardware.threads;
    if (op->kind == OP_CONT_ELEMENTS && HEXPROF_KNOB("tiled", 0)) {
        op->kind = OP_CONT_TILED;
    }
    if (op->kind != OP_CONV_2D) {
        return true;
    }
    op->chunk_tiles = conv_largest_chunk(*op, hardware.vtcm_bytes);
    op->chunk_tiles = (uint32_t)HEXPROF_KNOB("ct", op->chunk_tiles);
    const struct conv_layout at = conv_layout_of(op);
    return at.chunk_rows > 0 && at.total <= hardware.vtcm_bytes;
}

static enum verdict run_case(struct session *session, const struct profile *profile, struct test_case test) {
    if (!test.supported || !plan(&test.op, session->hardware)) {
        return NOT_SUPPORTED;
    }
    const struct op_bytes bytes = op_bytes_of(&test.op);
    struct op_request request = {.op = test.op};
    request.input_offset = round_up(bytes.weights, VECTOR_BYTES);
    request.output_offset = request.input_offset + round_up(bytes.input, VECTOR_BYTES);
    request.buffer_bytes = round_up(request.output_offset + bytes.output, PAGE_BYTES);
    const struct shared_buffer buffer = buffer_share(session, request.buffer_bytes);
    request.fd = buffer.fd;
    uint8_t *input = buffer.base + request.input_offset;
    fill_operands(&test.op, buffer.base, input);

    const struct op_response response = session_run(session, &request);
    print_profile(profile, session, &test, &response);
    const uint8_t *output = buffer.base + request.output_offset;
    const bool right =
        response.status == 0 && output_is_right(&test.op, buffer.base, input, output, UINT32_MAX);
    buffer_free(session, buffer);
    return right ? PASSED : FAILED;
}

static bool run_cases(struct session *session, const struct profile *profile, const struct options *options) {
    static const char *const words[] = {
        [PASSED] = "OK", [FAILED] = "FAIL", [NOT_SUPPORTED] = "not supported"};
    int counts[NOT_SUPPORTED + 1] = {0};
    for (int i = 0; i < options->count; i++) {
        const struct test_case *test = &options->cases[i];
        if (!options->op || strcmp(options->op, op_name(&test->op)) == 0) {
            const enum verdict verdict = run_case(session, profile, *test);
            printf("  %s(name=%s): %s\n", op_name(&test->op), test->name, words[verdict]);
            counts[verdict]++;
        }
    }
    printf("  %d/%d tests passed\n", counts[PASSED], counts[PASSED] + counts[FAILED]);
    printf("  Backend %s: %s\n", session->name, words[counts[FAILED] ? FAILED : PASSED]);
    return counts[FAILED] == 0;
}

static bool add_case(struct options *options, const char *name) {
    if (options->count == MAX_CASES || !case_by_name(name, &options->cases[options->count])) {
        (void)fprintf(stderr, "`%s` is neither a flag nor the name of a kernel\n", name);
        return false;
    }
    options->count++;
    return true;
}

static bool read_options(int argc, char **argv, struct options *options) {
    bool has_file = false;
    for (int i = 1; i < argc; i++) {
        const bool has_value = i + 1 < argc;
        if (has_value && strcmp(argv[i], "-b") == 0) {
            options->device = argv[++i];
        } else if (has_value && strcmp(argv[i], "-o") == 0) {
            options->op = argv[++i];
        } else if (has_value && strcmp(argv[i], "--test-file") == 0) {
            const int added =
                read_cases(argv[++i], options->cases + options->count, MAX_CASES - options->count);
            if (added < 0) {
                return false;
            }
            options->count += added;
            has_file = true;
        } else if (strcmp(argv[i], "test") != 0 && !add_case(options, argv[i])) {
            return false;
        }
    }
    return has_file || options->count > 0 ||
           (add_case(options, "conv_2d") && add_case(options, "cont_elements") &&
            add_case(options, "cont_tiled"));
}

int main(int argc, char **argv) {
    static struct options options;
    static struct session sessions[MAX_SESSIONS];
    // Whole lines, so that the two streams can share a log.
    (void)setvbuf(stdout, NULL, _IOLBF, BUFSIZ);
    (void)setvbuf(stderr, NULL, _IOLBF, BUFSIZ);
    if (!read_options(argc, argv, &options)) {
        return EXIT_USAGE;
    }
    const char *wanted = getenv("GGML_HEXAGON_NDEV");
    const unsigned count = wanted ? smaller((uint32_t)strtoul(wanted, NULL, 10), MAX_SESSIONS) : 1;

    driver_load();
    const struct profile profile = profile_from_environment();
    (void)fprintf(stderr, "ggml-hex: Hexagon Arch version v%x\n", driver_architecture());
    for (unsigned i = 0; i < count; i++) {
        session_open(&sessions[i], i, &profile);
    }
    bool passed = true;
    for (unsigned i = 0; i < count; i++) {
        if (!options.device || strcmp(options.device, sessions[i].name) == 0) {
            passed &= run_cases(&sessions[i], &profile, &options);
        }
    }
    for (unsigned i = 0; i < count; i++) {
        session_close(&sessions[i]);
    }
    return passed ? EXIT_SUCCESS : EXIT_FAILURE;
}
