// GGML_HEXAGON_PROFILE, and the lines that llama.cpp's backend prints for it.
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "host.h"

#define LOG(...) (void)fprintf(stderr, __VA_ARGS__)

// The variable holds a mode, or eight PMU events for mode 2.
struct profile profile_from_environment(void) {
    struct profile profile = {PROFILE_OFF, {0x3, 0x111, 0x100, 0x105, 0x240, 0x256, 0x7d, 0x8c}};
    char *text = getenv("GGML_HEXAGON_PROFILE");
    if (!text) {
        return profile;
    }
    uint32_t numbers[PMU_COUNTERS] = {0};
    int count = 0;
    do {
        numbers[count++] = (uint32_t)strtoul(text, &text, 0);
    } while (count < PMU_COUNTERS && *text++ == ',');
    if (count == PMU_COUNTERS) {
        profile.mode = PROFILE_COUNTERS;
        memcpy(profile.pmu_events, numbers, sizeof numbers);
    } else if (count == 1 && numbers[0] <= PROFILE_TRACE) {
        profile.mode = (enum profile_mode)numbers[0];
    }
    LOG("ggml-hex: Profiling mode %u : pmu-evt [ ", (unsigned)profile.mode);
    for (int i = 0; profile.mode > PROFILE_TIMES && i < PMU_COUNTERS; i++) {
        LOG("%s0x%x", i ? "," : "", profile.pmu_events[i]);
    }
    LOG(" ]\n");
    return profile;
}

struct tensor {
    uint32_t dims[4];
    uint32_t strides[4];
    bool contiguous;
};

static struct tensor dense(uint32_t element_bytes, uint32_t a, uint32_t b, uint32_t c, uint32_t d) {
    const uint32_t row = element_bytes * a;
    return (struct tensor){{a, b, c, d}, {element_bytes, row, row * b, row * b * c}, true};
}

// The backend prints two numbers for a matrix, and four for any other tensor.
static void print_field(const struct tensor *tensors, int count, bool strides) {
    for (int i = 0; i < count; i++) {
        const struct tensor *tensor = &tensors[i];
        const uint32_t *numbers = strides ? tensor->strides : tensor->dims;
        if (i > 0) {
            LOG(i == count - 1 ? " -> " : " x ");
        }
        LOG("%u:%u", numbers[0], numbers[1]);
        if (tensor->dims[2] != 1 || tensor->dims[3] != 1) {
            LOG(":%u:%u", numbers[2], numbers[3]);
        }
        if (strides && !tensor->contiguous) {
            LOG("!");
        }
    }
}

static void print_tensors(const struct tensor *tensors, int count, const char *types) {
    print_field(tensors, count, false);
    LOG("|%s|", types);
    print_field(tensors, count, true);
}

static void print_operands(const struct test_case *test) {
    const struct op *op = &test->op;
    LOG("%s|%sinput -> %s|", op_name(op), op->kind == OP_CONV_2D ? "weights x " : "", test->name);
    if (op->kind == OP_CONV_2D) {
        const struct conv_layout at = conv_layout_of(op);
        const struct tensor tensors[] = {
            dense(2, op->kw, op->kh, op->channels_in, op->channels_out),
            dense(4, op->width, op->height, op->channels_in, op->images),
            dense(4, at.out_width, at.out_height, op->channels_out, op->images),
        };
        print_tensors(tensors, 3, "f16 x f32 -> f32");
    } else if (op->kind == OP_BROKEN || op->kind == OP_MENDED) {
        const struct tensor halves = dense(2, HAZARD_BYTES / 2, 1, 1, 1);
        print_tensors((struct tensor[]){halves, halves}, 2, "f16 -> f16");
    } else {
        const struct tensor view = {{op->height, op->width, 1, 1}, {4 * op->width, 4, 0, 0}, false};
        print_tensors((struct tensor[]){view, dense(4, op->height, op->width, 1, 1)}, 2, "f32 -> f32");
    }
}

static void print_times(struct span span, unsigned long long start) {
    const double mhz = span.usec ? (double)span.cycles / span.usec : 0;
    LOG("|----|usec %u cycles %u start %llu mhz %.1f", span.usec, span.cycles, start, mhz);
}

static const char *event_name(enum event_kind kind) {
    switch (kind) {
    case EVENT_DMA:
        return "DMA";
    case EVENT_HVX_COMP:
        return "HVX_COMP";
    case EVENT_HVX_A_PREP:
        return "HVX_A_PREP";
    case EVENT_HVX_W_PREP:
        return "HVX_W_PREP";
    case EVENT_HVX_O_PROC:
        return "HVX_O_PROC";
    case EVENT_HMX_COMP:
        return "HMX_COMP";
    }
    return "UNKNOWN";
}

static void print_events(const struct session *session, const struct traces *traces) {
    for (unsigned thread = 0; thread <= HMX_THREAD; thread++) {
        const struct thread_trace *trace = &traces->threads[thread];
        for (uint32_t i = 0; i < smaller(trace->count, MAX_EVENTS); i++) {
            const struct event event = trace->events[i];
            LOG("ggml-hex: %s trace-evt %s: thread %u info %u %s %u\n", session->name, event_name(event.kind),
                thread, event.info % EVENT_STOP, event.info & EVENT_STOP ? "stop" : "start", event.cycles);
        }
    }
}

void print_profile(const struct profile *profile, const struct session *session, const struct test_case *test,
                   const struct op_response *response) {
    if (profile->mode == PROFILE_OFF) {
        return;
    }
    const struct traces *traces = (const struct traces *)session->traces.base;
    const bool traced = profile->mode == PROFILE_TRACE;
    LOG("ggml-hex: %s profile-op OPBATCH|----|n-ops 1|%s", session->name, traced ? "evt-cnt " : "----");
    for (int thread = 0; traced && thread <= HMX_THREAD; thread++) {
        LOG("%s%u", thread ? "," : "", traces->threads[thread].count);
    }
    LOG("|----");
    print_times(response->batch, response->batch.start);

    LOG("\nggml-hex: %s profile-op ", session->name);
    print_operands(test);
    print_times(response->op, (uint32_t)response->op.start);
    for (int i = 0; profile->mode == PROFILE_COUNTERS && i < PMU_COUNTERS; i++) {
        LOG("%s%u%s", i ? "," : " pmu [", response->counters[i], i == PMU_COUNTERS - 1 ? "]" : "");
    }
    LOG("\n");
    if (traced) {
        print_events(session, traces);
    }
}
