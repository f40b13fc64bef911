/* The numbers and layouts of FastRPC's interface on a 64-bit host. */
#ifndef HEXPROF_FASTRPC_H
#define HEXPROF_FASTRPC_H

#include "system.h"

enum status { EXPIRED = 0x0c, BAD_PARAMETER = 0x0e, NOT_SUPPORTED = 0x14, WOULD_BLOCK = 516 };

enum handle_request { CONTROL_LATENCY = 1, GET_DSP_INFO = 2, CONTROL_WAKELOCK = 3 };

enum session_request {
    THREAD_PARAMS = 1,
    CONTROL_UNSIGNED_MODULE = 2,
    RELATIVE_THREAD_PRIORITY = 4,
    CONTROL_PD_DUMP = 8,
    PD_INITMEM_SIZE = 12,
    RESERVE_NEW_SESSION = 13,
    GET_EFFECTIVE_DOMAIN_ID = 14,
    GET_URI = 15,
};

/* A session's effective domain is the NPU's, plus this many for each session before it. */
enum { NPU_DOMAIN = 3, DOMAINS = 8 };

#define NO_TIMEOUT UINT32_MAX

struct argument {
    void *data;
    size_t bytes;
};

struct capability {
    uint32_t domain;
    uint32_t attribute;
    uint32_t value;
};

struct new_session {
    char *domain_name;
    uint32_t domain_name_bytes;
    char *session_name;
    uint32_t session_name_bytes;
    uint32_t effective_domain;
    uint32_t session;
};

struct session_domain {
    char *domain_name;
    uint32_t domain_name_bytes;
    uint32_t session;
    uint32_t effective_domain;
};

struct session_uri {
    char *domain_name;
    uint32_t domain_name_bytes;
    uint32_t session;
    char *module_uri;
    uint32_t module_uri_bytes;
    char *uri;
    uint32_t uri_room;
};

struct queue_buffer {
    uint32_t fd;
    uint32_t bytes;
    uint32_t offset;
    uint32_t flags;
    void *data;
};

#endif
