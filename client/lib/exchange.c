/* Sends messages, awaits replies, and keeps account of the writes that no reply has confirmed. */
#include <inttypes.h>
#include <unistd.h>

#include "client/lib/connection.h"

enum { BATCH_BYTES = 64 << 10, REPLIES_BEFORE_MAILBOXES = 16 /* which cost as much to set up */ };

static bool lose(cx_connection *connection) {
    struct error *loss = &connection->loss;
    error_set(loss, ERROR_INTERRUPTED, "lost the connection to cxd: %s", connection->error.message);
    if (connection->late.count > 0)
        error_set(loss, ERROR_INTERRUPTED, "%s; before that it said: %s", loss->message,
                  connection->late.first.message);
    connection->late = (struct late_failures){0};
    link_close(&connection->link);
    connection->error = *loss;
    return false;
}

static bool read_refusal(const msgpack_object *kind, const msgpack_object *message,
                         struct error *refusal) {
    struct text name, text;
    if (!read_text(kind, "kind", &name, refusal) || !read_text(message, "message", &text, refusal))
        return false;
    int chosen;
    /* A later daemon may know more kinds. */
    if (!choice_parse(name, "kind", error_kind_names, ERROR_KIND_COUNT, &chosen, refusal) ||
        chosen == ERROR_NONE)
        chosen = ERROR_UNSUPPORTED;
    error_set(refusal, (enum error_kind)chosen, "%s", text.start);
    return true;
}

static const msgpack_object *item(const msgpack_object *array, uint32_t index) {
    bool present = array && array->type == MSGPACK_OBJECT_ARRAY && index < array->via.array.size;
    return present ? &array->via.array.ptr[index] : NULL;
}

static bool item_is(const msgpack_object *array, uint32_t index, uint64_t value) {
    const msgpack_object *found = item(array, index);
    return found && found->type == MSGPACK_OBJECT_POSITIVE_INTEGER && found->via.u64 == value;
}

static void note_notification(cx_connection *connection, const msgpack_object *notification) {
    const msgpack_object *method = item(notification, 1);
    if (!method || method->type != MSGPACK_OBJECT_STR || strcmp(method->via.str.ptr, "error") != 0)
        return;
    const msgpack_object *fields = item(item(notification, 2), 0);
    struct error refusal, ignored;
    int64_t number = 0;
    bool is_numbered = read_integer(map_find(fields, "request"), "request", &number, &ignored);
    if (number > 0 && (uint64_t)number == connection->mailbox_offer)
        return; /* the socket will do */
    read_refusal(map_find(fields, "kind"), map_find(fields, "message"), &refusal);
    connection->limited |= refusal.kind == ERROR_LIMIT;
    struct late_failures *late = &connection->late;
    if (late->count++ > 0)
        return;
    late->first = refusal;
    if (is_numbered)
        late->first_write = (uint64_t)number - connection->first_unwaited + 1;
}

/* Notes the notifications that have arrived, and stops at any other message, left in `reply`. */
static enum frame_state take_notifications(cx_connection *connection, struct error *error) {
    for (;;) {
        enum frame_state state = link_take(&connection->link, &connection->reply, error);
        if (state != FRAME_WHOLE || !item_is(&connection->reply.object, 0, MESSAGE_NOTIFICATION))
            return state;
        note_notification(connection, &connection->reply.object);
    }
}

static bool send_output(cx_connection *connection, int descriptor) {
    msgpack_sbuffer *output = &connection->output.buffer;
    bool may_post = connection->is_quiet && connection->leftovers.awaits_reply && descriptor < 0;
    connection->is_quiet &= output->size == 0;
    bool sent = (may_post && link_post(&connection->link, output->data, output->size)) ||
                link_send(&connection->link, output->data, output->size, &connection->output_sent,
                          descriptor, &connection->error);
    connection->leftovers.has_output = connection->patience.ran_out;
    if (connection->leftovers.has_output)
        return false;
    msgpack_sbuffer_clear(output);
    connection->output_sent = 0;
    if (sent)
        return true;
    struct error ignored;
    take_notifications(connection, &ignored);
    return lose(connection);
}

static bool lose_to_nonsense(cx_connection *connection) {
    error_set(&connection->error, ERROR_INVALID, "what came was not the reply that was due");
    return lose(connection);
}

bool connection_flush(cx_connection *connection) {
    if (!send_output(connection, -1))
        return false;
    return take_notifications(connection, &connection->error) == FRAME_PARTIAL ||
           lose_to_nonsense(connection);
}

static bool send_and_await_reply(cx_connection *connection, int descriptor) {
    connection->leftovers.awaits_reply = true;
    if (!send_output(connection, descriptor))
        return false;
    enum frame_state state;
    while ((state = take_notifications(connection, &connection->error)) == FRAME_PARTIAL) {
        if (!link_receive(&connection->link, &connection->error))
            return !connection->patience.ran_out && lose(connection);
    }
    connection->leftovers.awaits_reply = false;
    if (state == FRAME_BAD)
        return lose(connection);
    const msgpack_object *reply = &connection->reply.object;
    if (!item_is(reply, 0, MESSAGE_REPLY) ||
        !item_is(reply, 1, (uint32_t)(connection->messages - 1)) || !item(reply, 3))
        return lose_to_nonsense(connection);
    connection->is_quiet = true;
    connection->replies++;
    connection->unconfirmed = 0;
    connection->outgoing_used = 0;
    const msgpack_object *refusal = item(reply, 2);
    if (refusal->type == MSGPACK_OBJECT_NIL) {
        connection->result = item(reply, 3);
        return true;
    }
    if (!read_refusal(item(refusal, 0), item(refusal, 1), &connection->error))
        return lose_to_nonsense(connection);
    connection->limited |= connection->error.kind == ERROR_LIMIT;
    return false;
}

msgpack_packer *message_begin(cx_connection *connection, const char *method, size_t field_count,
                              enum exchange exchange) {
    msgpack_packer *packer = &connection->output.packer;
    connection->result = NULL;
    connection->message_start = connection->output.buffer.size;
    if (exchange == EXCHANGE_UNWAITED_WRITE) {
        msgpack_pack_array(packer, 3);
        msgpack_pack_int(packer, MESSAGE_NOTIFICATION);
    } else {
        msgpack_pack_array(packer, 4);
        msgpack_pack_int(packer, MESSAGE_REQUEST);
        msgpack_pack_uint32(packer, (uint32_t)connection->messages);
    }
    pack_string(packer, method);
    msgpack_pack_array(packer, 1);
    msgpack_pack_map(packer, field_count);
    return packer;
}

void message_withdraw(cx_connection *connection) {
    connection->output.buffer.size = connection->message_start;
    connection->output.failed = false;
}

/* The daemon would hang up on a message that is too long. */
static bool message_end(cx_connection *connection) {
    size_t length = connection->output.buffer.size - connection->message_start;
    if (connection->output.failed) {
        error_set(&connection->error, ERROR_NO_MEMORY, "no memory for the request");
    } else if (length > MAX_MESSAGE_BYTES) {
        error_set(&connection->error, ERROR_LIMIT,
                  "a message of %zu bytes is past the limit of %d MiB", length,
                  MAX_MESSAGE_BYTES >> 20);
    } else {
        connection->messages++;
        return true;
    }
    message_withdraw(connection);
    return false;
}

bool message_send(cx_connection *connection, enum exchange exchange, int descriptor) {
    if (!message_end(connection))
        return false;
    connection->unconfirmed += exchange != EXCHANGE_READ;
    if (exchange != EXCHANGE_UNWAITED_WRITE) {
        connection->waited = true;
        return send_and_await_reply(connection, descriptor);
    }
    bool held = connection->batch_depth > 0 && connection->output.buffer.size < BATCH_BYTES;
    return held || connection_flush(connection);
}

bool message_send_aside(cx_connection *connection, int descriptor) {
    if (!message_end(connection))
        return false;
    bool done = send_and_await_reply(connection, descriptor);
    connection->first_unwaited++;
    connection->result = NULL;
    return done;
}

static bool may_go_on(const cx_connection *connection) {
    return connection->link.socket >= 0 && !connection->patience.ran_out;
}

/* Nobody wants these replies, so refusals are dropped too. */
static bool finish_leftovers(cx_connection *connection) {
    struct leftovers *leftovers = &connection->leftovers;
    if (leftovers->awaits_reply)
        send_and_await_reply(connection, -1);
    else if (leftovers->has_output)
        connection_flush(connection);
    while (leftovers->stray_buffers && may_go_on(connection)) {
        pack_integer_field(message_begin(connection, "detach", 1, EXCHANGE_READ), "buffer",
                           __builtin_ctzll(leftovers->stray_buffers));
        leftovers->stray_buffers &= leftovers->stray_buffers - 1;
        message_send_aside(connection, -1);
    }
    connection->result = NULL;
    return may_go_on(connection);
}

/* It is not waited for, since the caller's arguments may lie in the last reply. A daemon that
 * refuses them never opens one. */
static bool offer_mailboxes(cx_connection *connection) {
    struct region region;
    struct error ignored;
    if (connection->mailbox_offer || connection->replies < REPLIES_BEFORE_MAILBOXES ||
        !connection->is_quiet || connection->output.buffer.size > 0 ||
        connection->link.spin_nanoseconds == 0)
        return true;
    connection->mailbox_offer = UINT64_MAX; /* it is tried once */
    if (!region_create(&region, sizeof(struct mailboxes), &ignored))
        return true;
    connection->link.mailboxes = (struct mailboxes *)region.bytes;
    message_begin(connection, "mailboxes", 0, EXCHANGE_UNWAITED_WRITE);
    bool is_packed = message_end(connection);
    if (is_packed) {
        connection->mailbox_offer = connection->messages - 1;
        connection->first_unwaited++;
    }
    bool goes_on = !is_packed || send_output(connection, region.descriptor);
    close(region.descriptor);
    return goes_on;
}

bool connection_ready(cx_connection *connection) {
    connection->result = NULL;
    connection->waited = connection->patience.ran_out = false;
    if (connection->link.socket >= 0)
        return finish_leftovers(connection) && offer_mailboxes(connection);
    connection->error = connection->loss;
    return false;
}

static cx_status report_late_failures(cx_connection *connection, bool done) {
    struct late_failures *late = &connection->late;
    struct error *error = &connection->error;
    struct error own = *error;
    error_set(error, late->first.kind, "write %" PRIu64 " of those not waited for failed: %s",
              late->first_write, late->first.message);
    if (late->count > 1)
        error_set(error, error->kind, "%s (and %" PRIu64 " more failed)", error->message,
                  late->count - 1);
    if (!done)
        error_set(error, error->kind, "%s; this call failed too: %s", error->message, own.message);
    *late = (struct late_failures){0};
    return (cx_status)error->kind;
}

_Static_assert((int)CX_INVALID == ERROR_INVALID && (int)CX_ABORTED == ERROR_ABORTED,
               "a kind of error is its own status");

cx_status connection_conclude(cx_connection *connection, bool done) {
    if (connection->link.socket < 0)
        return CX_DISCONNECTED;
    if (connection->patience.ran_out)
        return CX_CANCELLED;
    if (connection->waited) {
        connection->first_unwaited = connection->messages;
        if (connection->late.count > 0)
            return report_late_failures(connection, done);
    }
    if (!done)
        return (cx_status)connection->error.kind;
    connection->error.message[0] = '\0';
    return CX_OK;
}
