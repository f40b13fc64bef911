#include "runtime.h"

enum { STACK_BYTES = 32768, ACQUIRE_TIMEOUT_USEC = 1000000 };

// DMA

static void pop_oldest(struct worker *worker) {
    const uint32_t slot = worker->popped % DMA_SLOTS;
    while (!(worker->ring[slot].control & DMA_DONE)) {
        dm_poll();
    }
    trace_stop(worker, EVENT_DMA, slot);
    worker->popped++;
}

void dma_wait(struct worker *worker, uint32_t ticket) {
    while ((int32_t)(ticket - worker->popped) > 0) {
        pop_oldest(worker);
    }
}

static void push_descriptor(struct worker *worker, const struct transfer *transfer) {
    if (worker->pushed - worker->popped == DMA_SLOTS - 1) {
        pop_oldest(worker);
    }
    const uint32_t slot = worker->pushed % DMA_SLOTS;
    worker->ring[slot] = (struct dma_descriptor){
        .control = DMA_2D,
        .source = transfer->source,
        .target = transfer->target,
        .row_bytes = (uint16_t)transfer->row_bytes,
        .rows = (uint16_t)transfer->rows,
        .source_stride = (uint16_t)transfer->source_stride,
        .target_stride = (uint16_t)transfer->target_stride,
    };
    trace_start(worker, EVENT_DMA, slot);
    dm_link(&worker->ring[(worker->pushed - 1) % DMA_SLOTS], &worker->ring[slot]);
    worker->pushed++;
}

uint32_t dma_push(struct worker *worker, struct transfer transfer) {
    if (transfer.source_stride <= DMA_FIELD_MAX && transfer.target_stride <= DMA_FIELD_MAX) {
        push_descriptor(worker, &transfer);
        return worker->pushed;
    }
    // A stride that the descriptor cannot hold costs a descriptor for each row.
    for (uint32_t row = 0; row < transfer.rows; row++) {
        const struct transfer one_row = {
            .target = (uint8_t *)transfer.target + (row * transfer.target_stride),
            .source = (const uint8_t *)transfer.source + (row * transfer.source_stride),
            .row_bytes = transfer.row_bytes,
            .rows = 1,
        };
        push_descriptor(worker, &one_row);
    }
    return worker->pushed;
}

// Threads

static void serve_tasks(void *self) {
    struct worker *worker = self;
    for (uint32_t done = 0;; done++) {
        while (__atomic_load_n(&worker->given, __ATOMIC_ACQUIRE) == done) {
            qurt_futex_wait(&worker->given, (int)done);
        }
        if (!worker->task) {
            return;
        }
        worker->task(worker, worker->data);
        __atomic_fetch_add(&worker->finished, 1, __ATOMIC_RELEASE);
    }
}

void give_task(struct worker *worker, task work, void *data) {
    worker->task = work;
    worker->data = data;
    __atomic_fetch_add(&worker->given, 1, __ATOMIC_RELEASE);
    qurt_futex_wake(&worker->given, 1);
}

void await_task(struct worker *worker) {
    while (__atomic_load_n(&worker->finished, __ATOMIC_ACQUIRE) != worker->given) {
        spin_pause();
    }
}

void run_on_all(struct runtime *runtime, uint32_t threads, task work, void *data) {
    for (uint32_t i = 1; i < threads; i++) {
        give_task(&runtime->workers[i], work, data);
    }
    work(&runtime->workers[0], data);
    for (uint32_t i = 1; i < threads; i++) {
        await_task(&runtime->workers[i]);
    }
}

bool start_thread(qurt_thread_t *thread, void **stack, void (*entry)(void *), void *data) {
    qurt_thread_attr_t attr = {
        .name = "kernels",
        .priority = (uint16_t)qurt_thread_get_priority(qurt_thread_get_id()),
        .bus_priority = UINT8_MAX,     // the SDK's default
        .timetest_id = UINT16_MAX - 1, // the SDK's default
        .stack_size = STACK_BYTES,
        .stack_addr = memalign(VECTOR_BYTES, STACK_BYTES),
    };
    if (attr.stack_addr && qurt_thread_create(thread, &attr, entry, data) == 0) {
        *stack = attr.stack_addr;
        return true;
    }
    free(attr.stack_addr);
    return false;
}

// Opening and closing

static void lock_hmx(struct worker *worker, void *runtime) {
    (void)worker;
    compute_resource_hmx_lock(((struct runtime *)runtime)->resources);
}

static void unlock_hmx(struct worker *worker, void *runtime) {
    (void)worker;
    compute_resource_hmx_unlock(((struct runtime *)runtime)->resources);
}

static bool acquire_vtcm(struct runtime *runtime) {
    unsigned bytes = 0;
    void *base = NULL;
    compute_res_attr_t attr;
    compute_resource_query_VTCM(0, &bytes, NULL, NULL, NULL);
    compute_resource_attr_init(&attr);
    compute_resource_attr_set_vtcm_param_v2(&attr, bytes, bytes, bytes);
    compute_resource_attr_set_hmx_param(&attr, 1);
    runtime->resources = compute_resource_acquire(&attr, ACQUIRE_TIMEOUT_USEC);
    if (!runtime->resources || compute_resource_attr_get_vtcm_ptr_v2(&attr, &base, &bytes) != 0) {
        return false;
    }
    runtime->vtcm = base;
    runtime->vtcm_bytes = bytes;
    return true;
}

static bool start_workers(struct runtime *runtime) {
    runtime->threads = smaller(((uint32_t)qurt_hvx_get_units() >> 8) & 0xff, MAX_THREADS);
    for (uint32_t i = 1; i <= HMX_THREAD; i++) {
        struct worker *worker = &runtime->workers[i];
        worker->index = i;
        const bool wanted = i < runtime->threads || i == HMX_THREAD;
        if (wanted && !start_thread(&worker->thread, &worker->stack, serve_tasks, worker)) {
            return false;
        }
    }
    give_task(&runtime->workers[HMX_THREAD], lock_hmx, runtime);
    await_task(&runtime->workers[HMX_THREAD]);
    return true;
}

struct runtime *runtime_open(void) {
    struct runtime *runtime = memalign(VECTOR_BYTES, sizeof *runtime);
    if (!runtime) {
        return NULL;
    }
    __builtin_memset(runtime, 0, sizeof *runtime);
    if (acquire_vtcm(runtime) && start_workers(runtime)) {
        return runtime;
    }
    runtime_close(runtime);
    return NULL;
}

void runtime_close(struct runtime *runtime) {
    struct worker *hmx = &runtime->workers[HMX_THREAD];
    if (hmx->stack) {
        give_task(hmx, unlock_hmx, runtime);
        await_task(hmx);
    }
    for (uint32_t i = 1; i <= HMX_THREAD; i++) {
        struct worker *worker = &runtime->workers[i];
        if (worker->stack) {
            int status = 0;
            give_task(worker, NULL, NULL);
            qurt_thread_join(worker->thread, &status);
            free(worker->stack);
        }
    }
    if (runtime->resources) {
        compute_resource_release(runtime->resources);
    }
    free(runtime);
}

int runtime_run(struct runtime *runtime, const struct op *op, const struct tensors *tensors) {
    struct op planned = *op;
    planned.threads = op->threads ? smaller(op->threads, runtime->threads) : runtime->threads;
    switch (op->kind) {
    case OP_CONV_2D:
        if (!planned.chunk_tiles) {
            planned.chunk_tiles = conv_largest_chunk(planned, runtime->vtcm_bytes);
        }
        return conv_2d_hmx(runtime, &planned, tensors);
    case OP_CONT_ELEMENTS:
        return transpose_by_element(runtime, &planned, tensors);
    case OP_CONT_TILED:
        return transpose_by_tile(runtime, &planned, tensors);
    default:
        return copy_with_hazard(runtime, &planned, tensors);
    }
}
