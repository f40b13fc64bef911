// The ops, as the host program and the NPU both see them. Every field has a fixed size, because the
// host has 64-bit pointers and the NPU 32-bit ones.
#pragma once

#include <stdbool.h>
#include <stdint.h>

enum { VECTOR_BYTES = 128, MAX_THREADS = 10 };

enum op_kind { OP_CONV_2D, OP_CONT_ELEMENTS, OP_CONT_TILED, OP_BROKEN, OP_MENDED };

// The kernels of hazards.c. Each copies HAZARD_BYTES, in a broken or a mended way.
#define EACH_HAZARD(X)                                                                                       \
    X(read_in_flight)                                                                                        \
    X(overwrite_in_flight)                                                                                   \
    X(changed_descriptor)                                                                                    \
    X(second_chain)                                                                                          \
    X(shared_vtcm)                                                                                           \
    X(hmx_race)                                                                                              \
    X(outside_vtcm)                                                                                          \
    X(transfer_outside)                                                                                      \
    X(stale_vtcm)

#define HAZARD_NUMBER(name) HAZARD_##name,
enum { EACH_HAZARD(HAZARD_NUMBER) HAZARD_COUNT, HAZARD_BYTES = 2048 };

// CONV_2D has f16 weights [kw, kh, channels_in, channels_out], an f32 input [width, height,
// channels_in, images], a stride of 1 and no dilation. CONT transposes an f32 input [width, height].
struct op {
    uint32_t kind;
    uint32_t width;
    uint32_t height;
    uint32_t images;
    uint32_t channels_in;
    uint32_t channels_out;
    uint32_t kw;
    uint32_t kh;
    uint32_t pad_x;
    uint32_t pad_y;
    uint32_t hazard;      // for OP_BROKEN and OP_MENDED
    uint32_t threads;     // the plan: how many HVX threads work
    uint32_t chunk_tiles; // the plan of CONV_2D: tiles of 32 pixels in a chunk
};

static inline uint32_t divide_up(uint32_t value, uint32_t by) {
    return (value + by - 1) / by;
}

static inline uint32_t round_up(uint32_t value, uint32_t to) {
    return divide_up(value, to) * to;
}

static inline uint32_t smaller(uint32_t a, uint32_t b) {
    return a < b ? a : b;
}

// The sizes that follow from a CONV_2D and its plan.
struct conv_layout {
    uint32_t out_width;
    uint32_t out_height;
    uint32_t rows;          // output rows, over all images
    uint32_t depth;         // products in one output
    uint32_t depth_tiles;   // an even number, because a vector of weights fills two tiles
    uint32_t channel_tiles; // tiles of 32 output channels
    uint32_t row_tiles;     // tiles of 32 pixels in an output row
    uint32_t chunk_rows;    // a chunk is whole output rows
    uint32_t line_bytes;    // one staged input row of one channel, with its padding

    // Bytes of VTCM. A thread has one weight stage and two of each other stage.
    uint32_t weights;
    uint32_t patches;  // there are two
    uint32_t products; // there are two
    uint32_t weight_stage;
    uint32_t input_stage;
    uint32_t output_stage;
    uint64_t total;
};

static inline struct conv_layout conv_layout_of(const struct op *op) {
    const uint32_t tile_bytes = 2048;
    struct conv_layout at = {0};
    at.out_width = op->width + (2 * op->pad_x) - op->kw + 1;
    at.out_height = op->height + (2 * op->pad_y) - op->kh + 1;
    at.rows = at.out_height * op->images;
    at.depth = op->kw * op->kh * op->channels_in;
    at.depth_tiles = 2 * divide_up(at.depth, 64);
    at.channel_tiles = divide_up(op->channels_out, 32);
    at.row_tiles = divide_up(at.out_width, 32);
    at.chunk_rows = smaller(divide_up(op->chunk_tiles, at.row_tiles), at.rows);
    at.line_bytes = round_up(((32 * at.row_tiles) + op->kw - 1) * 4, VECTOR_BYTES);

    const uint64_t chunk_bytes = (uint64_t)tile_bytes * at.chunk_rows * at.row_tiles;
    at.weights = tile_bytes * at.channel_tiles * at.depth_tiles;
    at.patches = (uint32_t)(chunk_bytes * at.depth_tiles);
    at.products = (uint32_t)(chunk_bytes * at.channel_tiles);
    at.weight_stage = tile_bytes * at.depth_tiles;
    at.input_stage = op->kh * op->channels_in * at.line_bytes;
    at.output_stage = 32 * at.channel_tiles * at.row_tiles * VECTOR_BYTES;
    const uint64_t stages = at.weight_stage + (2ULL * at.input_stage) + (2ULL * at.output_stage);
    const uint64_t chunks = 2 * chunk_bytes * (at.depth_tiles + at.channel_tiles);
    at.total = tile_bytes + at.weights + chunks + (op->threads * stages);
    return at;
}

// The planner: the largest chunk that fits, or 0. That is simple, and often not the fastest, because
// nothing overlaps the packing of the first chunk or the unpacking of the last.
static inline uint32_t conv_largest_chunk(struct op op, uint32_t vtcm_bytes) {
    op.chunk_tiles = 1;
    const struct conv_layout smallest = conv_layout_of(&op);
    if (smallest.total > vtcm_bytes) {
        return 0;
    }
    const uint32_t row_bytes = 2 * (smallest.patches + smallest.products);
    const uint32_t rows = 1 + ((vtcm_bytes - (uint32_t)smallest.total) / row_bytes);
    return smaller(rows, smallest.rows) * smallest.row_tiles;
}

// The profile, with the event numbers of llama.cpp's backend.

enum event_kind {
    EVENT_DMA = 0,
    EVENT_HVX_COMP = 20,
    EVENT_HVX_A_PREP = 22,
    EVENT_HVX_W_PREP = 24,
    EVENT_HVX_O_PROC = 25,
    EVENT_HMX_COMP = 40,
};

enum { HMX_THREAD = MAX_THREADS, EVENT_STOP = 0x8000, MAX_EVENTS = 16384, PMU_COUNTERS = 8 };

struct event {
    uint32_t cycles;
    uint16_t kind;
    uint16_t info; // with EVENT_STOP at the end of a span
};

struct thread_trace {
    uint32_t count;
    struct event events[MAX_EVENTS];
};
