// CONT of a transposed f32 tensor, in two ways: output[x][y] = input[y][x].
#include "runtime.h"

struct transpose {
    const struct op *op;
    const float *input;
    float *output;
    uint8_t *vtcm;
};

// Element by element. It is short and right, and slow: each load is from another cache line of DDR, and
// the vector units do nothing.

static void copy_elements(struct worker *worker, void *data) {
    const struct transpose *job = data;
    const uint32_t width = job->op->width;
    const uint32_t height = job->op->height;
    const uint32_t share = divide_up(width, job->op->threads);
    const uint32_t end = smaller(width, (worker->index + 1) * share);
    trace_start(worker, EVENT_HVX_COMP, worker->index);
    for (uint32_t x = worker->index * share; x < end; x++) {
        for (uint32_t y = 0; y < height; y++) {
            job->output[(x * height) + y] = job->input[(y * width) + x];
        }
    }
    trace_stop(worker, EVENT_HVX_COMP, worker->index);
}

int transpose_by_element(struct runtime *runtime, const struct op *op, const struct tensors *tensors) {
    struct transpose job = {op, tensors->input, tensors->output, NULL};
    run_on_all(runtime, op->threads, copy_elements, &job);
    return 0;
}

// Tile by tile. DMA brings a tile into VTCM in long rows, HVX transposes it in blocks of 32 x 32, and DMA
// takes it out. Each thread has two buffers for each way, so that DMA and HVX work at once.

enum {
    BLOCK = VECTOR_BYTES / sizeof(float),
    SIDE = 128, // of a tile, in elements
    ROW_VECTORS = SIDE / BLOCK,
    ROW_BYTES = SIDE * sizeof(float),
    BUFFER_BYTES = SIDE * ROW_BYTES,
    THREAD_BYTES = 4 * BUFFER_BYTES,
};

// A transpose swaps the bits of an element's row number with those of its column number. One vshuff
// swaps one bit for two rows. This does it for `count` rows, which are `spacing` apart in their block.
static inline __attribute__((always_inline)) void swap_bits(HVX_Vector *rows, int count, int spacing) {
#pragma unroll
    for (int bit = 1; bit < count; bit *= 2) {
#pragma unroll
        for (int row = 0; row < count; row++) {
            if (!(row & bit)) {
                const int bytes = bit * spacing * (int)sizeof(float);
                const HVX_VectorPair pair = Q6_W_vshuff_VVR(rows[row + bit], rows[row], bytes);
                rows[row] = Q6_V_lo_W(pair);
                rows[row + bit] = Q6_V_hi_W(pair);
            }
        }
    }
}

// All 32 rows at once would not fit in the registers. So the first pass swaps three bits in groups of 8
// rows, and the second swaps the other two in groups of 4.
static void transpose_block(HVX_Vector *to, const HVX_Vector *from) {
    enum { NEAR = 8, FAR = BLOCK / NEAR };
    HVX_Vector rows[NEAR];
#pragma nounroll
    for (int first = 0; first < BLOCK; first += NEAR) {
        for (int i = 0; i < NEAR; i++) {
            rows[i] = from[(first + i) * ROW_VECTORS];
        }
        swap_bits(rows, NEAR, 1);
        for (int i = 0; i < NEAR; i++) {
            to[(first + i) * ROW_VECTORS] = rows[i];
        }
    }
#pragma nounroll
    for (int first = 0; first < NEAR; first++) {
        for (int i = 0; i < FAR; i++) {
            rows[i] = to[(first + (i * NEAR)) * ROW_VECTORS];
        }
        swap_bits(rows, FAR, NEAR);
        for (int i = 0; i < FAR; i++) {
            to[(first + (i * NEAR)) * ROW_VECTORS] = rows[i];
        }
    }
}

// Where a tile lies in the input. Those at the right and lower edges are smaller.
struct tile {
    uint32_t x;
    uint32_t y;
    uint32_t width;
    uint32_t height;
};

static struct tile tile_at(const struct op *op, uint32_t index) {
    const uint32_t across = divide_up(op->width, SIDE);
    const uint32_t x = index % across * SIDE;
    const uint32_t y = index / across * SIDE;
    return (struct tile){x, y, smaller(SIDE, op->width - x), smaller(SIDE, op->height - y)};
}

static uint32_t fetch_tile(struct worker *worker, const struct transpose *job, struct tile tile, void *to) {
    const struct transfer fetch = {
        .target = to,
        .source = job->input + (tile.y * job->op->width) + tile.x,
        .target_stride = ROW_BYTES,
        .source_stride = job->op->width * sizeof(float),
        .row_bytes = tile.width * sizeof(float),
        .rows = tile.height,
    };
    return dma_push(worker, fetch);
}

static void write_tile(struct worker *worker, const struct transpose *job, struct tile tile, void *from) {
    const struct transfer write = {
        .target = job->output + (tile.x * job->op->height) + tile.y,
        .source = from,
        .target_stride = job->op->height * sizeof(float),
        .source_stride = ROW_BYTES,
        .row_bytes = tile.height * sizeof(float),
        .rows = tile.width,
    };
    dma_push(worker, write);
}

static void copy_tiles(struct worker *worker, void *data) {
    const struct transpose *job = data;
    const struct op *op = job->op;
    const uint32_t tiles = divide_up(op->width, SIDE) * divide_up(op->height, SIDE);
    if (worker->index >= tiles) {
        return;
    }
    uint8_t *fetched = job->vtcm + (worker->index * THREAD_BYTES);
    uint8_t *transposed = fetched + (2 * BUFFER_BYTES);
    uint32_t next_ticket = fetch_tile(worker, job, tile_at(op, worker->index), fetched);
    for (uint32_t index = worker->index, side = 0; index < tiles; index += op->threads, side ^= 1) {
        const uint32_t ticket = next_ticket;
        if (index + op->threads < tiles) {
            const struct tile next = tile_at(op, index + op->threads);
            next_ticket = fetch_tile(worker, job, next, fetched + ((side ^ 1) * BUFFER_BYTES));
        }
        // The queue keeps its order, so this also waits for the write that last used this side.
        dma_wait(worker, ticket);
        const struct tile tile = tile_at(op, index);
        const HVX_Vector *from = (const HVX_Vector *)(fetched + (side * BUFFER_BYTES));
        HVX_Vector *to = (HVX_Vector *)(transposed + (side * BUFFER_BYTES));
        trace_start(worker, EVENT_HVX_COMP, index);
        for (uint32_t y = 0; y < tile.height; y += BLOCK) {
            for (uint32_t x = 0; x < tile.width; x += BLOCK) {
                transpose_block(to + (x * ROW_VECTORS) + (y / BLOCK), from + (y * ROW_VECTORS) + (x / BLOCK));
            }
        }
        trace_stop(worker, EVENT_HVX_COMP, index);
        write_tile(worker, job, tile, to);
    }
    dma_wait(worker, worker->pushed);
}

int transpose_by_tile(struct runtime *runtime, const struct op *op, const struct tensors *tensors) {
    if (op->threads * THREAD_BYTES > runtime->vtcm_bytes) {
        return 1;
    }
    struct transpose job = {op, tensors->input, tensors->output, runtime->vtcm};
    run_on_all(runtime, op->threads, copy_tiles, &job);
    return 0;
}
