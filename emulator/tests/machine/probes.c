// Small programs that each show one rule of the machine. A comment `// @name` marks a line that a test
// expects.
#include "sdk.h"

void abort(void);
void *memset(void *start, int byte, size_t bytes);

#define NO_INLINE __attribute__((noinline))
#define VTCM ((uint8_t *)0xff000000)

enum { WORKERS = 4, STACK_BYTES = 16384, ADDITIONS = 1000, MEBIBYTE = 1 << 20, TURNS = 1000, LINE = 128 };

static qurt_thread_t start(void (*entry)(void *), void *argument) {
    qurt_thread_attr_t attr = {
        .name = "worker", .stack_size = STACK_BYTES, .stack_addr = memalign(LINE, STACK_BYTES)};
    qurt_thread_t thread = 0;
    qurt_thread_create(&thread, &attr, entry, argument);
    return thread;
}

static void join(qurt_thread_t thread) {
    int status = 0;
    qurt_thread_join(thread, &status);
}

// Faults

static volatile uintptr_t low_address = 64;

NO_INLINE static int read_word(uintptr_t address) {
    return *(volatile int *)address; // @read
}

int wild_read(void) {
    return read_word(low_address) + 1; // @caller
}

int misaligned_read(void) {
    return read_word((uintptr_t)&low_address + 1) + 1;
}

int write_to_code(void) {
    *(volatile int *)(uintptr_t)&wild_read = 0;
    return 0;
}

int wild_jump(void) {
    return ((int (*)(void))low_address)() + 1;
}

int unknown_word(void) {
    __asm__ volatile(".word 0x0fffffff\n.word 0xeeffffff");
    return 0;
}

int gives_up(void) {
    printf("giving up\n");
    abort(); // @abort
    return 0;
}

// NOLINTNEXTLINE(clang-diagnostic-infinite-recursion)
NO_INLINE int endless_recursion(int depth) {
    volatile int frame[256];
    frame[0] = depth;
    return endless_recursion(depth + 1) + frame[0];
}

// Threads

static volatile int flag;
static int counter;

NO_INLINE static void await_flag(void *unused) {
    while (!flag) {
        spin_pause();
    }
}

int spins_for_ever(void) {
    join(start(await_flag, NULL));
    return 0;
}

int spins_without_pause(void) {
    while (!flag) {
    }
    return 0;
}

int counts_for_ever(void) {
    for (;;) {
        flag++;
    }
}

int spins_for_a_second(void) {
    const qurt_thread_t thread = start(await_flag, NULL);
    qurt_sleep(1000000);
    flag = 1;
    join(thread);
    return 0;
}

static void add_atomically(void *unused) {
    for (int i = 0; i < ADDITIONS; i++) {
        __atomic_fetch_add(&counter, 1, __ATOMIC_RELAXED);
    }
}

int atomic_sum(void) {
    qurt_thread_t threads[WORKERS];
    for (int i = 0; i < WORKERS; i++) {
        threads[i] = start(add_atomically, NULL);
    }
    for (int i = 0; i < WORKERS; i++) {
        join(threads[i]);
    }
    return counter;
}

// DMA

static struct dma_descriptor mebibyte_to(void *target) {
    return (struct dma_descriptor){.control = MEBIBYTE, .source = memalign(LINE, MEBIBYTE), .target = target};
}

// Returns the byte before the transfer ends, and the byte after it above that.
int data_arrives_late(void) {
    struct dma_descriptor descriptor = mebibyte_to(VTCM);
    *(uint8_t *)descriptor.source = 7;
    dm_start(&descriptor);
    const int early = *(volatile uint8_t *)VTCM;
    dm_wait();
    return early | (*(volatile uint8_t *)VTCM << 8);
}

static void fetch_mebibyte(void *target) {
    struct dma_descriptor descriptor = mebibyte_to(target);
    dm_start(&descriptor);
    dm_wait();
}

int one_transfer(void) {
    fetch_mebibyte(VTCM);
    return 0;
}

int two_transfers(void) {
    const qurt_thread_t thread = start(fetch_mebibyte, VTCM + MEBIBYTE);
    fetch_mebibyte(VTCM);
    join(thread);
    return 0;
}

int ring_of_descriptors(void) {
    struct dma_descriptor descriptor = {
        .next = &descriptor, .control = 4, .source = &counter, .target = VTCM};
    dm_start(&descriptor);
    return 0;
}

// Time. Each returns the cycles of TURNS turns of its loop.

#define TIMED(body)                                                                                          \
    const uint64_t before = read_cycles();                                                                   \
    _Pragma("nounroll") for (int turn = 0; turn < TURNS; turn++) {                                           \
        body;                                                                                                \
    }                                                                                                        \
    return (int)(read_cycles() - before)

int independent_products(void) {
    TIMED(__asm__ volatile("{ v0.w = vrmpy(v2.b, v3.b) }\n{ v1.w = vrmpy(v2.b, v3.b) }" : : : "v0", "v1"));
}

int dependent_products(void) {
    TIMED(__asm__ volatile("{ v0.w = vrmpy(v2.b, v3.b) }\n{ v1.w = vrmpy(v0.b, v3.b) }" : : : "v0", "v1"));
}

NO_INLINE static int load_lines(const uint8_t *first, uint32_t stride) {
    TIMED((void)*(const volatile uint8_t *)(first + (turn * stride)));
}

int cached_loads(void) {
    return load_lines(memalign(LINE, MEBIBYTE), 0);
}

int missing_loads(void) {
    return load_lines(memalign(LINE, MEBIBYTE), LINE);
}

int prefetched_loads(void) {
    const uint8_t *block = memalign(LINE, MEBIBYTE);
    const uint64_t box = ((uint64_t)LINE << 32) | (LINE << 16) | TURNS;
    __asm__ volatile("l2fetch(%0, %1)" : : "r"(block), "r"(box));
    qurt_sleep(100);
    return load_lines(block, LINE);
}

int vtcm_loads(void) {
    return load_lines(VTCM, 0);
}

int traps(void) {
    __builtin_trap();
}

// Thread-local variables, by a call and by `ugp`

_Thread_local volatile int own_count = 5;
static _Thread_local volatile int own_zero;
static _Thread_local volatile int own_aligned __attribute__((tls_model("initial-exec"), aligned(LINE))) = 7;
static volatile int wrong_locals;

static void use_thread_locals(void *unused) {
    (void)unused;
    wrong_locals +=
        own_count++ != 5 || own_zero++ != 0 || own_aligned++ != 7 || (uintptr_t)&own_aligned % LINE;
}

int thread_locals(void) {
    use_thread_locals(0);
    join(start(use_thread_locals, 0));
    return wrong_locals || own_count != 6 || own_zero != 1 || own_aligned != 8;
}

// Hazards

void *HAP_request_async_VTCM(unsigned bytes, unsigned single_page, unsigned timeout);
int HAP_query_avail_VTCM(unsigned *block_bytes, unsigned *page_bytes, unsigned *pages);
int pthread_attr_init(void *attributes);
int pthread_attr_setstacksize(void *attributes, unsigned bytes);
int pthread_create(unsigned *thread, void *attributes, void *(*entry)(void *), void *argument);
int pthread_join(unsigned thread, void **result);

enum { GRANTED = 65536, SLOW_TURNS = 20000 };

static struct dma_descriptor fetch;
static uint8_t fetched[LINE];
static volatile uint8_t byte_flags[WORKERS] __attribute__((aligned(4)));

NO_INLINE static void dawdle(unsigned turns) {
    for (volatile unsigned turn = 0; turn < turns; turn++) {
    }
}

// On most chips the transfer is over when this returns, but the thread cannot know that.
NO_INLINE static void start_fetch(void) {
    fetch = (struct dma_descriptor){.control = LINE, .source = fetched, .target = VTCM};
    dm_start(&fetch);
    dawdle(SLOW_TURNS);
}

int polls_after_reading_a_field(void) {
    start_fetch();
    volatile uint8_t *target = *(void *volatile *)&fetch.target;
    for (uint32_t status = 1; status != 0;) {
        __asm__ volatile("%0 = dmpoll" : "=r"(status) : : "memory");
    }
    return *target;
}

int ignores_the_poll(void) {
    start_fetch();
    dm_poll();
    return *(volatile uint8_t *)VTCM;
}

int clears_a_descriptor(void) {
    start_fetch();
    memset(&fetch, 0, sizeof fetch);
    dm_wait();
    return 0;
}

static void fill_own_byte(void *index) {
    VTCM[(uintptr_t)index] = 1;
    __asm__ volatile("" : : : "memory");
    byte_flags[(uintptr_t)index] = 1;
}

int waits_for_byte_flags(void) {
    for (uintptr_t index = 0; index < WORKERS; index++) {
        start(fill_own_byte, (void *)index);
    }
    dawdle(SLOW_TURNS);
    int sum = 0;
    for (int index = 0; index < WORKERS; index++) {
        while (!byte_flags[index]) {
        }
        sum += ((volatile uint8_t *)VTCM)[index];
    }
    return sum - WORKERS;
}

static void fill_first_byte_once(void *index) {
    dawdle((uintptr_t)index * SLOW_TURNS);
    if (!byte_flags[(uintptr_t)index]) {
        *(volatile uint8_t *)VTCM = 1;
        byte_flags[(uintptr_t)index] = 1;
    }
}

int looks_at_its_own_byte(void) {
    qurt_thread_t first = start(fill_first_byte_once, (void *)0);
    join(start(fill_first_byte_once, (void *)1));
    join(first);
    return 0;
}

static int write_granted(unsigned offset) {
    unsigned before = 0;
    unsigned after = 0;
    HAP_query_avail_VTCM(&before, 0, 0);
    volatile uint8_t *granted = HAP_request_async_VTCM(GRANTED, 1, 0);
    granted[offset] = 1;
    HAP_query_avail_VTCM(&after, 0, 0);
    return before - after != GRANTED;
}

int stays_in_its_vtcm(void) {
    return write_granted(GRANTED - 1);
}

int leaves_its_vtcm(void) {
    return write_granted(GRANTED);
}

static void *set_first_byte(void *argument) {
    *(volatile uint8_t *)VTCM = 1;
    return argument;
}

int starts_with_attributes(void) {
    uint64_t attributes[8];
    unsigned thread = 0;
    pthread_attr_init(attributes);
    pthread_attr_setstacksize(attributes, STACK_BYTES);
    pthread_create(&thread, attributes, set_first_byte, 0);
    pthread_join(thread, 0);
    return *(volatile uint8_t *)VTCM - 1;
}
