#include "memory/handover.h"

#include "memory/thread.h"

#include <errno.h>
#include <inttypes.h>
#include <pthread.h>
#include <stddef.h>
#include <stdio.h>
#include <string.h>
#include <sys/random.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

enum { QUESTION_SECONDS = 5, ANSWER_SECONDS = 60 };

typedef union Control {
    struct cmsghdr header;
    char bytes[CMSG_SPACE(sizeof(int))];
} Control;

static struct {
    pthread_mutex_t lock;
    uint64_t name;
    int socket;
    HandoverService *service;
} server = {.lock = PTHREAD_MUTEX_INITIALIZER};

static socklen_t fill_address(struct sockaddr_un *address, uint64_t name) {
    *address = (struct sockaddr_un){.sun_family = AF_UNIX};
    int length =
        snprintf(address->sun_path + 1, sizeof address->sun_path - 1, "warpsan-%016" PRIx64, name);
    return (socklen_t)(offsetof(struct sockaddr_un, sun_path) + 1 + (size_t)length);
}

/* An abstract socket has no permissions, so each side checks the other. */
static bool admit(int connection, int seconds) {
    struct ucred peer;
    socklen_t size = sizeof peer;
    struct timeval patience = {.tv_sec = seconds};
    return getsockopt(connection, SOL_SOCKET, SO_PEERCRED, &peer, &size) == 0 &&
           peer.uid == geteuid() &&
           setsockopt(connection, SOL_SOCKET, SO_RCVTIMEO, &patience, sizeof patience) == 0;
}

static void answer(int connection) {
    HandoverMessage message;
    if (!admit(connection, QUESTION_SECONDS) ||
        recv(connection, &message, sizeof message, MSG_WAITALL) != sizeof message)
        return;
    int descriptor = server.service(&message);
    if (descriptor < 0)
        return;
    Control control = {.header = {.cmsg_len = CMSG_LEN(sizeof descriptor),
                                  .cmsg_level = SOL_SOCKET,
                                  .cmsg_type = SCM_RIGHTS}};
    memcpy(CMSG_DATA(&control.header), &descriptor, sizeof descriptor);
    struct msghdr packet = {.msg_iov = &(struct iovec){&message, sizeof message},
                            .msg_iovlen = 1,
                            .msg_control = &control,
                            .msg_controllen = sizeof control};
    sendmsg(connection, &packet, MSG_NOSIGNAL);
    close(descriptor);
}

static void *serve(void *unused) {
    for (;;) {
        int connection = accept4(server.socket, NULL, NULL, SOCK_CLOEXEC);
        if (connection >= 0) {
            answer(connection);
            close(connection);
        } else if (errno == EBADF || errno == ENOTSOCK || errno == EINVAL) {
            return unused; /* the program has closed our socket */
        } else {
            usleep(10000);
        }
    }
}

/* A child that kept the socket would leave callers waiting once the parent has gone. */
static void close_in_child(void) {
    if (server.name)
        close(server.socket);
    server.name = 0;
}

static void start(HandoverService *service) {
    uint64_t name;
    if (getrandom(&name, sizeof name, 0) != sizeof name)
        return;
    name |= 1;
    struct sockaddr_un address;
    socklen_t length = fill_address(&address, name);
    server.service = service;
    server.socket = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);
    if (server.socket < 0)
        return;
    if (bind(server.socket, (struct sockaddr *)&address, length) != 0 ||
        listen(server.socket, SOMAXCONN) != 0 || !thread_start(serve, "warpsan-ipc")) {
        close(server.socket);
        return;
    }
    server.name = name;
    pthread_atfork(NULL, NULL, close_in_child);
}

uint64_t handover_serve(HandoverService *service) {
    thread_lock(&server.lock);
    if (!server.name)
        start(service);
    uint64_t name = server.name;
    thread_unlock(&server.lock);
    return name;
}

static int receive(int connection, HandoverMessage *message) {
    Control control;
    struct msghdr packet = {.msg_iov = &(struct iovec){message, sizeof *message},
                            .msg_iovlen = 1,
                            .msg_control = &control,
                            .msg_controllen = CMSG_LEN(sizeof(int))};
    ssize_t length = TEMP_FAILURE_RETRY(recvmsg(connection, &packet, MSG_CMSG_CLOEXEC));
    const struct cmsghdr *header = length > 0 ? CMSG_FIRSTHDR(&packet) : NULL;
    if (!header || header->cmsg_type != SCM_RIGHTS || header->cmsg_len != CMSG_LEN(sizeof(int)))
        return -1;
    int descriptor;
    memcpy(&descriptor, CMSG_DATA(header), sizeof descriptor);
    if (length == sizeof *message)
        return descriptor;
    close(descriptor);
    return -1;
}

int handover_ask(uint64_t name, HandoverMessage *message) {
    struct sockaddr_un address;
    socklen_t length = fill_address(&address, name);
    int connection = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0), descriptor = -1;
    if (connection < 0)
        return -1;
    if (TEMP_FAILURE_RETRY(connect(connection, (struct sockaddr *)&address, length)) == 0 &&
        admit(connection, ANSWER_SECONDS) &&
        send(connection, message, sizeof *message, MSG_NOSIGNAL) == sizeof *message)
        descriptor = receive(connection, message);
    close(connection);
    return descriptor;
}
