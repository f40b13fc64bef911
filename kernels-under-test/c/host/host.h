// A small host program for the kernels. It stands where llama.cpp stands: it plans ops, sends them to the
// NPU through FastRPC, checks the results, and prints the backend's profile lines.
#pragma once

#include <stddef.h>

#include "../protocol.h"

enum { MAX_CASES = 256, NAME_BYTES = 64 };

// One op to run.
struct test_case {
    char name[NAME_BYTES];
    struct op op;
    bool supported;
};

struct profile {
    enum profile_mode mode;
    uint32_t pmu_events[PMU_COUNTERS];
};

// Memory that the host and the NPU share.
struct shared_buffer {
    uint8_t *base;
    size_t bytes;
    int fd;
};

struct session {
    char name[NAME_BYTES];
    int domain;
    uint64_t handle;
    void *queue;
    struct shared_buffer traces;
    struct hardware hardware;
};

// driver.c. These end the program with a message if the driver fails.
void driver_load(void);
unsigned driver_architecture(void);
void session_open(struct session *session, unsigned index, const struct profile *profile);
void session_close(struct session *session);
struct op_response session_run(struct session *session, const struct op_request *request);
struct shared_buffer buffer_share(const struct session *session, size_t bytes);
void buffer_free(const struct session *session, struct shared_buffer buffer);

// cases.c
bool case_by_name(const char *name, struct test_case *found);
// Reads a file as `test-backend-ops --test-file` does. Returns the number of cases, or -1.
int read_cases(const char *path, struct test_case *cases, int most);
const char *op_name(const struct op *op);

// profile.c
struct profile profile_from_environment(void);
void print_profile(const struct profile *profile, const struct session *session, const struct test_case *test,
                   const struct op_response *response);
