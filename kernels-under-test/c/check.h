// Inputs for the ops, and a check of their results. This is plain C, for the host and the NPU alike.
#pragma once

#include "ops.h"

struct op_bytes {
    uint32_t weights;
    uint32_t input;
    uint32_t output;
};

// Whether the op has no size of 0, a result, and tensors small enough for 32-bit arithmetic.
bool op_is_valid(const struct op *op);
struct op_bytes op_bytes_of(const struct op *op);
// Fills the operands with the same numbers every time.
void fill_operands(const struct op *op, void *weights, void *input);
// Compares at most `max_checked` outputs, spread over the tensor, with the op's definition.
bool output_is_right(const struct op *op, const void *weights, const void *input, const void *output,
                     uint32_t max_checked);

#define DEFAULT_CONV_2D                                                                                      \
    ((struct op){.kind = OP_CONV_2D,                                                                         \
                 .width = 64,                                                                                \
                 .height = 64,                                                                               \
                 .images = 1,                                                                                \
                 .channels_in = 16,                                                                          \
                 .channels_out = 64,                                                                         \
                 .kw = 3,                                                                                    \
                 .kh = 3,                                                                                    \
                 .pad_x = 1,                                                                                 \
                 .pad_y = 1})
#define DEFAULT_CONT(way) ((struct op){.kind = (way), .width = 512, .height = 256})
