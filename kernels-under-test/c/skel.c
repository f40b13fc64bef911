// The NPU's end of FastRPC. The host calls the skel to start a session, and then sends its ops through a
// dspqueue, which is much quicker than a call for each.
#include "protocol.h"
#include "runtime.h"

#define LOG_ERROR(...) HAP_debug_v2(HAP_LEVEL_ERROR, __FILE__, __LINE__, __VA_ARGS__)

struct session {
    struct runtime *runtime;
    dspqueue_t queue;
    uint32_t profile_mode;
    qurt_thread_t thread;
    void *stack;
};

// Profiling

// Each event number has 10 bits. The low 8 go in two registers, and the high 2 in a third.
static void choose_pmu_events(const uint32_t *events) {
    uint32_t low[2] = {0, 0};
    uint32_t high = 0;
    for (uint32_t i = 0; i < PMU_COUNTERS; i++) {
        low[i / 4] |= (events[i] & 0xff) << (8 * (i % 4));
        high |= ((events[i] >> 8) & 3) << (2 * i);
    }
    qurt_pmu_set(QURT_PMUCFG, high);
    qurt_pmu_set(QURT_PMUEVTCFG, low[0]);
    qurt_pmu_set(QURT_PMUEVTCFG1, low[1]);
    qurt_pmu_enable(1);
}

// Called before and after an op, this turns zeros into the counters' change.
static void subtract_from_counters(const struct session *session, uint32_t *values) {
    for (int i = 0; session->profile_mode == PROFILE_COUNTERS && i < PMU_COUNTERS; i++) {
        values[i] = qurt_pmu_get(i < 4 ? QURT_PMUCNT0 + i : QURT_PMUCNT4 + i - 4) - values[i];
    }
}

struct stopwatch {
    uint64_t ticks;
    uint64_t cycles;
};

static struct stopwatch start_stopwatch(void) {
    return (struct stopwatch){read_timer(), read_cycles()};
}

static struct span span_since(struct stopwatch start) {
    const uint32_t cycles = (uint32_t)(read_cycles() - start.cycles);
    const uint32_t usec = (uint32_t)HAP_perf_qtimer_count_to_us(read_timer() - start.ticks);
    return (struct span){start.cycles, cycles, usec};
}

// The queue

// The host does not see the NPU's cache, and the NPU does not see the host's writes through it.
static void flush_cache(void) {
    qurt_mem_cache_clean(0, 0, QURT_MEM_CACHE_FLUSH_INVALIDATE_ALL, QURT_MEM_DCACHE);
}

static struct op_response run_request(struct session *session, const struct op_request *request,
                                      struct traces *traces) {
    struct op_response response = {.status = 1};
    const struct stopwatch batch = start_stopwatch();
    uint8_t *buffer =
        HAP_mmap2(NULL, request->buffer_bytes, HAP_PROT_READ | HAP_PROT_WRITE, 0, request->fd, 0);
    if ((intptr_t)buffer == -1) {
        LOG_ERROR("cannot map a buffer of %u bytes", (unsigned)request->buffer_bytes);
        return response;
    }
    flush_cache();
    for (uint32_t i = 0; session->profile_mode == PROFILE_TRACE && i <= HMX_THREAD; i++) {
        traces->threads[i].count = 0;
        session->runtime->workers[i].trace = &traces->threads[i];
    }
    const struct tensors tensors = {buffer, buffer + request->input_offset, buffer + request->output_offset};
    subtract_from_counters(session, response.counters);
    const struct stopwatch op = start_stopwatch();
    response.status = runtime_run(session->runtime, &request->op, &tensors);
    response.op = span_since(op);
    subtract_from_counters(session, response.counters);
    if (response.status != 0) {
        LOG_ERROR("the op's plan does not fit in %u bytes of VTCM", (unsigned)session->runtime->vtcm_bytes);
    }
    flush_cache();
    HAP_munmap2(buffer, request->buffer_bytes);
    response.batch = span_since(batch);
    return response;
}

static void serve_queue(void *data) {
    struct session *session = data;
    int error = 0;
    while (error == 0) {
        struct op_request request = {0};
        struct dspqueue_buffer traces = {0};
        uint32_t flags = 0;
        uint32_t buffers = 0;
        uint32_t bytes = 0;
        error = dspqueue_peek(session->queue, &flags, &buffers, &bytes, DSPQUEUE_TIMEOUT_NONE);
        if (error == 0) {
            error = dspqueue_read_noblock(session->queue, &flags, 1, &buffers, &traces, sizeof request,
                                          &bytes, (uint8_t *)&request);
        }
        if (error == 0 && request.buffer_bytes == 0) {
            return;
        }
        if (error == 0) {
            const struct op_response response = run_request(session, &request, traces.ptr);
            error = dspqueue_write(session->queue, 0, 0, NULL, sizeof response, (const uint8_t *)&response,
                                   DSPQUEUE_TIMEOUT_NONE);
        }
    }
    LOG_ERROR("the queue failed: 0x%08x", (unsigned)error);
}

// The skel

static int stop_session(struct session *session) {
    if (session->stack) {
        int status = 0;
        qurt_thread_join(session->thread, &status);
        free(session->stack);
    }
    if (session->queue) {
        dspqueue_close(session->queue);
    }
    if (session->runtime) {
        runtime_close(session->runtime);
    }
    *session = (struct session){0};
    return 0;
}

static int start_session(struct session *session, const remote_arg *args) {
    if (args[0].buf.nLen < sizeof(struct start_request) || args[1].buf.nLen < sizeof(struct hardware)) {
        return AEE_EBADPARM;
    }
    const struct start_request *request = args[0].buf.pv;
    session->profile_mode = request->profile_mode;
    if (session->profile_mode == PROFILE_COUNTERS) {
        choose_pmu_events(request->pmu_events);
    }
    session->runtime = runtime_open();
    if (!session->runtime || dspqueue_import(request->queue_id, NULL, NULL, session, &session->queue) != 0 ||
        !start_thread(&session->thread, &session->stack, serve_queue, session)) {
        stop_session(session);
        return AEE_EFAILED;
    }
    struct hardware *hardware = args[1].buf.pv;
    *hardware = (struct hardware){session->runtime->threads, session->runtime->vtcm_bytes};
    return 0;
}

// Opening passes the URI in two buffers, and the new handle comes back after them.
static int open_session(remote_arg *args) {
    struct session *session = memalign(sizeof(uint64_t), sizeof *session);
    if (!session) {
        return AEE_EFAILED;
    }
    *session = (struct session){0};
    args[2].h64 = (uintptr_t)session;
    return 0;
}

static struct session *session_of(uint64_t handle) {
    return (struct session *)(uintptr_t)handle; // NOLINT(performance-no-int-to-ptr): a handle is an address
}

EXPORT int kernels_skel_handle_invoke(uint64_t handle, uint32_t scalars, remote_arg *args) {
    switch ((scalars >> 24) & 0x1f) {
    case METHOD_OPEN:
        return open_session(args);
    case METHOD_CLOSE:
        free(session_of(args[0].h64));
        return 0;
    case METHOD_START:
        return scalars == SCALARS(METHOD_START, 1, 1) ? start_session(session_of(handle), args)
                                                      : AEE_EBADPARM;
    case METHOD_STOP:
        return stop_session(session_of(handle));
    default:
        return AEE_EBADPARM;
    }
}
