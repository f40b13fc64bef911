/* A stand-in for FastRPC's libcdsprpc.so. It owns the shared memory, and passes all else to hexprof. */
#include "fastrpc.h"
#include "link.h"

#define EXPORT __attribute__((visibility("default")))

enum { POLL_MICROSECONDS = 1000 };

/* ---- Shared memory. It has no name, so it ends with the last process that holds it. ---- */

struct block {
    struct block *next;
    uint8_t *data;
    size_t bytes;
    int fd;
};

/* Guarded by the turn. */
static struct block *blocks;

static struct block *block_holding(const void *data) {
    struct block *block = blocks;
    while (block && (uintptr_t)data - (uintptr_t)block->data >= block->bytes) {
        block = block->next;
    }
    return block;
}

static void *data_of(int fd, size_t offset) {
    struct block *block = blocks;
    while (block && block->fd != fd) {
        block = block->next;
    }
    return block ? block->data + offset : NULL;
}

EXPORT void rpcmem_init(void) {
}

EXPORT void rpcmem_deinit(void) {
}

EXPORT void *rpcmem_alloc2(int heap, uint32_t flags, size_t bytes) {
    (void)heap, (void)flags;
    int fd = memfd_create("hexprof-rpcmem", MFD_CLOEXEC | MFD_ALLOW_SEALING);
    /* Memory that shrank under the server would crash it. */
    bool sized = fd >= 0 && !ftruncate(fd, (long)bytes) && !fcntl(fd, F_ADD_SEALS, F_SEAL_SHRINK);
    uint8_t *data = sized ? mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0) : NULL;
    bool mapped = sized && (intptr_t)data != -1;
    struct block *block = mapped ? realloc(NULL, sizeof *block) : NULL;
    if (block) {
        begin();
        put((uint64_t)getpid());
        put((uint64_t)fd);
        if (!ask(REQUEST_ALLOCATE)) {
            *block = (struct block){.next = blocks, .data = data, .bytes = bytes, .fd = fd};
            blocks = block;
            end(0);
            return data;
        }
        end(0);
        free(block);
    }
    if (mapped) {
        munmap(data, bytes);
    }
    close(fd);
    return NULL;
}

EXPORT void *rpcmem_alloc(int heap, uint32_t flags, int bytes) {
    return bytes > 0 ? rpcmem_alloc2(heap, flags, (size_t)bytes) : NULL;
}

EXPORT void rpcmem_free(void *data) {
    begin();
    struct block **place = &blocks;
    while (*place && (*place)->data != data) {
        place = &(*place)->next;
    }
    struct block *block = *place;
    if (block) {
        *place = block->next;
        put((uint64_t)block->fd);
        ask(REQUEST_FREE);
        munmap(block->data, block->bytes);
        close(block->fd);
        free(block);
    }
    end(0);
}

EXPORT int rpcmem_to_fd(void *data) {
    begin();
    struct block *block = block_holding(data);
    return end(block ? block->fd : -1);
}

EXPORT int fastrpc_mmap(int domain, int fd, void *data, int offset, size_t bytes, int flags) {
    (void)data;
    if (offset) {
        return unsupported("fastrpc_mmap with an offset");
    }
    begin();
    put((uint32_t)domain);
    put((uint32_t)fd);
    put(bytes);
    put((uint32_t)flags);
    return end(ask(REQUEST_MAP));
}

EXPORT int fastrpc_munmap(int domain, int fd, void *data, size_t bytes) {
    (void)data, (void)bytes;
    begin();
    put((uint32_t)domain);
    put((uint32_t)fd);
    return end(ask(REQUEST_UNMAP));
}

/* ---- Sessions and calls ---- */

EXPORT int remote_handle_control(uint32_t request, void *data, uint32_t bytes) {
    if (request != GET_DSP_INFO) {
        return request == CONTROL_LATENCY || request == CONTROL_WAKELOCK ? 0 : NOT_SUPPORTED;
    }
    struct capability *capability = data;
    if (!data || bytes != sizeof *capability) {
        return BAD_PARAMETER;
    }
    begin();
    put(capability->domain);
    put(capability->attribute);
    int status = ask(REQUEST_CAPABILITY);
    capability->value = status ? 0 : (uint32_t)take();
    return end(status);
}

EXPORT int remote_handle64_control(uint64_t handle, uint32_t request, void *data, uint32_t bytes) {
    (void)handle;
    return remote_handle_control(request, data, bytes);
}

static int reserve_session(struct new_session *wanted) {
    begin();
    int status = ask(REQUEST_RESERVE);
    if (!status) {
        wanted->session = (uint32_t)take();
        wanted->effective_domain = NPU_DOMAIN + (DOMAINS * wanted->session);
    }
    return end(status);
}

static int find_domain(struct session_domain *wanted) {
    wanted->effective_domain = NPU_DOMAIN + (DOMAINS * wanted->session);
    return 0;
}

static int spell_uri(const struct session_uri *wanted) {
    int bytes = snprintf(wanted->uri, wanted->uri_room, "%s&_dom=%s&_session=%u", wanted->module_uri,
                         wanted->domain_name, wanted->session);
    return (uint32_t)bytes < wanted->uri_room ? 0 : BAD_PARAMETER;
}

EXPORT int remote_session_control(uint32_t request, void *data, uint32_t bytes) {
    switch (request) {
    case RESERVE_NEW_SESSION:
        return data && bytes == sizeof(struct new_session) ? reserve_session(data) : BAD_PARAMETER;
    case GET_EFFECTIVE_DOMAIN_ID:
        return data && bytes == sizeof(struct session_domain) ? find_domain(data) : BAD_PARAMETER;
    case GET_URI:
        return data && bytes == sizeof(struct session_uri) ? spell_uri(data) : BAD_PARAMETER;
    case THREAD_PARAMS:
    case CONTROL_UNSIGNED_MODULE:
    case RELATIVE_THREAD_PRIORITY:
    case CONTROL_PD_DUMP:
    case PD_INITMEM_SIZE:
        return 0;
    default:
        /* As an older driver answers. Programs probe with such requests, and carry on. */
        return NOT_SUPPORTED;
    }
}

EXPORT int remote_handle64_open(const char *uri, uint64_t *handle) {
    if (!uri || !handle) {
        return BAD_PARAMETER;
    }
    begin();
    put_bytes(uri, strlen(uri));
    int status = ask(REQUEST_OPEN);
    *handle = status ? 0 : take();
    return end(status);
}

EXPORT int remote_handle64_invoke(uint64_t handle, uint32_t scalars, struct argument *arguments) {
    uint32_t inputs = (scalars >> 16U) & 0xffU;
    uint32_t count = inputs + ((scalars >> 8U) & 0xffU);
    if (scalars & 0xffU) {
        return unsupported("remote_handle64_invoke with handles among its arguments");
    }
    begin();
    put(handle);
    put(scalars);
    for (uint32_t index = 0; index < count; index++) {
        const struct argument *argument = &arguments[index];
        const struct block *block = block_holding(argument->data);
        put(argument->bytes);
        put(block != NULL);
        if (block) {
            put((uint64_t)block->fd);
            put((uintptr_t)argument->data - (uintptr_t)block->data);
        } else {
            put_bytes(argument->data, index < inputs ? argument->bytes : 0);
        }
    }
    int status = ask(REQUEST_INVOKE);
    for (uint32_t index = inputs; !status && index < count; index++) {
        take_bytes(arguments[index].data);
    }
    return end(status);
}

EXPORT int remote_handle64_close(uint64_t handle) {
    begin();
    put(handle);
    return end(ask(REQUEST_CLOSE));
}

/* ---- Queues. A queue's pointer is its number at the server. ---- */

EXPORT int dspqueue_create(int domain, uint32_t flags, uint32_t request_bytes, uint32_t response_bytes,
                           void *on_packet, void *on_error, void *context, uint64_t *queue) {
    (void)flags, (void)request_bytes, (void)response_bytes, (void)on_error, (void)context;
    if (on_packet) {
        return unsupported("dspqueue_create with a packet callback on the host");
    }
    begin();
    put((uint32_t)domain);
    int status = ask(REQUEST_QUEUE_CREATE);
    *queue = status ? 0 : take();
    return end(status);
}

EXPORT int dspqueue_close(uint64_t queue) {
    begin();
    put(queue);
    return end(ask(REQUEST_QUEUE_CLOSE));
}

EXPORT int dspqueue_export(uint64_t queue, uint64_t *id) {
    *id = queue;
    return 0;
}

EXPORT int dspqueue_write_noblock(uint64_t queue, uint32_t flags, uint32_t count,
                                  const struct queue_buffer *buffers, uint32_t bytes, const uint8_t *text) {
    begin();
    put(queue);
    put(flags);
    put(count);
    for (uint32_t index = 0; index < count; index++) {
        put(buffers[index].fd);
        put(buffers[index].bytes);
        put(buffers[index].offset);
        put(buffers[index].flags);
    }
    put_bytes(text, bytes);
    return end(ask(REQUEST_QUEUE_WRITE));
}

/* A queue is never full. */
EXPORT int dspqueue_write(uint64_t queue, uint32_t flags, uint32_t count, const struct queue_buffer *buffers,
                          uint32_t bytes, const uint8_t *text, uint32_t timeout) {
    (void)timeout;
    return dspqueue_write_noblock(queue, flags, count, buffers, bytes, text);
}

static void give(uint32_t *place, uint64_t value) {
    if (place) {
        *place = (uint32_t)value;
    }
}

/* Waits a moment for another thread to give the NPU work. False once the time is up. */
static bool linger(uint32_t *timeout) {
    if (*timeout == 0) {
        return false;
    }
    uint32_t pause = *timeout < POLL_MICROSECONDS ? *timeout : POLL_MICROSECONDS;
    usleep(pause);
    *timeout -= *timeout == NO_TIMEOUT ? 0 : pause;
    return true;
}

EXPORT int dspqueue_read_noblock(uint64_t queue, uint32_t *flags, uint32_t max_buffers, uint32_t *count,
                                 struct queue_buffer *buffers, uint32_t max_bytes, uint32_t *bytes,
                                 uint8_t *text) {
    begin();
    put(queue);
    put(max_buffers);
    put(max_bytes);
    int status = ask(REQUEST_QUEUE_READ);
    if (!status) {
        give(flags, take());
        uint64_t received = take();
        give(count, received);
        for (uint64_t index = 0; index < received; index++) {
            struct queue_buffer *buffer = &buffers[index];
            buffer->fd = (uint32_t)take();
            buffer->bytes = (uint32_t)take();
            buffer->offset = (uint32_t)take();
            buffer->flags = (uint32_t)take();
            buffer->data = data_of((int)buffer->fd, buffer->offset);
        }
        give(bytes, take_bytes(text));
    }
    return end(status);
}

EXPORT int dspqueue_read(uint64_t queue, uint32_t *flags, uint32_t max_buffers, uint32_t *count,
                         struct queue_buffer *buffers, uint32_t max_bytes, uint32_t *bytes, uint8_t *text,
                         uint32_t timeout) {
    int status = 0;
    do {
        status = dspqueue_read_noblock(queue, flags, max_buffers, count, buffers, max_bytes, bytes, text);
    } while (status == WOULD_BLOCK && linger(&timeout));
    return status == WOULD_BLOCK ? EXPIRED : status;
}

EXPORT int dspqueue_peek_noblock(uint64_t queue, uint32_t *flags, uint32_t *count, uint32_t *bytes) {
    begin();
    put(queue);
    int status = ask(REQUEST_QUEUE_PEEK);
    if (!status) {
        give(flags, take());
        give(count, take());
        give(bytes, take());
    }
    return end(status);
}

EXPORT int dspqueue_peek(uint64_t queue, uint32_t *flags, uint32_t *count, uint32_t *bytes,
                         uint32_t timeout) {
    int status = 0;
    do {
        status = dspqueue_peek_noblock(queue, flags, count, bytes);
    } while (status == WOULD_BLOCK && linger(&timeout));
    return status == WOULD_BLOCK ? EXPIRED : status;
}
