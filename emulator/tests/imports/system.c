// Entries that use QuRT and HAP. Each returns 0, or the line of the check that failed, or must stop the run.

#include <stddef.h>
#include <stdint.h>

#define CHECK(condition)                                                                                     \
    do {                                                                                                     \
        if (!(condition)) {                                                                                  \
            return __LINE__;                                                                                 \
        }                                                                                                    \
    } while (0)

typedef struct {
    uint64_t words[4];
} object;

typedef struct {
    char name[16];
    uint16_t unused, priority;
    uint32_t more_unused, stack_size;
    void *stack;
} thread_attributes;

extern void *stderr;
int fprintf(void *stream, const char *format, ...);
int printf(const char *format, ...);
char *getenv(const char *name);
void *malloc(size_t bytes);
void free(void *block);
void *memset(void *to, int byte, size_t bytes);
size_t strlen(const char *text);
void *fopen(const char *path, const char *mode);
int pthread_create(unsigned *id, void *attributes, void *(*entry)(void *), void *argument);
int pthread_join(unsigned id, void **result);
int pthread_mutex_lock(object *mutex);
int pthread_mutex_unlock(object *mutex);
int pthread_barrier_init(object *barrier, void *attributes, unsigned threads);
int pthread_barrier_wait(object *barrier);
int qurt_thread_create(unsigned *id, thread_attributes *attributes, void (*entry)(void *), void *argument);
int qurt_thread_join(unsigned id, int *status);
void qurt_thread_exit(int status);
int qurt_thread_get_priority(unsigned id);
void qurt_sleep(uint64_t usec);
void qurt_mutex_lock(object *mutex);
int qurt_mutex_try_lock(object *mutex);
void qurt_mutex_unlock(object *mutex);
void qurt_cond_wait(object *condition, object *mutex);
void qurt_cond_signal(object *condition);
void qurt_sem_init_val(object *semaphore, unsigned short count);
int qurt_sem_add(object *semaphore, unsigned count);
int qurt_sem_down(object *semaphore);
int qurt_sem_try_down(object *semaphore);
int qurt_barrier_init(object *barrier, unsigned threads);
int qurt_barrier_wait(object *barrier);
void qurt_signal_set(object *signal, unsigned mask);
unsigned qurt_signal_wait(object *signal, unsigned mask, unsigned for_all);
int qurt_futex_wait(volatile int *word, int expected);
int qurt_futex_wake(volatile int *word, int threads);
void qurt_pmu_set(int reg, unsigned value);
unsigned qurt_pmu_get(int reg);
uint64_t HAP_perf_get_time_us(void);
uint64_t HAP_perf_qtimer_count_to_us(uint64_t count);
void HAP_debug_v2(int level, const char *file, int line, const char *format, ...);
int compute_resource_attr_init(object *attributes);
int compute_resource_attr_set_vtcm_param_v2(object *attributes, unsigned bytes, unsigned page,
                                            unsigned least);
int compute_resource_attr_get_vtcm_ptr_v2(object *attributes, char **start, unsigned *bytes);
int compute_resource_query_VTCM(unsigned app, unsigned *total, void *layout, unsigned *free,
                                void *free_layout);
unsigned compute_resource_acquire(object *attributes, unsigned timeout);
int compute_resource_release(unsigned context);

enum { THREADS = 3, ROUNDS = 4, STACK_BYTES = 4096 };

static object mutex, condition, semaphore, barrier, signal;
static volatile int counter, serial_threads, opened, signalled;

static void work(void *argument) {
    int number = (int)(intptr_t)argument;
    qurt_sem_down(&semaphore);
    for (int round = 0; round < ROUNDS; round++) {
        qurt_mutex_lock(&mutex);
        int seen = counter;
        qurt_sleep(number + 1);
        counter = seen + 1;
        qurt_mutex_unlock(&mutex);
        if (qurt_barrier_wait(&barrier)) {
            serial_threads += counter == (round + 1) * THREADS;
        }
        qurt_barrier_wait(&barrier);
    }
    qurt_signal_set(&signal, 1U << number);
    while (!opened) {
        qurt_futex_wait(&opened, 0);
    }
    qurt_mutex_lock(&mutex);
    signalled++;
    qurt_cond_signal(&condition);
    qurt_mutex_unlock(&mutex);
    qurt_thread_exit(10 + number);
}

int threads(void) {
    unsigned ids[THREADS];
    qurt_sem_init_val(&semaphore, 0);
    qurt_barrier_init(&barrier, THREADS);
    for (int i = 0; i < THREADS; i++) {
        thread_attributes attributes = {
            .priority = 70, .stack_size = STACK_BYTES, .stack = malloc(STACK_BYTES)};
        CHECK(qurt_thread_create(&ids[i], &attributes, work, (void *)(intptr_t)i) == 0);
        CHECK(qurt_thread_get_priority(ids[i]) == 70);
    }
    uint64_t start = HAP_perf_get_time_us();
    qurt_sleep(100);
    uint64_t slept = HAP_perf_get_time_us() - start;
    CHECK(slept >= 100 && slept < 120 && counter == 0 && qurt_sem_try_down(&semaphore) != 0);
    qurt_sem_add(&semaphore, THREADS);
    CHECK(qurt_signal_wait(&signal, 7, 1) == 7);
    CHECK(counter == THREADS * ROUNDS && serial_threads == ROUNDS);
    qurt_sleep(100);
    opened = 1;
    CHECK(qurt_mutex_try_lock(&mutex) == 0);
    CHECK(qurt_mutex_try_lock(&mutex) != 0);
    CHECK(qurt_futex_wake(&opened, 100) == THREADS);
    while (signalled < THREADS) {
        qurt_cond_wait(&condition, &mutex);
    }
    qurt_mutex_unlock(&mutex);
    for (int i = 0; i < THREADS; i++) {
        int status = 0;
        CHECK(qurt_thread_join(ids[i], &status) == 0 && status == 10 + i);
    }
    CHECK(qurt_thread_join(ids[0], NULL) != 0);
    return 0;
}

static void *posix_work(void *argument) {
    pthread_mutex_lock(&mutex);
    int seen = counter;
    qurt_sleep(2);
    counter = seen + 1;
    pthread_mutex_unlock(&mutex);
    if (pthread_barrier_wait(&barrier) == -1) {
        serial_threads += counter;
    }
    return argument;
}

int posix_threads(void) {
    unsigned ids[THREADS];
    CHECK(pthread_barrier_init(&barrier, NULL, THREADS) == 0);
    for (int i = 0; i < THREADS; i++) {
        CHECK(pthread_create(&ids[i], NULL, posix_work, &ids[i]) == 0);
    }
    for (int i = 0; i < THREADS; i++) {
        void *result = NULL;
        CHECK(pthread_join(ids[i], &result) == 0 && result == &ids[i]);
    }
    CHECK(serial_threads == THREADS);
    return 0;
}

static unsigned take_vtcm(unsigned bytes, unsigned least, char **start, unsigned *granted) {
    object attributes;
    compute_resource_attr_init(&attributes);
    compute_resource_attr_set_vtcm_param_v2(&attributes, bytes, 0, least);
    unsigned context = compute_resource_acquire(&attributes, 0);
    compute_resource_attr_get_vtcm_ptr_v2(&attributes, start, granted);
    return context;
}

int vtcm(void) {
    unsigned total = 0;
    unsigned bytes = 0;
    char *first = NULL;
    char *second = NULL;
    CHECK(compute_resource_query_VTCM(0, &total, NULL, NULL, NULL) == 0 && total == 8 << 20);
    unsigned context = take_vtcm(1 << 20, 0, &first, &bytes);
    CHECK(context != 0 && bytes == 1 << 20);
    CHECK(take_vtcm(total, 0, &second, &bytes) == 0);
    CHECK(take_vtcm(total, 4096, &second, &bytes) != 0 && second == first + (1 << 20) && bytes == 7 << 20);
    second[bytes - 1] = 1;
    CHECK(compute_resource_release(context) == 0);
    CHECK(compute_resource_release(context) != 0);
    CHECK(take_vtcm(1 << 20, 0, &second, &bytes) != 0 && second == first);
    return 0;
}

int counters(void) {
    enum { COUNTER_4 = 6, HIGH_BITS = 4, SECOND_EVENTS = 10, PACKETS = 0x03 };
    qurt_pmu_set(SECOND_EVENTS, PACKETS);
    unsigned start = qurt_pmu_get(COUNTER_4);
    for (counter = 0; counter < 100; counter++) {
    }
    CHECK(qurt_pmu_get(COUNTER_4) - start >= 100);
    qurt_pmu_set(HIGH_BITS, 3 << 8);
    CHECK(qurt_pmu_get(COUNTER_4) == 0);
    CHECK(HAP_perf_qtimer_count_to_us(192ULL << 40) == 10ULL << 40);
    return 0;
}

int messages(void) {
    CHECK(getenv("PATH") == NULL);
    fprintf(stderr, "%s!", getenv("GIVEN"));
    HAP_debug_v2(2, "src/a.c", 7, "%d tiles\n", 3);
    HAP_debug_v2(3, "a.c", 8, "none");
    return 0;
}

static void *volatile unmapped = (void *)0x40;

int wild_string(void) {
    return (int)strlen(unmapped);
}

int huge_fill(void) {
    volatile size_t bytes = SIZE_MAX;
    unmapped = memset(malloc(16), 0, bytes);
    return 0;
}

int huge_width(void) {
    return printf("%2000000000d", 1);
}

int second_free(void) {
    unmapped = malloc(16);
    free(unmapped);
    free(unmapped);
    return 0;
}

int foreign_unlock(void) {
    qurt_mutex_unlock(&mutex);
    return 0;
}

int host_file(void) {
    return fopen("absent.txt", "r") != NULL;
}
