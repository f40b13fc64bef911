// The ops that the program can run: those with a name, and those of a case file.
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "../check.h"
#include "host.h"

enum { TYPE_F32 = 0, TYPE_F16 = 1, MAX_PARAMS = 16, MAX_SOURCES = 10, LINE_BYTES = 4096 };
enum { STRIDE_X, STRIDE_Y, PAD_X, PAD_Y, DILATION_X, DILATION_Y };

const char *op_name(const struct op *op) {
    if (op->kind == OP_CONV_2D) {
        return "CONV_2D";
    }
    return op->kind == OP_BROKEN || op->kind == OP_MENDED ? "CPY" : "CONT";
}

bool case_by_name(const char *name, struct test_case *found) {
#define TWINS(twin)                                                                                          \
    {"broken_" #twin, {.kind = OP_BROKEN, .hazard = HAZARD_##twin}, true},                                   \
        {"mended_" #twin, {.kind = OP_MENDED, .hazard = HAZARD_##twin}, true},
    const struct test_case named[] = {{"conv_2d", DEFAULT_CONV_2D, true},
                                      {"cont_elements", DEFAULT_CONT(OP_CONT_ELEMENTS), true},
                                      {"cont_tiled", DEFAULT_CONT(OP_CONT_TILED), true},
                                      EACH_HAZARD(TWINS)};
    for (size_t i = 0; i < sizeof named / sizeof *named; i++) {
        if (strcmp(named[i].name, name) == 0) {
            *found = named[i];
            return true;
        }
    }
    return false;
}

struct source {
    long long type;
    long long dims[4];
    long long strides[4];
};

// One line of a case file, without what these kernels have no use for.
struct case_line {
    long long output_type;
    long long output_dims[4];
    long long param_count;
    long long params[MAX_PARAMS];
    long long source_count;
    struct source sources[MAX_SOURCES];
};

static bool read_numbers(char **text, long long *numbers, long long count) {
    for (long long i = 0; i < count; i++) {
        const char *before = *text;
        numbers[i] = strtoll(before, text, 10);
        if (*text == before) {
            return false;
        }
    }
    return true;
}

static bool read_line(char **text, struct case_line *line) {
    long long op_number = 0;
    bool read = read_numbers(text, &op_number, 1) && read_numbers(text, &line->output_type, 1) &&
                read_numbers(text, line->output_dims, 4) && read_numbers(text, &line->param_count, 1) &&
                line->param_count <= MAX_PARAMS && read_numbers(text, line->params, line->param_count) &&
                read_numbers(text, &line->source_count, 1) && line->source_count <= MAX_SOURCES;
    for (long long i = 0; read && i < line->source_count; i++) {
        struct source *source = &line->sources[i];
        read = read_numbers(text, &source->type, 1) && read_numbers(text, source->dims, 4) &&
               read_numbers(text, source->strides, 4);
    }
    return read;
}

static bool is_dense(const struct source *source, long long type, unsigned long long element_bytes) {
    unsigned long long stride = element_bytes;
    for (int i = 0; i < 4; stride *= (unsigned long long)source->dims[i], i++) {
        if (source->dims[i] != 1 && (unsigned long long)source->strides[i] != stride) {
            return false;
        }
    }
    return source->type == type;
}

static bool as_conv_2d(const struct case_line *line, struct op *op) {
    const struct source *weights = &line->sources[0];
    const struct source *input = &line->sources[1];
    const long long *params = line->params;
    *op = (struct op){
        .kind = OP_CONV_2D,
        .width = (uint32_t)input->dims[0],
        .height = (uint32_t)input->dims[1],
        .channels_in = (uint32_t)input->dims[2],
        .images = (uint32_t)input->dims[3],
        .kw = (uint32_t)weights->dims[0],
        .kh = (uint32_t)weights->dims[1],
        .channels_out = (uint32_t)weights->dims[3],
        .pad_x = (uint32_t)params[PAD_X],
        .pad_y = (uint32_t)params[PAD_Y],
    };
    return line->source_count == 2 && is_dense(weights, TYPE_F16, 2) && is_dense(input, TYPE_F32, 4) &&
           weights->dims[2] == input->dims[2] && params[STRIDE_X] == 1 && params[STRIDE_Y] == 1 &&
           params[DILATION_X] == 1 && params[DILATION_Y] == 1;
}

static bool as_transpose(const struct case_line *line, struct op *op) {
    const struct source *view = &line->sources[0];
    *op = (struct op){
        .kind = OP_CONT_ELEMENTS, .width = (uint32_t)view->dims[1], .height = (uint32_t)view->dims[0]};
    return view->type == TYPE_F32 && view->dims[2] == 1 && view->dims[3] == 1 && view->strides[1] == 4 &&
           view->strides[0] == 4LL * op->width && view->dims[0] == line->output_dims[0];
}

// Op numbers differ between versions of ggml, so a case is known by its operands.
static bool read_case(char *text, struct test_case *test) {
    struct case_line line = {0};
    if (!read_line(&text, &line) || sscanf(text, "%63s", test->name) != 1) {
        return false;
    }
    const bool known = line.source_count == 1 ? as_transpose(&line, &test->op) : as_conv_2d(&line, &test->op);
    test->supported = known && line.output_type == TYPE_F32 && op_is_valid(&test->op);
    return true;
}

int read_cases(const char *path, struct test_case *cases, int most) {
    FILE *file = fopen(path, "r");
    if (!file) {
        perror(path);
        return -1;
    }
    int count = 0;
    char text[LINE_BYTES];
    while (count >= 0 && fgets(text, sizeof text, file)) {
        if (count < most && read_case(text, &cases[count])) {
            count++;
        } else if (strspn(text, " \t\r\n") < strlen(text)) {
            (void)fprintf(stderr, "%s: case %d is malformed, or one too many\n", path, count + 1);
            count = -1;
        }
    }
    (void)fclose(file);
    return count;
}
