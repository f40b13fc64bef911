// An entry for each finding that names a line. The line that it must name ends in the finding's code.
#include "sdk.h"

typedef int vector __attribute__((vector_size(128)));

enum { TURNS = 512, BLOCKS = 16, BLOCK_ROWS = 128, BLOCK_BYTES = 65536, DDR_BYTES = BLOCKS * BLOCK_BYTES };

void *HAP_request_VTCM(unsigned bytes, unsigned one_page);

static volatile uint32_t word = 7;
static volatile double real = 3;
static vector vectors[TURNS];

int scalar_ddr_loop(void) {
    volatile uint32_t *words = memalign(128, DDR_BYTES);
#pragma nounroll
    for (uint32_t i = 0; i < TURNS; i++) {
        words[i * 256] = words[(i * 256) + 64]; // scalar-ddr-loop
    }
    return 0;
}

__attribute__((noinline)) static void touch(void) {
    word = 7;
}

// No vector register survives a call.
static void (*volatile unknown)(void) = touch;

int hot_spills(void) {
    vector first = vectors[word];
    vector second = vectors[word + 1];
#pragma nounroll
    for (uint32_t i = 0; i < TURNS; i++) { // hot-spills
        unknown();
        first += second;
        second ^= first;
    }
    vectors[word] = first + second;
    return 0;
}

int soft_float(void) {
#pragma nounroll
    for (uint32_t i = 0; i < TURNS; i++) {
        real = 1 / real; // soft-float
    }
    return 0;
}

int software_divide(void) {
#pragma nounroll
    for (uint32_t i = 0; i < TURNS; i++) {
        word = 1000000 / word; // software-divide
    }
    return 0;
}

static void dma_read(void *target, const void *source, uint16_t row_bytes) {
    static struct dma_descriptor descriptor;
    descriptor = (struct dma_descriptor){.control = DMA_2D,
                                         .source = source,
                                         .target = target,
                                         .row_bytes = row_bytes,
                                         .rows = BLOCK_ROWS,
                                         .source_stride = BLOCK_BYTES / BLOCK_ROWS,
                                         .target_stride = row_bytes};
    dm_start(&descriptor);
}

__attribute__((noinline)) static void work_on(volatile vector *tile) {
    for (uint32_t i = 0; i < 4 * TURNS; i++) {
        tile[i % TURNS] += 1;
    }
}

int short_dma_rows(void) {
    const char *ddr = memalign(128, DDR_BYTES);
    char *vtcm = HAP_request_VTCM(BLOCK_BYTES, 0);
    for (uint32_t i = 0; i < BLOCKS; i++) {
        dma_read(vtcm, ddr + (i * BLOCK_BYTES), 16); // short-dma-rows
        dm_wait();
    }
    return 0;
}

int late_prefetch(void) {
    const char *ddr = memalign(128, DDR_BYTES);
    char *vtcm = HAP_request_VTCM(BLOCK_BYTES, 0);
    for (uint32_t i = 0; i < BLOCKS; i++) {
        dma_read(vtcm, ddr + (i * BLOCK_BYTES), BLOCK_BYTES / BLOCK_ROWS); // late-prefetch
        dm_wait();
        work_on((vector *)vtcm);
    }
    return 0;
}

// The same with two buffers.
int sound(void) {
    const char *ddr = memalign(128, DDR_BYTES);
    char *vtcm = HAP_request_VTCM(2 * BLOCK_BYTES, 0);
    dma_read(vtcm, ddr, BLOCK_BYTES / BLOCK_ROWS);
    for (uint32_t i = 1; i < BLOCKS; i++) {
        dm_wait();
        dma_read(vtcm + (i % 2 * BLOCK_BYTES), ddr + (i * BLOCK_BYTES), BLOCK_BYTES / BLOCK_ROWS);
        work_on((vector *)(vtcm + ((i - 1) % 2 * BLOCK_BYTES)));
    }
    dm_wait();
    return 0;
}
