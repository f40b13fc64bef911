/* The little that the stand-in needs of the C library and of Linux. It is declared here, so that one
 * compiler builds for arm64 and x86-64 without their headers, and the result loads with any C library.
 * Every value and layout is the same on both. */
#ifndef HEXPROF_SYSTEM_H
#define HEXPROF_SYSTEM_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum {
    AF_UNIX = 1,
    SOCK_STREAM = 1,
    SOCK_CLOEXEC = 0x80000,
    MSG_NOSIGNAL = 0x4000,
    MFD_CLOEXEC = 1,
    MFD_ALLOW_SEALING = 2,
    F_ADD_SEALS = 1033,
    F_SEAL_SHRINK = 2,
    PROT_READ = 1,
    PROT_WRITE = 2,
    MAP_SHARED = 1,
    POLLRDHUP = 0x2000,
    EINTR = 4,
};

struct sockaddr_un {
    uint16_t family;
    char path[108];
};

struct pollfd {
    int fd;
    short events;
    short revents;
};

/* Large enough for any C library's. All zeros is an unlocked mutex. */
typedef struct {
    uint64_t opaque[8];
} pthread_mutex_t;

/* NOLINTBEGIN(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp): the C library's own names */
int *__errno_location(void);
_Noreturn void _exit(int status);
/* NOLINTEND(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp) */
char *getenv(const char *name);
void *realloc(void *block, size_t bytes);
void free(void *block);
void *memcpy(void *to, const void *from, size_t bytes);
size_t strlen(const char *text);
int snprintf(char *text, size_t room, const char *format, ...);
int dprintf(int fd, const char *format, ...);
int fflush(void *stream);
int getpid(void);
int usleep(unsigned microseconds);
int close(int fd);
int remove(const char *path);
int fcntl(int fd, int command, ...);
int ftruncate(int fd, long bytes);
int memfd_create(const char *name, unsigned flags);
void *mmap(void *address, size_t bytes, int protection, int flags, int fd, long offset);
int munmap(void *address, size_t bytes);
int socket(int domain, int type, int protocol);
int connect(int fd, const struct sockaddr_un *address, unsigned bytes);
long send(int fd, const void *data, size_t bytes, int flags);
long recv(int fd, void *data, size_t bytes, int flags);
int poll(struct pollfd *fds, unsigned long count, int milliseconds);
int pthread_create(unsigned long *thread, const void *attributes, void *(*body)(void *), void *argument);
int pthread_mutex_lock(pthread_mutex_t *mutex);
int pthread_mutex_unlock(pthread_mutex_t *mutex);

#endif
