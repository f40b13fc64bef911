// Kernels that are broken on purpose, one for each hazard that hexprof finds. Each copies HAZARD_BYTES
// through VTCM, and `mended` shows what makes it right.
//
// The races give the right result in a test, because the other side happens to be quick enough. A phone
// hides them in the same way, until a tensor is larger or the chip is another.
#include "runtime.h"

enum { HALF = HAZARD_BYTES / 2, OTHER_WORK_USEC = 20 };

struct copy {
    struct runtime *runtime;
    struct worker *worker;
    const uint8_t *input;
    uint8_t *output;
    uint8_t *vtcm;
    bool mended;
};

// Stands for enough other work that a transfer or a job is over by its end.
static void do_other_work(void) {
    qurt_sleep(OTHER_WORK_USEC);
}

static inline void copy_vectors(void *to, const void *from, uint32_t bytes) {
    for (uint32_t i = 0; i < bytes / VECTOR_BYTES; i++) {
        ((HVX_Vector *)to)[i] = ((const HVX_Vector *)from)[i];
    }
}

static struct transfer one_row(void *to, const void *from, uint32_t bytes) {
    return (struct transfer){.target = to, .source = from, .row_bytes = bytes, .rows = 1};
}

static struct dma_descriptor half_descriptor(void *to, const void *from) {
    return (struct dma_descriptor){
        .control = DMA_2D, .source = from, .target = to, .row_bytes = HALF, .rows = 1};
}

// Reads a buffer that DMA fills, and waits only afterwards.
static void read_in_flight(struct copy *copy) {
    const uint32_t ticket = dma_push(copy->worker, one_row(copy->vtcm, copy->input, HAZARD_BYTES));
    do_other_work();
    if (copy->mended) {
        dma_wait(copy->worker, ticket);
    }
    copy_vectors(copy->output, copy->vtcm, HAZARD_BYTES);
    dma_wait(copy->worker, ticket);
}

// Clears a buffer for its next use while DMA may still be reading it.
static void overwrite_in_flight(struct copy *copy) {
    copy_vectors(copy->vtcm, copy->input, HAZARD_BYTES);
    const uint32_t ticket = dma_push(copy->worker, one_row(copy->output, copy->vtcm, HAZARD_BYTES));
    do_other_work();
    if (copy->mended) {
        dma_wait(copy->worker, ticket);
    }
    clear_vectors(copy->vtcm, HAZARD_BYTES);
    dma_wait(copy->worker, ticket);
}

// Uses one descriptor twice, and changes it before the first transfer is known to be over.
static void changed_descriptor(struct copy *copy) {
    struct dma_descriptor descriptor = half_descriptor(copy->vtcm, copy->input);
    dm_start(&descriptor);
    do_other_work();
    if (copy->mended) {
        dm_wait();
    }
    descriptor.source = copy->input + HALF;
    descriptor.target = copy->vtcm + HALF;
    dm_wait();
    descriptor.control = DMA_2D;
    dm_start(&descriptor);
    dm_wait();
    copy_vectors(copy->output, copy->vtcm, HAZARD_BYTES);
}

// Starts a second chain, where it must link to the first. That hangs a device if the first still runs.
static void second_chain(struct copy *copy) {
    struct dma_descriptor first = half_descriptor(copy->vtcm, copy->input);
    struct dma_descriptor second = half_descriptor(copy->vtcm + HALF, copy->input + HALF);
    dm_start(&first);
    do_other_work();
    if (copy->mended) {
        dm_link(&first, &second);
    } else {
        dm_start(&second);
    }
    dm_wait();
    copy_vectors(copy->output, copy->vtcm, HAZARD_BYTES);
}

static void copy_own_half(struct worker *worker, void *data) {
    const struct copy *copy = data;
    const uint32_t offset = worker->index * HALF;
    uint8_t *scratch = copy->mended ? copy->vtcm + offset : copy->vtcm;
    if (worker->index == 1) {
        do_other_work();
    }
    copy_vectors(scratch, copy->input + offset, HALF);
    copy_vectors(copy->output + offset, scratch, HALF);
}

// Two threads use the same scratch buffer.
static void shared_vtcm(struct copy *copy) {
    run_on_all(copy->runtime, 2, copy_own_half, copy);
}

enum { INPUT_TILE = 0, IDENTITY_TILE = TILE_BYTES, OUTPUT_TILE = 2 * TILE_BYTES, SCALES = 3 * TILE_BYTES };

static void multiply_by_identity(struct worker *worker, void *data) {
    uint8_t *vtcm = data;
    trace_start(worker, EVENT_HMX_COMP, 0);
    hmx_load_scales(vtcm + SCALES);
    hmx_clear();
    hmx_multiply(vtcm + INPUT_TILE, vtcm + IDENTITY_TILE, 1);
    hmx_store(vtcm + OUTPUT_TILE);
    trace_stop(worker, EVENT_HMX_COMP, 0);
}

// Reads what HMX stores, and waits for its job only afterwards.
static void hmx_race(struct copy *copy) {
    struct worker *hmx = &copy->runtime->workers[HMX_THREAD];
    uint16_t *identity = (uint16_t *)(copy->vtcm + IDENTITY_TILE);
    clear_vectors(identity, TILE_BYTES);
    for (uint32_t i = 0; i < TILE_SIDE; i++) {
        identity[(64 * (i / 2)) + (2 * i) + (i % 2)] = FP16_ONE;
    }
    set_unit_scales(copy->vtcm + SCALES);
    copy_vectors(copy->vtcm + INPUT_TILE, copy->input, TILE_BYTES);
    give_task(hmx, multiply_by_identity, copy->vtcm);
    do_other_work();
    if (copy->mended) {
        await_task(hmx);
    }
    copy_vectors(copy->output, copy->vtcm + OUTPUT_TILE, TILE_BYTES);
    await_task(hmx);
}

// Puts its buffer at the end of VTCM, and leaves room for only half of it.
static void outside_vtcm(struct copy *copy) {
    uint8_t *scratch = copy->vtcm + copy->runtime->vtcm_bytes - (copy->mended ? HAZARD_BYTES : HALF);
    copy_vectors(scratch, copy->input, HAZARD_BYTES);
    copy_vectors(copy->output, scratch, HAZARD_BYTES);
}

// Takes a stride in bytes for one in vectors, so that the rows run far past the end of the input.
static void transfer_outside(struct copy *copy) {
    const struct transfer fetch = {
        .target = copy->vtcm,
        .source = copy->input,
        .target_stride = VECTOR_BYTES,
        .source_stride = copy->mended ? VECTOR_BYTES : VECTOR_BYTES * VECTOR_BYTES,
        .row_bytes = VECTOR_BYTES,
        .rows = HAZARD_BYTES / VECTOR_BYTES,
    };
    dma_wait(copy->worker, dma_push(copy->worker, fetch));
    copy_vectors(copy->output, copy->vtcm, HAZARD_BYTES);
}

// Adds into sums that it never cleared. That works for as long as VTCM happens to hold zeros.
static void stale_vtcm(struct copy *copy) {
    HVX_Vector *sums = (HVX_Vector *)copy->vtcm;
    const HVX_Vector *input = (const HVX_Vector *)copy->input;
    if (copy->mended) {
        clear_vectors(sums, HAZARD_BYTES);
    }
    for (uint32_t i = 0; i < HAZARD_BYTES / VECTOR_BYTES; i++) {
        sums[i] = Q6_Vh_vadd_VhVh(sums[i], input[i]);
    }
    copy_vectors(copy->output, sums, HAZARD_BYTES);
}

int copy_with_hazard(struct runtime *runtime, const struct op *op, const struct tensors *tensors) {
#define KERNEL(name) name,
    static void (*const kernels[])(struct copy *) = {EACH_HAZARD(KERNEL)};
    if (op->hazard >= HAZARD_COUNT) {
        return 1;
    }
    struct copy copy = {
        .runtime = runtime,
        .worker = &runtime->workers[0],
        .input = tensors->input,
        .output = tensors->output,
        .vtcm = runtime->vtcm,
        .mended = op->kind == OP_MENDED,
    };
    kernels[op->hazard](&copy);
    return 0;
}
