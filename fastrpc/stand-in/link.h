/* The link to hexprof's server: one request at a time, each answered before the next is sent.
 * `src/linux/wire.rs` describes the messages. */
#ifndef HEXPROF_LINK_H
#define HEXPROF_LINK_H

#include "system.h"

enum request {
    REQUEST_ALLOCATE = 1,
    REQUEST_FREE,
    REQUEST_MAP,
    REQUEST_UNMAP,
    REQUEST_CAPABILITY,
    REQUEST_RESERVE,
    REQUEST_OPEN,
    REQUEST_INVOKE,
    REQUEST_CLOSE,
    REQUEST_QUEUE_CREATE,
    REQUEST_QUEUE_CLOSE,
    REQUEST_QUEUE_WRITE,
    REQUEST_QUEUE_READ,
    REQUEST_QUEUE_PEEK,
    REQUEST_UNSUPPORTED,
};

/* In place of a status: the emulator has stopped, and the program must end. */
#define STATUS_STOPPED INT32_MIN

/* Both a request and a reply start with this. */
struct header {
    int32_t kind_or_status;
    uint32_t bytes;
};

static pthread_mutex_t turn;
static int server = -1;
static const char *folder;
/* The request that is being written, and then its reply. */
static uint8_t *message;
static size_t message_room;
static size_t cursor;

/* hexprof was killed, so nobody else will remove its folder. */
static _Noreturn void end_as_orphan(void) {
    static const char *const names[] = {
        "socket", "aarch64/libcdsprpc.so", "aarch64", "x86_64/libcdsprpc.so", "x86_64", "",
    };
    for (size_t index = 0; index < sizeof names / sizeof *names; index++) {
        char path[sizeof(struct sockaddr_un) + 32];
        (void)snprintf(path, sizeof path, "%s/%s", folder, names[index]);
        (void)remove(path);
    }
    _exit(1);
}

/* Ends the program with the server, even while it is busy with other things. */
static void *watch_server(void *unused) {
    (void)unused;
    struct pollfd hangup = {.fd = server, .events = POLLRDHUP};
    while (poll(&hangup, 1, -1) <= 0) {
    }
    end_as_orphan();
}

static _Noreturn void give_up(const char *why) {
    dprintf(2, "hexprof's libcdsprpc.so: %s\n", why);
    _exit(1);
}

static void connect_to_server(void) {
    folder = getenv("HEXPROF_FASTRPC");
    if (!folder) {
        give_up("it works only under `hexprof record --target emulator`");
    }
    struct sockaddr_un address;
    address.family = AF_UNIX;
    (void)snprintf(address.path, sizeof address.path, "%s/socket", folder);
    server = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);
    unsigned long watcher = 0;
    if (connect(server, &address, sizeof address) || pthread_create(&watcher, NULL, watch_server, NULL)) {
        give_up("cannot reach the emulator");
    }
}

/* Moves the cursor past the next `bytes` of the message, and gives their place. */
static uint8_t *advance(size_t bytes) {
    if (cursor + bytes > message_room) {
        message_room = 2 * (cursor + bytes);
        uint8_t *larger = realloc(message, message_room);
        if (!larger) {
            give_up("out of memory");
        }
        message = larger;
    }
    cursor += bytes;
    return message + cursor - bytes;
}

static void put(uint64_t number) {
    memcpy(advance(sizeof number), &number, sizeof number);
}

static void put_bytes(const void *data, size_t bytes) {
    put(bytes);
    if (bytes) {
        memcpy(advance(bytes), data, bytes);
    }
}

static uint64_t take(void) {
    uint64_t number = 0;
    memcpy(&number, advance(sizeof number), sizeof number);
    return number;
}

/* The server sends no more than the request had room for. */
static uint32_t take_bytes(void *data) {
    size_t bytes = take();
    if (bytes) {
        memcpy(data, advance(bytes), bytes);
    }
    return (uint32_t)bytes;
}

static void transfer(uint8_t *data, size_t bytes, bool sending) {
    while (bytes) {
        /* NOLINTNEXTLINE(clang-analyzer-unix.BlockInCriticalSection): a turn lasts until its reply */
        long moved = sending ? send(server, data, bytes, MSG_NOSIGNAL) : recv(server, data, bytes, 0);
        if (moved > 0) {
            data += moved;
            bytes -= (size_t)moved;
        } else if (moved == 0 || *__errno_location() != EINTR) {
            end_as_orphan();
        }
    }
}

/* Takes the turn, and starts a request. */
static void begin(void) {
    pthread_mutex_lock(&turn);
    if (server < 0) {
        connect_to_server();
    }
    cursor = 0;
    advance(sizeof(struct header));
}

/* Sends the request and gives the reply's status. If that is 0, `take` reads the rest. */
static int ask(enum request kind) {
    struct header header = {.kind_or_status = (int32_t)kind, .bytes = (uint32_t)(cursor - sizeof header)};
    memcpy(message, &header, sizeof header);
    transfer(message, cursor, true);
    transfer((uint8_t *)&header, sizeof header, false);
    if (header.kind_or_status == STATUS_STOPPED) {
        /* What the program has printed says which test it was in. */
        (void)fflush(NULL);
        _exit(1);
    }
    cursor = 0;
    transfer(advance(header.bytes), header.bytes, false);
    cursor = 0;
    return header.kind_or_status;
}

/* Gives up the turn. */
static int end(int status) {
    pthread_mutex_unlock(&turn);
    return status;
}

/* Stops the run, by name, at a part of FastRPC that the emulator lacks. */
static int unsupported(const char *what) {
    begin();
    put_bytes(what, strlen(what));
    return end(ask(REQUEST_UNSUPPORTED));
}

#endif
