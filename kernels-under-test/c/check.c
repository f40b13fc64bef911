#include "check.h"

enum { MAX_SIZE = 1 << 14, MAX_ELEMENTS = 1 << 26 };

// test-backend-ops allows a convolution this squared error, as a share of the squared result.
static const float max_error = 5e-4F;

static bool is_size(uint32_t size) {
    return size >= 1 && size <= MAX_SIZE;
}

static bool conv_is_valid(const struct op *op) {
    if (!is_size(op->images) || !is_size(op->channels_in) || !is_size(op->channels_out) || !is_size(op->kw) ||
        !is_size(op->kh) || op->pad_x >= op->kw || op->pad_y >= op->kh) {
        return false;
    }
    const uint64_t width = op->width + (2 * op->pad_x);
    const uint64_t height = op->height + (2 * op->pad_y);
    const uint64_t channels = round_up(op->channels_in, 32) + round_up(op->channels_out, 32);
    const uint64_t weights = (uint64_t)op->kw * op->kh * op->channels_in * op->channels_out;
    return op->kw <= width && op->kh <= height && weights <= MAX_ELEMENTS / 32 &&
           (width + 32) * height * channels * op->images <= MAX_ELEMENTS;
}

bool op_is_valid(const struct op *op) {
    if (op->kind == OP_BROKEN || op->kind == OP_MENDED) {
        return op->hazard < HAZARD_COUNT;
    }
    if (!is_size(op->width) || !is_size(op->height)) {
        return false;
    }
    return op->kind == OP_CONV_2D ? conv_is_valid(op) : op->width * op->height <= MAX_ELEMENTS;
}

struct op_bytes op_bytes_of(const struct op *op) {
    if (op->kind == OP_BROKEN || op->kind == OP_MENDED) {
        return (struct op_bytes){0, HAZARD_BYTES, HAZARD_BYTES};
    }
    const uint32_t plane = 4 * op->width * op->height;
    if (op->kind != OP_CONV_2D) {
        return (struct op_bytes){0, plane, plane};
    }
    const struct conv_layout at = conv_layout_of(op);
    return (struct op_bytes){
        .weights = 2 * at.depth * op->channels_out,
        .input = plane * op->channels_in * op->images,
        .output = 4 * at.out_width * at.rows * op->channels_out,
    };
}

static uint32_t random_bits(uint32_t index) {
    const uint32_t mixed = (index + 1) * 0x9e3779b1U;
    return (mixed ^ (mixed >> 15)) * 0x85ebca6bU;
}

// Both fills keep a random sign and fraction, with an exponent that gives a size from 1/8 to 1/2.
static void fill_halves(uint16_t *halves, uint32_t count) {
    for (uint32_t i = 0; i < count; i++) {
        halves[i] = (uint16_t)(((random_bits(~i) >> 16) & 0x87ffU) | 0x3000U);
    }
}

static void fill_floats(uint32_t *floats, uint32_t count) {
    for (uint32_t i = 0; i < count; i++) {
        floats[i] = (random_bits(i) & 0x80ffffffU) | 0x3e000000U;
    }
}

void fill_operands(const struct op *op, void *weights, void *input) {
    const struct op_bytes bytes = op_bytes_of(op);
    fill_halves(weights, bytes.weights / 2);
    if (op->kind == OP_BROKEN || op->kind == OP_MENDED) {
        fill_halves(input, bytes.input / 2);
    } else {
        fill_floats(input, bytes.input / 4);
    }
}

// For normal numbers only, which is all that fill_halves makes.
static float half_to_float(uint32_t half) {
    const union {
        uint32_t bits;
        float value;
    } number = {((half & 0x8000U) << 16) | (((half & 0x7fffU) << 13) + ((127U - 15U) << 23))};
    return number.value;
}

static float convolve_one(const struct op *op, const struct conv_layout *at, const uint16_t *weights,
                          const float *input, uint32_t index) {
    const uint32_t out_plane = at->out_width * at->out_height;
    const uint32_t out_x = index % at->out_width;
    const uint32_t out_y = index % out_plane / at->out_width;
    const uint16_t *weight = weights + (index / out_plane % op->channels_out * at->depth);
    const uint32_t first_plane = index / out_plane / op->channels_out * op->channels_in;
    float sum = 0;
    for (uint32_t plane = first_plane; plane < first_plane + op->channels_in; plane++) {
        for (uint32_t ky = 0; ky < op->kh; ky++) {
            for (uint32_t kx = 0; kx < op->kw; kx++, weight++) {
                const uint32_t x = out_x + kx - op->pad_x;
                const uint32_t y = out_y + ky - op->pad_y;
                if (x < op->width && y < op->height) {
                    sum += half_to_float(*weight) * input[(((plane * op->height) + y) * op->width) + x];
                }
            }
        }
    }
    return sum;
}

static bool conv_is_right(const struct op *op, const uint16_t *weights, const float *input,
                          const float *output, uint32_t count, uint32_t step) {
    const struct conv_layout at = conv_layout_of(op);
    float error = 0;
    float size = 0;
    for (uint32_t i = 0; i < count; i += step) {
        const float expected = convolve_one(op, &at, weights, input, i);
        error += (output[i] - expected) * (output[i] - expected);
        size += expected * expected;
    }
    return error <= max_error * size;
}

static bool copy_is_right(const struct op *op, const uint32_t *input, const uint32_t *output, uint32_t count,
                          uint32_t step) {
    const bool transposes = op->kind == OP_CONT_ELEMENTS || op->kind == OP_CONT_TILED;
    for (uint32_t i = 0; i < count; i += step) {
        if (output[i] != input[transposes ? (i % op->height * op->width) + (i / op->height) : i]) {
            return false;
        }
    }
    return true;
}

bool output_is_right(const struct op *op, const void *weights, const void *input, const void *output,
                     uint32_t max_checked) {
    const uint32_t count = op_bytes_of(op).output / 4;
    // An odd step does not stay in one column, as sizes are mostly even.
    const uint32_t step = count <= max_checked ? 1 : divide_up(count, max_checked) | 1;
    if (op->kind == OP_CONV_2D) {
        return conv_is_right(op, weights, input, output, count, step);
    }
    return copy_is_right(op, input, output, count, step);
}
