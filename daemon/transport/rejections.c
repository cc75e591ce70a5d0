/* However many clients are refused, they hold only a few descriptors. */
#include "daemon/transport/rejections.h"

#include <sys/socket.h>
#include <unistd.h>

#include "daemon/exec/session.h"

enum { LINGER_MILLISECONDS = 2000 };

static void close_oldest(struct rejections *rejections, int count) {
    for (int i = 0; i < count; i++)
        close(rejections->sockets[i]);
    rejections->count -= count;
    memmove(rejections->sockets, rejections->sockets + count,
            (size_t)rejections->count * sizeof(int));
}

static void on_linger_over(uv_timer_t *timer) {
    struct rejections *rejections = timer->data;
    close_oldest(rejections, rejections->count);
}

void rejections_open(struct rejections *rejections, uv_loop_t *loop) {
    rejections->count = 0;
    uv_timer_init(loop, &rejections->timer);
    rejections->timer.data = rejections;
}

/* A new socket has room for so short a message. */
static void tell(int socket, const struct error *reason) {
    struct writer message;
    writer_init(&message);
    pack_error_notification(&message.packer, reason, 0);
    if (!message.failed)
        send(socket, message.buffer.data, message.buffer.size, MSG_NOSIGNAL);
    writer_release(&message);
    shutdown(socket, SHUT_WR);
}

void rejections_add(struct rejections *rejections, int socket, const struct error *reason) {
    tell(socket, reason);
    if (rejections->count == LINGERING_SOCKETS)
        close_oldest(rejections, 1);
    rejections->sockets[rejections->count++] = socket;
    uv_timer_start(&rejections->timer, on_linger_over, LINGER_MILLISECONDS, 0);
}

void rejections_close(struct rejections *rejections) {
    close_oldest(rejections, rejections->count);
    uv_close((uv_handle_t *)&rejections->timer, NULL);
}
