// What the host program and the skel say to each other. An IDL compiler would write such code for a real
// project.
#pragma once

#include "ops.h"

#define KERNELS_URI "file:///libkernels.so?kernels_skel_handle_invoke&_modver=1.0"

// FastRPC itself calls the first two.
enum method { METHOD_OPEN, METHOD_CLOSE, METHOD_START, METHOD_STOP };

// FastRPC's word for a call: the method, and how many buffers go in and come out.
#define SCALARS(method, inputs, outputs) (((uint32_t)(method) << 24) | ((inputs) << 16) | ((outputs) << 8))

enum profile_mode { PROFILE_OFF, PROFILE_TIMES, PROFILE_COUNTERS, PROFILE_TRACE };

// METHOD_START's input.
struct start_request {
    uint64_t queue_id;
    uint32_t profile_mode;
    uint32_t pmu_events[PMU_COUNTERS];
};

// METHOD_START's output.
struct hardware {
    uint32_t threads;
    uint32_t vtcm_bytes;
};

// A message on the queue, which comes with a buffer for the `traces`. A `buffer_bytes` of 0 ends the loop.
struct op_request {
    struct op op;
    int32_t fd; // of the buffer with the tensors
    uint32_t buffer_bytes;
    uint32_t input_offset; // the weights come first
    uint32_t output_offset;
};

struct traces {
    struct thread_trace threads[HMX_THREAD + 1];
};

struct span {
    uint64_t start; // the cycle counter
    uint32_t cycles;
    uint32_t usec;
};

struct op_response {
    struct span batch;
    struct span op;
    uint32_t counters[PMU_COUNTERS];
    int32_t status;
};
