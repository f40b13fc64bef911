enum ggml_op { GGML_OP_NONE = 0, /* a */ GGML_OP_MUL_MAT, GGML_OP_CONT = 35, // b
GGML_OP_CONV_2D, GGML_OP_COUNT };
