// FastRPC, from the host's side. The driver is loaded by name when the program runs, as llama.cpp does.
#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "host.h"

enum { CDSP_DOMAIN = 3, SYSTEM_HEAP = 25, CACHED = 1, QUEUE_BYTES = 4096, URI_BYTES = 256 };
enum { MAP_NOW = 2, MAP_WHEN_THE_NPU_ASKS = 3 };
enum { GET_DSP_INFO = 2, ARCHITECTURE = 6 };
enum { ALLOW_UNSIGNED_MODULE = 2, RESERVE_NEW_SESSION = 13, GET_URI = 15 };
#define NO_TIMEOUT 0xffffffffU

struct remote_buffer {
    void *start;
    size_t bytes;
};

struct queue_buffer {
    uint32_t fd;
    uint32_t bytes;
    uint32_t offset;
    uint32_t flags;
    void *start;
};

static struct {
    void *(*rpcmem_alloc2)(int heap, uint32_t flags, size_t bytes);
    void (*rpcmem_free)(void *base);
    int (*rpcmem_to_fd)(void *base);
    int (*fastrpc_mmap)(int domain, int fd, void *base, int offset, size_t bytes, int how);
    int (*fastrpc_munmap)(int domain, int fd, void *base, size_t bytes);
    int (*remote_handle_control)(uint32_t request, void *data, uint32_t bytes);
    int (*remote_session_control)(uint32_t request, void *data, uint32_t bytes);
    int (*remote_handle64_open)(const char *uri, uint64_t *handle);
    int (*remote_handle64_invoke)(uint64_t handle, uint32_t scalars, struct remote_buffer *args);
    int (*remote_handle64_close)(uint64_t handle);
    int (*dspqueue_create)(int domain, uint32_t flags, uint32_t request_bytes, uint32_t response_bytes,
                           void *on_packet, void *on_error, void *context, void **queue);
    int (*dspqueue_export)(void *queue, uint64_t *id);
    int (*dspqueue_close)(void *queue);
    int (*dspqueue_write)(void *queue, uint32_t flags, uint32_t buffer_count, struct queue_buffer *buffers,
                          uint32_t bytes, const void *message, uint32_t timeout_usec);
    int (*dspqueue_read)(void *queue, uint32_t *flags, uint32_t max_buffers, uint32_t *buffer_count,
                         struct queue_buffer *buffers, uint32_t max_bytes, uint32_t *bytes, void *message,
                         uint32_t timeout_usec);
} driver;

static void require(const char *function, int error) {
    if (error != 0) {
        (void)fprintf(stderr, "ggml-hex: %s failed: 0x%08x\n", function, (unsigned)error);
        exit(EXIT_FAILURE);
    }
}

#define CALL(function, ...) require(#function, driver.function(__VA_ARGS__))

static void *loaded(void *found) {
    if (!found) {
        (void)fprintf(stderr, "%s\nRun this program with `hexprof record --target emulator`.\n", dlerror());
        exit(EXIT_FAILURE);
    }
    return found;
}

void driver_load(void) {
    void *library = loaded(dlopen("libcdsprpc.so", RTLD_NOW | RTLD_LOCAL));
#define FIND(function) *(void **)&driver.function = loaded(dlsym(library, #function))
    FIND(rpcmem_alloc2);
    FIND(rpcmem_free);
    FIND(rpcmem_to_fd);
    FIND(fastrpc_mmap);
    FIND(fastrpc_munmap);
    FIND(remote_handle_control);
    FIND(remote_session_control);
    FIND(remote_handle64_open);
    FIND(remote_handle64_invoke);
    FIND(remote_handle64_close);
    FIND(dspqueue_create);
    FIND(dspqueue_export);
    FIND(dspqueue_close);
    FIND(dspqueue_write);
    FIND(dspqueue_read);
}

// The result reads well in hex: 0x75 is v75.
unsigned driver_architecture(void) {
    struct {
        uint32_t domain;
        uint32_t attribute;
        uint32_t value;
    } capability = {CDSP_DOMAIN, ARCHITECTURE, 0};
    CALL(remote_handle_control, GET_DSP_INFO, &capability, sizeof capability);
    return capability.value & 0xff;
}

static struct shared_buffer share(const struct session *session, size_t bytes, int how) {
    struct shared_buffer buffer = {driver.rpcmem_alloc2(SYSTEM_HEAP, CACHED, bytes), bytes, -1};
    require("rpcmem_alloc2", buffer.base == NULL);
    buffer.fd = driver.rpcmem_to_fd(buffer.base);
    CALL(fastrpc_mmap, session->domain, buffer.fd, buffer.base, 0, bytes, how);
    return buffer;
}

struct shared_buffer buffer_share(const struct session *session, size_t bytes) {
    return share(session, bytes, MAP_WHEN_THE_NPU_ASKS);
}

void buffer_free(const struct session *session, struct shared_buffer buffer) {
    CALL(fastrpc_munmap, session->domain, buffer.fd, buffer.base, buffer.bytes);
    driver.rpcmem_free(buffer.base);
}

// The first session is always there. Each other one must be reserved, and gets a domain of its own.
static uint32_t reserve(struct session *session) {
    struct {
        const char *domain_name;
        uint32_t domain_name_bytes;
        const char *name;
        uint32_t name_bytes;
        uint32_t domain;
        uint32_t id;
    } wanted = {"cdsp", strlen("cdsp"), session->name, (uint32_t)strlen(session->name), 0, 0};
    CALL(remote_session_control, RESERVE_NEW_SESSION, &wanted, sizeof wanted);
    session->domain = (int)wanted.domain;
    return wanted.id;
}

static void open_handle(struct session *session, uint32_t id) {
    char uri[URI_BYTES] = "";
    struct {
        const char *domain_name;
        uint32_t domain_name_bytes;
        uint32_t id;
        const char *module_uri;
        uint32_t module_uri_bytes;
        char *uri;
        uint32_t uri_bytes;
    } naming = {"cdsp", strlen("cdsp"), id, KERNELS_URI, strlen(KERNELS_URI), uri, sizeof uri};
    CALL(remote_session_control, GET_URI, &naming, sizeof naming);
    int domain_and_yes[2] = {session->domain, 1};
    CALL(remote_session_control, ALLOW_UNSIGNED_MODULE, domain_and_yes, sizeof domain_and_yes);
    CALL(remote_handle64_open, uri, &session->handle);
}

void session_open(struct session *session, unsigned index, const struct profile *profile) {
    *session = (struct session){.domain = CDSP_DOMAIN};
    (void)snprintf(session->name, sizeof session->name, "HTP%u", index);
    (void)fprintf(stderr, "ggml-hex: %s allocating new session\n", session->name);
    open_handle(session, index == 0 ? 0 : reserve(session));
    session->traces = share(session, sizeof(struct traces), MAP_NOW);

    struct start_request request = {.profile_mode = profile->mode};
    memcpy(request.pmu_events, profile->pmu_events, sizeof request.pmu_events);
    CALL(dspqueue_create, session->domain, 0, QUEUE_BYTES, QUEUE_BYTES, NULL, NULL, NULL, &session->queue);
    CALL(dspqueue_export, session->queue, &request.queue_id);
    struct remote_buffer args[] = {{&request, sizeof request},
                                   {&session->hardware, sizeof session->hardware}};
    CALL(remote_handle64_invoke, session->handle, SCALARS(METHOD_START, 1, 1), args);
    const unsigned threads = session->hardware.threads;
    (void)fprintf(stderr, "ggml-hex: %s hwinfo: threads %u, hvx %u, hmx 1, vtcm %u MB\n", session->name,
                  threads, threads, session->hardware.vtcm_bytes >> 20);
}

struct op_response session_run(struct session *session, const struct op_request *request) {
    struct queue_buffer traces = {
        .fd = (uint32_t)session->traces.fd,
        .bytes = (uint32_t)session->traces.bytes,
        .start = session->traces.base,
    };
    CALL(dspqueue_write, session->queue, 0, 1, &traces, sizeof *request, request, NO_TIMEOUT);
    struct op_response response = {0};
    uint32_t flags = 0;
    uint32_t buffers = 0;
    uint32_t bytes = 0;
    CALL(dspqueue_read, session->queue, &flags, 1, &buffers, &traces, sizeof response, &bytes, &response,
         NO_TIMEOUT);
    return response;
}

void session_close(struct session *session) {
    const struct op_request last = {0};
    CALL(dspqueue_write, session->queue, 0, 0, NULL, sizeof last, &last, NO_TIMEOUT);
    CALL(remote_handle64_invoke, session->handle, SCALARS(METHOD_STOP, 0, 0), NULL);
    CALL(dspqueue_close, session->queue);
    buffer_free(session, session->traces);
    CALL(remote_handle64_close, session->handle);
}
