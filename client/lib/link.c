/* Moves bytes over the daemon's socket. */
#include "client/lib/link.h"

#include <errno.h>
#include <poll.h>
#include <sched.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/random.h>
#include <time.h>
#include <unistd.h>

#include "proto/descriptors.h"
#include "proto/integers.h"

enum {
    DEFAULT_SPIN_MICROSECONDS = 2000,
    MAX_SPIN_MICROSECONDS = 1000 * 1000 * 1000,
    YIELD_NANOSECONDS = 1000,
    MAIL_NANOSECONDS = 10 * 1000 * 1000, /* since only the socket tells that the daemon has gone */
    PATIENCE_MILLISECONDS = 100,
    READ_BYTES = sizeof(struct mailbox),
    /* Room for the largest inline result with its envelope, and for a very long list. */
    MAX_REPLY_BYTES = 1 << 30,
};

static bool read_spin(struct link *link, struct error *error) {
    long microseconds = DEFAULT_SPIN_MICROSECONDS;
    const char *setting = getenv("CXD_SPIN_US");
    if (setting && *setting) {
        char *end;
        microseconds = strtol(setting, &end, 10);
        if (*end || microseconds < 0 || microseconds > MAX_SPIN_MICROSECONDS)
            return FAIL(error, ERROR_INVALID, "CXD_SPIN_US must be a number from 0 to %d, not %s",
                        MAX_SPIN_MICROSECONDS, quote(text_of(setting)).string);
    }
    link->spin_nanoseconds = (int64_t)microseconds * 1000;
    return true;
}

/* The name is random, since a daemon may serve several network namespaces. Without one, the
 * connection serves all the same, but cannot cancel its own requests. */
static void bind_name(struct link *link, int socket) {
    struct sockaddr_un own = {.sun_family = AF_UNIX};
    unsigned long long number = 0;
    getrandom(&number, sizeof number, GRND_NONBLOCK);
    size_t length = (size_t)snprintf(link->name, sizeof link->name, "cxclient-%016llx", number);
    memcpy(own.sun_path + 1, link->name, length);
    if (bind(socket, (const struct sockaddr *)&own,
             (socklen_t)(offsetof(struct sockaddr_un, sun_path) + 1 + length)) != 0)
        link->name[0] = '\0';
}

/* Returns the socket, or -1 with errno set. */
static int dial(struct link *link, const struct sockaddr_un *address) {
    int result;
    int dialled = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);
    if (dialled < 0)
        return -1;
    bind_name(link, dialled);
    link->address = *address;
    do {
        result = connect(dialled, (const struct sockaddr *)address, sizeof *address);
    } while (result != 0 && errno == EINTR);
    if (result == 0)
        return dialled;
    int cause = errno;
    close(dialled);
    errno = cause;
    return -1;
}

static bool dial_first(struct link *link, const char *path, struct error *error) {
    struct sockaddr_un addresses[MAX_DEFAULT_ADDRESSES];
    if (path && !address_of(path, addresses, error))
        return false;
    int count = path ? 1 : default_addresses(addresses);
    error_set(error, ERROR_NOT_FOUND, "cannot reach cxd");
    for (int i = 0; i < count; i++) {
        link->socket = dial(link, &addresses[i]);
        if (link->socket >= 0)
            return true;
        error_set(error, ERROR_NOT_FOUND, "%s %sat %s (%s)", error->message, i ? "or " : "",
                  addresses[i].sun_path, strerror(errno));
    }
    return false;
}

bool link_open(struct link *link, const char *path, struct patience *patience,
               struct error *error) {
    *link = (struct link){.socket = -1, .patience = patience};
    if (!read_spin(link, error) || !dial_first(link, path, error))
        return false;
    link->zone = msgpack_zone_new(MSGPACK_ZONE_CHUNK_SIZE);
    if (link->zone)
        return true;
    link_close(link);
    return FAIL(error, ERROR_NO_MEMORY, "no memory for a connection");
}

void link_close(struct link *link) {
    if (link->socket >= 0)
        close(link->socket);
    if (link->mailboxes)
        munmap(link->mailboxes, sizeof *link->mailboxes);
    free(link->input);
    msgpack_zone_free(link->zone);
    *link = (struct link){.socket = -1};
}

static bool make_input_room(struct link *link, struct error *error) {
    if (link->taken > 0) {
        link->filled -= link->taken;
        memmove(link->input, link->input + link->taken, link->filled);
        link->taken = 0;
    }
    if (link->capacity - link->filled >= READ_BYTES)
        return true;
    size_t capacity = 2 * (link->capacity + READ_BYTES);
    uint8_t *input = realloc(link->input, capacity);
    if (!input)
        return FAIL(error, ERROR_NO_MEMORY, "no memory for a reply");
    link->input = input;
    link->capacity = capacity;
    return true;
}

enum arrival { ARRIVED, NOTHING_YET, ENDED };

static enum arrival read_once(struct link *link, int flags, struct error *error) {
    if (!make_input_room(link, error))
        return ENDED;
    ssize_t count =
        recv(link->socket, link->input + link->filled, link->capacity - link->filled, flags);
    if (count > 0) {
        link->filled += (size_t)count;
        return ARRIVED;
    }
    if (count < 0 && (errno == EAGAIN || errno == EINTR))
        return NOTHING_YET;
    error_set(error, ERROR_INTERRUPTED, "%s", count == 0 ? "it hung up" : strerror(errno));
    return ENDED;
}

static int64_t now_nanoseconds(void) {
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return (int64_t)time.tv_sec * 1000000000 + time.tv_nsec;
}

/* May return with nothing ready. */
static bool await_events(struct link *link, struct pollfd *watch, struct error *error) {
    struct patience *patience = link->patience;
    int ready = poll(watch, 1, patience->keep_waiting ? PATIENCE_MILLISECONDS : -1);
    if (ready < 0 && errno != EINTR)
        return FAIL(error, ERROR_INTERRUPTED, "%s", strerror(errno));
    if (ready > 0 || !patience->keep_waiting || patience->keep_waiting(patience->context))
        return true;
    patience->ran_out = true;
    return FAIL(error, ERROR_INTERRUPTED,
                "the wait was cancelled, and the request may still take effect");
}

static int64_t spin_length(const struct link *link) {
    int64_t most = link->patience->keep_waiting ? PATIENCE_MILLISECONDS * 1000000 : INT64_MAX;
    return link->spin_nanoseconds < most ? link->spin_nanoseconds : most;
}

bool link_post(struct link *link, const char *bytes, size_t length) {
    struct error met_again_by_reading;
    if (!link->mailboxes || !make_input_room(link, &met_again_by_reading))
        return false;
    mailbox_open(&link->mailboxes->replies);
    link->expects_mail = mailbox_post(&link->mailboxes->requests, bytes, length);
    if (!link->expects_mail)
        mailbox_close(&link->mailboxes->replies, link->input + link->filled);
    return link->expects_mail;
}

static enum arrival await_mail(struct link *link, int64_t deadline) {
    struct mailbox *mailbox = &link->mailboxes->replies;
    int64_t yielded = 0;
    for (int64_t now; mailbox_is_open(mailbox) && (now = now_nanoseconds()) < deadline;) {
        if (now - yielded > YIELD_NANOSECONDS && sched_yield() == 0)
            yielded = now_nanoseconds();
    }
    size_t length = mailbox_close(mailbox, link->input + link->filled);
    link->expects_mail = false;
    link->filled += length;
    return length ? ARRIVED : NOTHING_YET;
}

/* Waking from sleep takes longer than a small request does, so look a while before sleeping.
 * Yielding first lets a daemon that shares this core answer before the first look. */
bool link_receive(struct link *link, struct error *error) {
    int64_t start = now_nanoseconds(), deadline = start + spin_length(link);
    enum arrival arrival = link->expects_mail
                               ? await_mail(link, lesser(deadline, start + MAIL_NANOSECONDS))
                               : NOTHING_YET;
    while (arrival == NOTHING_YET && now_nanoseconds() < deadline) {
        sched_yield();
        arrival = read_once(link, MSG_DONTWAIT, error);
    }
    bool is_patient = !link->patience->keep_waiting;
    while (arrival == NOTHING_YET &&
           (is_patient || await_events(link, &(struct pollfd){link->socket, POLLIN, 0}, error)))
        arrival = read_once(link, is_patient ? 0 : MSG_DONTWAIT, error);
    return arrival == ARRIVED;
}

static bool await_output_room(struct link *link, struct error *error) {
    struct pollfd watch = {.fd = link->socket, .events = POLLIN | POLLOUT};
    return await_events(link, &watch, error) &&
           (!(watch.revents & POLLIN) || read_once(link, MSG_DONTWAIT, error) != ENDED);
}

bool link_send(struct link *link, const char *bytes, size_t length, size_t *sent, int descriptor,
               struct error *error) {
    while (*sent < length) {
        ssize_t count = send_with_descriptor(link->socket, bytes + *sent, length - *sent,
                                             *sent ? -1 : descriptor);
        if (count >= 0) {
            *sent += (size_t)count;
        } else if (errno != EAGAIN && errno != EINTR) {
            error_set(error, ERROR_INTERRUPTED, "%s", strerror(errno));
            read_once(link, MSG_DONTWAIT, error); /* The daemon may have said why it hung up. */
            return false;
        } else if (!await_output_room(link, error)) {
            return false;
        }
    }
    return true;
}

/* The unpacker bounds the depth. */
static bool terminate_strings(msgpack_object *object, msgpack_zone *zone) {
    bool done = true;
    if (object->type == MSGPACK_OBJECT_STR) {
        msgpack_object_str *string = &object->via.str;
        char *copy = msgpack_zone_malloc(zone, (size_t)string->size + 1);
        if (!copy)
            return false;
        memcpy(copy, string->ptr, string->size);
        copy[string->size] = '\0';
        string->ptr = copy;
    } else if (object->type == MSGPACK_OBJECT_ARRAY) {
        for (uint32_t i = 0; done && i < object->via.array.size; i++)
            done = terminate_strings(&object->via.array.ptr[i], zone);
    } else if (object->type == MSGPACK_OBJECT_MAP) {
        for (uint32_t i = 0; done && i < object->via.map.size; i++)
            done = terminate_strings(&object->via.map.ptr[i].val, zone);
    }
    return done;
}

enum frame_state link_take(struct link *link, struct message *message, struct error *error) {
    if (link->taken == link->filled)
        return FRAME_PARTIAL;
    const uint8_t *bytes = link->input + link->taken;
    enum frame_state state = frame_scan(&link->scan, bytes, link->filled - link->taken,
                                        MAX_REPLY_BYTES, MAX_REPLY_BYTES, error);
    if (state != FRAME_WHOLE)
        return state;
    *message = (struct message){.bytes = bytes, .length = link->scan.length};
    link->taken += message->length;
    link->scan = (struct frame_scan){0};
    msgpack_zone_clear(link->zone);
    if (msgpack_unpack((const char *)bytes, message->length, NULL, link->zone, &message->object) ==
            MSGPACK_UNPACK_SUCCESS &&
        terminate_strings(&message->object, link->zone))
        return FRAME_WHOLE;
    error_set(error, ERROR_NO_MEMORY, "a reply could not be unpacked");
    return FRAME_BAD;
}
