// A host program that does what the kernels' own never does. It uses their driver.c.
// Usage: probe large | crash | linger
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "../../../kernels-under-test/c/host/host.h"

enum { GIB = 1 << 30, LARGE_BUFFERS = 6 };

// Copies within the last page of a buffer.
static bool copies(struct session *session, struct shared_buffer buffer, int value) {
    const struct test_case test = {"probe", {.kind = OP_MENDED, .threads = 2}, true};
    const struct op_request request = {
        .op = test.op,
        .fd = buffer.fd,
        .buffer_bytes = (uint32_t)buffer.bytes,
        .input_offset = (uint32_t)buffer.bytes - (2 * HAZARD_BYTES),
        .output_offset = (uint32_t)buffer.bytes - HAZARD_BYTES,
    };
    uint8_t *input = buffer.base + request.input_offset;
    memset(input, value, HAZARD_BYTES);
    const struct op_response response = session_run(session, &request);
    const struct profile profile = profile_from_environment();
    print_profile(&profile, session, &test, &response);
    return response.status == 0 && memcmp(input, buffer.base + request.output_offset, HAZARD_BYTES) == 0;
}

// Shares more with one session than its addresses can hold.
static bool copies_in_large_buffers(struct session *session) {
    struct shared_buffer buffers[LARGE_BUFFERS];
    for (int i = 0; i < LARGE_BUFFERS; i++) {
        buffers[i] = buffer_share(session, GIB);
    }
    bool right = true;
    for (int i = 0; i < LARGE_BUFFERS; i++) {
        right &= copies(session, buffers[i], i + 1);
    }
    return right;
}

int main(int argc, char **argv) {
    if (argc != 2) {
        return EXIT_FAILURE;
    }
    static struct session session;
    const struct profile profile = profile_from_environment();
    driver_load();
    session_open(&session, 0, &profile);
    if (strcmp(argv[1], "large") == 0) {
        return copies_in_large_buffers(&session) ? EXIT_SUCCESS : EXIT_FAILURE;
    }
    copies(&session, buffer_share(&session, (size_t)2 * HAZARD_BYTES), 1);
    if (strcmp(argv[1], "crash") == 0) {
        abort();
    }
    printf("%d\n", getpid());
    (void)fflush(stdout);
    pause();
    return EXIT_FAILURE;
}
