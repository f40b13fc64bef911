// CONV_2D on HMX, as a product of matrices: output[channel][pixel] = weights[channel][k] * patches[k][pixel],
// where k counts the kernel's columns, rows and input channels.
//
// HMX reads only fp16 tiles in VTCM, so most of the work is to feed it. The output is cut into chunks of
// whole rows, and three things happen at once:
//
//     HVX threads   pack chunk c + 1     DDR -> DMA -> input stage -> fp16 patches
//     HMX thread    multiply chunk c     weights * patches -> products
//     HVX threads   unpack chunk c - 1   products -> f32 output stage -> DMA -> DDR
//
// So there are two buffers of patches and two of products. Each thread also has two input stages and two
// output stages, so that DMA moves one row while HVX works on another.
#include "runtime.h"

enum { TILE_VECTORS = TILE_BYTES / VECTOR_BYTES };

struct conv {
    const struct op *op;
    const struct tensors *tensors;
    struct conv_layout at;
    uint32_t chunks;

    uint8_t *scales;
    uint8_t *weights;     // [channel tile][depth tile]
    uint8_t *patches[2];  // [pixel tile][depth tile]
    uint8_t *products[2]; // [pixel tile][channel tile]
    uint8_t *stages;      // of all threads

    uint32_t step; // packs chunk `step`, multiplies the one before, and unpacks the one before that
};

// One thread's own part of VTCM.
struct stages {
    uint8_t *weights;
    uint8_t *input[2];  // [kernel row][input channel][line_bytes]
    uint8_t *output[2]; // [output channel][row_tiles vectors]
};

static struct stages stages_of(const struct conv *conv, const struct worker *worker) {
    const struct conv_layout *at = &conv->at;
    const uint32_t bytes = at->weight_stage + (2 * (at->input_stage + at->output_stage));
    uint8_t *weights = conv->stages + (worker->index * bytes);
    uint8_t *input = weights + at->weight_stage;
    uint8_t *output = input + (2 * at->input_stage);
    return (struct stages){weights, {input, input + at->input_stage}, {output, output + at->output_stage}};
}

static uint32_t rows_in_chunk(const struct conv *conv, uint32_t chunk) {
    return smaller(conv->at.chunk_rows, conv->at.rows - (chunk * conv->at.chunk_rows));
}

// Weights

// Interleaves 32 staged rows, two at a time. A vector has 64 weights, so it fills a part of two tiles.
static void interleave_weights(HVX_Vector *tiles, const HVX_Vector *rows, uint32_t row_vectors) {
    for (uint32_t pair = 0; pair < TILE_VECTORS; pair++) {
        const HVX_Vector *even = rows + (2 * pair * row_vectors);
        const HVX_Vector *odd = even + row_vectors;
        for (uint32_t i = 0; i < row_vectors; i++) {
            const HVX_VectorPair both = Q6_W_vshuff_VVR(odd[i], even[i], -2);
            tiles[(2 * i * TILE_VECTORS) + pair] = Q6_V_lo_W(both);
            tiles[(((2 * i) + 1) * TILE_VECTORS) + pair] = Q6_V_hi_W(both);
        }
    }
}

static void pack_weights(struct worker *worker, void *data) {
    const struct conv *conv = data;
    const struct conv_layout *at = &conv->at;
    const struct stages stages = stages_of(conv, worker);
    const uint32_t row_bytes = at->depth * sizeof(uint16_t);
    const uint32_t staged_row_bytes = at->weight_stage / TILE_SIDE;

    // DMA never writes the padding of an input stage, so it is cleared once.
    clear_vectors(stages.input[0], 2 * at->input_stage);
    for (uint32_t tile = worker->index; tile < at->channel_tiles; tile += conv->op->threads) {
        clear_vectors(stages.weights, at->weight_stage);
        const struct transfer fetch = {
            .target = stages.weights,
            .source = (const uint8_t *)conv->tensors->weights + (tile * TILE_SIDE * row_bytes),
            .target_stride = staged_row_bytes,
            .source_stride = row_bytes,
            .row_bytes = row_bytes,
            .rows = smaller(TILE_SIDE, conv->op->channels_out - (tile * TILE_SIDE)),
        };
        dma_wait(worker, dma_push(worker, fetch));
        trace_start(worker, EVENT_HVX_W_PREP, tile);
        HVX_Vector *tiles = (HVX_Vector *)(conv->weights + (tile * at->depth_tiles * TILE_BYTES));
        interleave_weights(tiles, (const HVX_Vector *)stages.weights, staged_row_bytes / VECTOR_BYTES);
        trace_stop(worker, EVENT_HVX_W_PREP, tile);
    }
}

// Packing

// Starts to fetch the input rows under one output row. Returns the last transfer's ticket.
static uint32_t fetch_input(struct worker *worker, const struct conv *conv, uint32_t row, uint8_t *stage) {
    const struct op *op = conv->op;
    const uint32_t image = row / conv->at.out_height;
    const uint32_t plane = op->width * op->height;
    const uint32_t kernel_row_bytes = op->channels_in * conv->at.line_bytes;
    for (uint32_t ky = 0; ky < op->kh; ky++) {
        uint8_t *lines = stage + (ky * kernel_row_bytes);
        // Above the image this wraps to a large number, so one test finds both borders.
        const uint32_t y = (row % conv->at.out_height) + ky - op->pad_y;
        if (y >= op->height) {
            clear_vectors(lines, kernel_row_bytes);
            continue;
        }
        const struct transfer fetch = {
            .target = lines + (op->pad_x * sizeof(float)),
            .source =
                (const float *)conv->tensors->input + (image * op->channels_in * plane) + (y * op->width),
            .target_stride = conv->at.line_bytes,
            .source_stride = plane * sizeof(float),
            .row_bytes = op->width * sizeof(float),
            .rows = op->channels_in,
        };
        dma_push(worker, fetch);
    }
    return worker->pushed;
}

// Rounds two rows of 32 floats to fp16. The instruction interleaves them, just as a tile wants.
static inline HVX_Vector narrow_pair(HVX_Vector even, HVX_Vector odd) {
    const HVX_Vector zero = Q6_V_vzero();
    const HVX_Vector high = Q6_Vqf32_vadd_VsfVsf(odd, zero);
    const HVX_Vector low = Q6_Vqf32_vadd_VsfVsf(even, zero);
    return Q6_Vhf_equals_Wqf32(Q6_W_vcombine_VV(high, low));
}

// Writes the patches of 32 pixels: for each k, the 32 inputs that weight k meets. They go two at a time.
static void pack_tile(const struct conv *conv, const uint8_t *stage, HVX_Vector *patches) {
    const struct op op = *conv->op;
    const uint32_t line_bytes = conv->at.line_bytes;
    const uint32_t vectors = conv->at.depth_tiles * TILE_VECTORS;
    HVX_Vector even = Q6_V_vzero();
    uint32_t k = 0;
    for (uint32_t channel = 0; channel < op.channels_in; channel++) {
        for (uint32_t ky = 0; ky < op.kh; ky++) {
            const float *line = (const float *)(stage + (((ky * op.channels_in) + channel) * line_bytes));
            for (uint32_t kx = 0; kx < op.kw; kx++, k++) {
                const HVX_Vector inputs = *(const unaligned_vector *)(line + kx);
                if (k % 2 == 1) {
                    patches[k / 2] = narrow_pair(even, inputs);
                }
                even = inputs;
            }
        }
    }
    if (k % 2 == 1) {
        patches[k / 2] = narrow_pair(even, Q6_V_vzero());
    }
    const uint32_t filled = divide_up(k, 2);
    clear_vectors(patches + filled, (vectors - filled) * VECTOR_BYTES);
}

static void pack_chunk(struct worker *worker, const struct conv *conv, uint32_t chunk) {
    const struct conv_layout *at = &conv->at;
    const struct stages stages = stages_of(conv, worker);
    const uint32_t first = chunk * at->chunk_rows;
    const uint32_t rows = rows_in_chunk(conv, chunk);
    const uint32_t threads = conv->op->threads;
    if (worker->index >= rows) {
        return;
    }
    uint32_t next_ticket = fetch_input(worker, conv, first + worker->index, stages.input[0]);
    for (uint32_t row = worker->index, side = 0; row < rows; row += threads, side ^= 1) {
        const uint32_t ticket = next_ticket;
        if (row + threads < rows) {
            next_ticket = fetch_input(worker, conv, first + row + threads, stages.input[side ^ 1]);
        }
        dma_wait(worker, ticket);
        trace_start(worker, EVENT_HVX_A_PREP, (first + row) * at->row_tiles);
        for (uint32_t tile = 0; tile < at->row_tiles; tile++) {
            const uint32_t offset = ((row * at->row_tiles) + tile) * at->depth_tiles * TILE_BYTES;
            HVX_Vector *patches = (HVX_Vector *)(conv->patches[chunk % 2] + offset);
            pack_tile(conv, stages.input[side] + (tile * VECTOR_BYTES), patches);
        }
        trace_stop(worker, EVENT_HVX_A_PREP, (first + row) * at->row_tiles);
    }
}

// Multiplying

static void multiply_chunk(struct worker *worker, void *data) {
    const struct conv *conv = data;
    const struct conv_layout *at = &conv->at;
    const uint32_t chunk = conv->step - 1;
    const uint32_t pixel_tiles = rows_in_chunk(conv, chunk) * at->row_tiles;
    const uint32_t depth_bytes = at->depth_tiles * TILE_BYTES;
    uint8_t *product = conv->products[chunk % 2];

    trace_start(worker, EVENT_HMX_COMP, chunk);
    hmx_load_scales(conv->scales);
    hmx_clear();
    for (uint32_t pixels = 0; pixels < pixel_tiles; pixels++) {
        const uint8_t *patches = conv->patches[chunk % 2] + (pixels * depth_bytes);
        for (uint32_t channels = 0; channels < at->channel_tiles; channels++) {
            const uint8_t *weights = conv->weights + (channels * depth_bytes);
            for (uint32_t k = 0; k < at->depth_tiles; k += HMX_MAX_TILES) {
                const uint32_t tiles = smaller(HMX_MAX_TILES, at->depth_tiles - k);
                hmx_multiply(weights + (k * TILE_BYTES), patches + (k * TILE_BYTES), tiles);
            }
            hmx_store(product);
            product += TILE_BYTES;
        }
    }
    trace_stop(worker, EVENT_HMX_COMP, chunk);
}

// Unpacking

// Widens the products of one output row to f32. Multiplying by 1 also parts a tile's even and odd rows.
static void widen_row(const struct conv_layout *at, const HVX_Vector *products, HVX_Vector *stage) {
    const HVX_Vector one = Q6_Vh_vsplat_R(FP16_ONE);
    const uint32_t pairs = at->channel_tiles * TILE_VECTORS;
    const uint32_t row_tiles = at->row_tiles;
    for (uint32_t tile = 0; tile < row_tiles; tile++) {
        for (uint32_t pair = 0; pair < pairs; pair++) {
            const HVX_VectorPair wide = Q6_Wqf32_vmpy_VhfVhf(*products++, one);
            stage[(2 * pair * row_tiles) + tile] = Q6_Vsf_equals_Vqf32(Q6_V_lo_W(wide));
            stage[(((2 * pair) + 1) * row_tiles) + tile] = Q6_Vsf_equals_Vqf32(Q6_V_hi_W(wide));
        }
    }
}

static uint32_t write_output(struct worker *worker, const struct conv *conv, uint32_t row,
                             const void *stage) {
    const struct conv_layout *at = &conv->at;
    const uint32_t plane = at->out_width * at->out_height;
    float *image = (float *)conv->tensors->output + (row / at->out_height * conv->op->channels_out * plane);
    const struct transfer write = {
        .target = image + (row % at->out_height * at->out_width),
        .source = stage,
        .target_stride = plane * sizeof(float),
        .source_stride = at->row_tiles * VECTOR_BYTES,
        .row_bytes = at->out_width * sizeof(float),
        .rows = conv->op->channels_out,
    };
    return dma_push(worker, write);
}

static void unpack_chunk(struct worker *worker, const struct conv *conv, uint32_t chunk) {
    const struct conv_layout *at = &conv->at;
    const struct stages stages = stages_of(conv, worker);
    const uint32_t first = chunk * at->chunk_rows;
    const uint32_t rows = rows_in_chunk(conv, chunk);
    const uint32_t row_bytes = at->row_tiles * at->channel_tiles * TILE_BYTES;
    uint32_t tickets[2] = {worker->popped, worker->popped};
    for (uint32_t row = worker->index, side = 0; row < rows; row += conv->op->threads, side ^= 1) {
        // DMA may still be reading this stage, for the row before last.
        dma_wait(worker, tickets[side]);
        trace_start(worker, EVENT_HVX_O_PROC, (first + row) * at->row_tiles);
        const HVX_Vector *products = (const HVX_Vector *)(conv->products[chunk % 2] + (row * row_bytes));
        widen_row(at, products, (HVX_Vector *)stages.output[side]);
        trace_stop(worker, EVENT_HVX_O_PROC, (first + row) * at->row_tiles);
        tickets[side] = write_output(worker, conv, first + row, stages.output[side]);
    }
}

// The pipeline

static void feed_hmx(struct worker *worker, void *data) {
    const struct conv *conv = data;
    if (conv->step >= 2) {
        unpack_chunk(worker, conv, conv->step - 2);
    }
    if (conv->step < conv->chunks) {
        pack_chunk(worker, conv, conv->step);
    }
    dma_wait(worker, worker->pushed);
}

int conv_2d_hmx(struct runtime *runtime, const struct op *op, const struct tensors *tensors) {
    struct conv conv = {.op = op, .tensors = tensors, .at = conv_layout_of(op)};
    const struct conv_layout *at = &conv.at;
    const bool rows_fit = at->line_bytes <= DMA_FIELD_MAX && at->depth * sizeof(uint16_t) <= DMA_FIELD_MAX;
    if (at->chunk_rows == 0 || at->total > runtime->vtcm_bytes || !rows_fit) {
        return 1;
    }
    conv.chunks = divide_up(at->rows, at->chunk_rows);
    conv.scales = runtime->vtcm;
    conv.weights = conv.scales + TILE_BYTES;
    conv.patches[0] = conv.weights + at->weights;
    conv.patches[1] = conv.patches[0] + at->patches;
    conv.products[0] = conv.patches[1] + at->patches;
    conv.products[1] = conv.products[0] + at->products;
    conv.stages = conv.products[1] + at->products;

    set_unit_scales(conv.scales);
    run_on_all(runtime, op->threads, pack_weights, &conv);
    struct worker *hmx = &runtime->workers[HMX_THREAD];
    for (conv.step = 0; conv.step < conv.chunks + 2; conv.step++) {
        if (conv.step >= 1 && conv.step <= conv.chunks) {
            give_task(hmx, multiply_chunk, &conv);
        }
        run_on_all(runtime, op->threads, feed_hmx, &conv);
        await_task(hmx);
    }
    return 0;
}
