// The part of the Hexagon SDK that these kernels use, so that clang alone can build them.
// The functions have the SDK's names and ABI: the DSP's system provides them when the library loads.
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include <hexagon_types.h>
#include <hvx_hexagon_protos.h>

// The C library

unsigned long strtoul(const char *text, char **end, int base);
void free(void *block);
void *memalign(size_t alignment, size_t bytes);
int printf(const char *format, ...) __attribute__((format(printf, 1, 2)));

// QuRT: threads and the PMU

typedef unsigned qurt_thread_t;

typedef struct {
    char name[16];
    uint8_t tcb_partition;
    uint8_t stid;
    uint16_t priority;
    uint8_t flags;
    uint8_t bus_priority;
    uint16_t timetest_id;
    uint32_t stack_size;
    void *stack_addr;
    uint16_t detach_state;
} qurt_thread_attr_t;

enum { QURT_PMUCNT0 = 0, QURT_PMUCFG = 4, QURT_PMUEVTCFG = 5, QURT_PMUCNT4 = 6, QURT_PMUEVTCFG1 = 10 };
enum { QURT_MEM_CACHE_FLUSH_INVALIDATE_ALL = 4, QURT_MEM_DCACHE = 1 };

int qurt_thread_create(qurt_thread_t *thread, qurt_thread_attr_t *attr, void (*entry)(void *), void *arg);
int qurt_thread_join(qurt_thread_t thread, int *status);
qurt_thread_t qurt_thread_get_id(void);
int qurt_thread_get_priority(qurt_thread_t thread);
int qurt_futex_wait(void *word, int expected);
int qurt_futex_wake(void *word, int threads);
void qurt_sleep(unsigned long long usec);
int qurt_hvx_get_units(void); // bits 15:8 count the units of 128 bytes
int qurt_mem_cache_clean(uintptr_t address, size_t bytes, int operation, int cache);
void qurt_pmu_enable(int on);
unsigned qurt_pmu_get(int reg);
void qurt_pmu_set(int reg, unsigned value);

// VTCM and the HMX lock

typedef struct {
    unsigned long long attributes[20];
} compute_res_attr_t;

int compute_resource_query_VTCM(unsigned application, unsigned *total, void *layout, unsigned *available,
                                void *available_layout);
int compute_resource_attr_init(compute_res_attr_t *attr);
int compute_resource_attr_set_vtcm_param_v2(compute_res_attr_t *attr, unsigned bytes, unsigned min_page,
                                            unsigned min_bytes);
int compute_resource_attr_set_hmx_param(compute_res_attr_t *attr, unsigned char wanted);
int compute_resource_attr_get_vtcm_ptr_v2(compute_res_attr_t *attr, void **base, unsigned *bytes);
unsigned compute_resource_acquire(compute_res_attr_t *attr, unsigned timeout_usec);
int compute_resource_release(unsigned context);
int compute_resource_hmx_lock(unsigned context);
int compute_resource_hmx_unlock(unsigned context);

// HAP and FastRPC

enum { HAP_PROT_READ = 1, HAP_PROT_WRITE = 2, HAP_LEVEL_ERROR = 3 };
#define AEE_EFAILED ((int)0x80000401)
#define AEE_EBADPARM ((int)0x8000040e)
#define DSPQUEUE_TIMEOUT_NONE 0xffffffffU

typedef union {
    struct {
        void *pv;
        size_t nLen;
    } buf;
    uint64_t h64;
} remote_arg;

struct dspqueue_buffer {
    uint32_t fd;
    uint32_t size;
    uint32_t offset;
    uint32_t flags;
    union {
        void *ptr;
        uint64_t address;
    };
};

typedef struct dspqueue *dspqueue_t;
typedef void (*dspqueue_callback_t)(dspqueue_t queue, int error, void *context);

void HAP_debug_v2(int level, const char *file, int line, const char *format, ...);
void *HAP_mmap2(void *address, size_t bytes, int protection, int flags, int fd, long offset);
int HAP_munmap2(void *address, size_t bytes);
uint64_t HAP_perf_qtimer_count_to_us(uint64_t ticks);
int dspqueue_import(uint64_t id, dspqueue_callback_t on_packet, dspqueue_callback_t on_error, void *context,
                    dspqueue_t *queue);
int dspqueue_close(dspqueue_t queue);
int dspqueue_peek(dspqueue_t queue, uint32_t *flags, uint32_t *buffer_count, uint32_t *message_bytes,
                  uint32_t timeout_usec);
int dspqueue_read_noblock(dspqueue_t queue, uint32_t *flags, uint32_t max_buffers, uint32_t *buffer_count,
                          struct dspqueue_buffer *buffers, uint32_t max_bytes, uint32_t *message_bytes,
                          uint8_t *message);
int dspqueue_write(dspqueue_t queue, uint32_t flags, uint32_t buffer_count, struct dspqueue_buffer *buffers,
                   uint32_t message_bytes, const uint8_t *message, uint32_t timeout_usec);

// Clocks

static inline uint64_t read_cycles(void) {
    uint64_t cycles = 0;
    __asm__ volatile("%0 = c15:14" : "=r"(cycles));
    return cycles;
}

// Ticks at 19.2 MHz.
static inline uint64_t read_timer(void) {
    uint64_t ticks = 0;
    __asm__ volatile("%0 = c31:30" : "=r"(ticks));
    return ticks;
}

// Leaves the core to the other threads for a moment.
static inline void spin_pause(void) {
    __asm__ volatile("pause(#64)" : : : "memory");
}

// DMA. Each hardware thread has an engine, which follows one chain of descriptors.

#define DMA_2D (1U << 24)
#define DMA_DONE (1U << 31)
#define DMA_FIELD_MAX 0xffffU

// The 2D descriptor of type 0, which every chip from v73 on takes. Its sizes have 16 bits.
struct dma_descriptor {
    struct dma_descriptor *next;
    volatile uint32_t control; // the engine sets DMA_DONE here
    const void *source;
    void *target;
    uint32_t type;
    uint16_t row_bytes;
    uint16_t rows;
    uint16_t source_stride;
    uint16_t target_stride;
    uint32_t offsets;
} __attribute__((aligned(32)));

// Starts a chain. The engine must be idle.
static inline void dm_start(struct dma_descriptor *first) {
    __asm__ volatile("release(%0):at\n dmstart(%0)" : : "r"(first) : "memory");
}

// Appends to a chain, and starts the engine again if it has run out.
static inline void dm_link(struct dma_descriptor *last, struct dma_descriptor *next) {
    __asm__ volatile("release(%1):at\n dmlink(%0, %1)" : : "r"(last), "r"(next) : "memory");
}

static inline void dm_poll(void) {
    uint32_t status = 0;
    __asm__ volatile("%0 = dmpoll" : "=r"(status) : : "memory");
}

// Waits until the whole chain is done.
static inline void dm_wait(void) {
    uint32_t status = 0;
    __asm__ volatile("%0 = dmwait" : "=r"(status) : : "memory");
}

// HMX multiplies tiles of 32 x 32 fp16 numbers in VTCM. Cell (i, j) of a tile is halfword
// 64 * (i / 2) + 2 * j + i % 2, so one HVX vector holds two rows, interleaved.
// LLVM has no mnemonics for HMX. Each word below has its registers in bits 20:16 and 12:8.

enum { TILE_SIDE = 32, TILE_BYTES = 2048, HMX_MAX_TILES = 32, HMX_SCALES_BYTES = 256 };

// Loads a word for each column: its fp16 scale in the low half, and its fp16 bias in the high half.
static inline void hmx_load_scales(const void *scales) {
    register const void *r0 __asm__("r0") = scales;
    __asm__ volatile(".word 0x9200c3fe // bias = mxmem2(r0)" : : "r"(r0) : "memory");
}

static inline void hmx_clear(void) {
    __asm__ volatile(".word 0xa6e0c013 // mxclracc.hf");
}

// Adds left[0] * right[0] + left[1] * right[1] + ... to the accumulator, for up to HMX_MAX_TILES pairs.
static inline void hmx_multiply(const void *left, const void *right, uint32_t tiles) {
    register const void *r0 __asm__("r0") = left;
    register const void *r1 __asm__("r1") = right;
    register uint32_t r2 __asm__("r2") = (tiles * TILE_BYTES) - 1;
    __asm__ volatile(".word 0x920042e2 // { activation.hf = mxmem(r0, r2):deep\n"
                     ".word 0x9201e2ef //   weight.hf = mxmem(r1, r2) }"
                     :
                     : "r"(r0), "r"(r1), "r"(r2)
                     : "memory");
}

// Scales the accumulator, stores it as one tile, and clears it.
static inline void hmx_store(void *tile) {
    register void *r0 __asm__("r0") = tile;
    register uint32_t r1 __asm__("r1") = 0;
    __asm__ volatile(".word 0xa6e0e104 // mxmem(r0, r1):after.hf = acc" : : "r"(r0), "r"(r1) : "memory");
}
