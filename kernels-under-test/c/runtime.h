// What every kernel needs: VTCM, a team of HVX threads, a thread for HMX, and a DMA queue each.
#pragma once

#include "ops.h"
#include "sdk.h"

#define EXPORT __attribute__((visibility("default")))

enum { DMA_SLOTS = 256, FP16_ONE = 0x3c00 };

// A vector at any address. Loading one costs two accesses.
typedef long unaligned_vector __attribute__((vector_size(VECTOR_BYTES), aligned(4), may_alias));

// `rows` rows of `row_bytes` each.
struct transfer {
    void *target;
    const void *source;
    uint32_t target_stride;
    uint32_t source_stride;
    uint32_t row_bytes;
    uint32_t rows;
};

struct worker;
typedef void (*task)(struct worker *worker, void *data);

// One thread. Only that thread uses its DMA queue and its trace.
struct worker {
    struct dma_descriptor ring[DMA_SLOTS];
    uint32_t pushed; // descriptors so far
    uint32_t popped; // those of them that were seen to be done
    uint32_t index;
    struct thread_trace *trace; // or NULL

    task task; // NULL tells the thread to end
    void *data;
    uint32_t given;    // tasks so far; the thread sleeps on this word
    uint32_t finished; // those of them that it has finished
    qurt_thread_t thread;
    void *stack;
};

struct runtime {
    struct worker workers[MAX_THREADS + 1]; // 0 is the caller's thread, and the last is HMX_THREAD
    uint32_t threads;
    uint8_t *vtcm;
    uint32_t vtcm_bytes;
    unsigned resources;
};

// The tensors of an op, in DDR.
struct tensors {
    const void *weights;
    const void *input;
    void *output;
};

// Takes all of VTCM and starts the threads. Returns NULL if it cannot.
EXPORT struct runtime *runtime_open(void);
EXPORT void runtime_close(struct runtime *runtime);
// Returns 0, or 1 if the op's plan does not fit. A plan that is left at 0 gets the planner's choice.
EXPORT int runtime_run(struct runtime *runtime, const struct op *op, const struct tensors *tensors);

// Starts a thread with a new stack, which the caller frees after the join.
bool start_thread(qurt_thread_t *thread, void **stack, void (*entry)(void *), void *data);

// Hands a task to another thread, and returns at once.
void give_task(struct worker *worker, task work, void *data);
// Waits for that task. What the thread wrote is safe to use afterwards.
void await_task(struct worker *worker);
// Runs a task on this thread and `threads - 1` others, and waits for all of them.
void run_on_all(struct runtime *runtime, uint32_t threads, task work, void *data);

// Queues a transfer and returns at once, with a ticket for dma_wait.
uint32_t dma_push(struct worker *worker, struct transfer transfer);
// Waits for the transfer with this ticket, and for all before it.
void dma_wait(struct worker *worker, uint32_t ticket);

static inline void trace_event(struct worker *worker, enum event_kind kind, uint32_t info) {
    struct thread_trace *trace = worker->trace;
    if (trace && trace->count < MAX_EVENTS) {
        trace->events[trace->count++] = (struct event){(uint32_t)read_cycles(), kind, (uint16_t)info};
    }
}

static inline void trace_start(struct worker *worker, enum event_kind kind, uint32_t info) {
    trace_event(worker, kind, info % EVENT_STOP);
}

static inline void trace_stop(struct worker *worker, enum event_kind kind, uint32_t info) {
    trace_event(worker, kind, (info % EVENT_STOP) | EVENT_STOP);
}

static inline void clear_vectors(void *start, uint32_t bytes) {
    HVX_Vector *vectors = start;
    for (uint32_t i = 0; i < bytes / VECTOR_BYTES; i++) {
        vectors[i] = Q6_V_vzero();
    }
}

// Makes the block for hmx_load_scales that leaves every column as it is.
static inline void set_unit_scales(void *scales) {
    clear_vectors(scales, HMX_SCALES_BYTES);
    *(HVX_Vector *)scales = Q6_V_vsplat_R(FP16_ONE);
}

// The kernels.
int conv_2d_hmx(struct runtime *runtime, const struct op *op, const struct tensors *tensors);
int transpose_by_element(struct runtime *runtime, const struct op *op, const struct tensors *tensors);
int transpose_by_tile(struct runtime *runtime, const struct op *op, const struct tensors *tensors);
int copy_with_hazard(struct runtime *runtime, const struct op *op, const struct tensors *tensors);
