// What the tests of the loader and of `hexprof code` look at. `build` remakes sample.so from it.

typedef int vector __attribute__((vector_size(128)));

extern int puts(const char *text);
extern int outside;
extern int optional(void) __attribute__((weak));

volatile int started;
int *outside_pointer = &outside + 1;
int (*printer)(const char *) = puts;

static int table[4] = {1, 2, 3, 4};
int *table_pointer = &table[2];

__attribute__((constructor)) static void start(void) {
    started = 1;
}

static inline unsigned column_of(unsigned index, unsigned width) {
    return index % width;
}

unsigned divide_in_loop(const unsigned *values, unsigned count, unsigned width) {
    unsigned sum = 0;
#pragma clang loop unroll(disable)
    for (unsigned i = 0; i < count; i++) {
        sum += values[column_of(i, width)];
    }
    return sum;
}

double divide_once(double a, double b) {
    return a / b + 1;
}

// No vector register survives a call, so the sum is spilled around each.
void spill_in_loop(vector *out, const vector *in, int count) {
    vector sum = in[0];
#pragma clang loop unroll(disable)
    for (int i = 1; i < count; i++) {
        puts("turn");
        sum += in[i];
    }
    *out = sum;
}

int sum_in_hardware_loop(const int *values, int count) {
    int sum = 0;
#pragma clang loop unroll(disable)
    for (int i = 0; i < count; i++) {
        sum += values[i];
    }
    return sum;
}

int main(void) {
    return optional ? optional() : started - 1;
}
