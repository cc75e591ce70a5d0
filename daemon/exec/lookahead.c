/* Follows a request's results through later messages, by the names that their texts mention. */
#include "daemon/exec/lookahead.h"

#include "proto/frame.h"
#include "proto/syntax/syntax.h"

enum { HASH_BITS = 4096 };

struct flow {
    bool derives[HASH_BITS]; /* from the request, by a name's hash; a collision only spares it */
    struct arena arena;
    /* Of the present message. */
    const msgpack_object *fields;
    bool reads_derived, writes_lasting;
};

static const msgpack_object *item_from_end(const msgpack_object *list, uint32_t place) {
    bool has_it = list && list->type == MSGPACK_OBJECT_ARRAY && list->via.array.size >= place;
    return has_it ? &list->via.array.ptr[list->via.array.size - place] : NULL;
}

static bool calls(const msgpack_object *message, const char *method) {
    struct text name;
    struct error ignored;
    return read_text(item_from_end(message, 2), "method", &name, &ignored) && text_is(name, method);
}

static bool unpack(struct message_bytes frame, msgpack_unpacked *message) {
    return msgpack_unpack_next(message, (const char *)frame.start, frame.length, NULL) ==
           MSGPACK_UNPACK_SUCCESS;
}

bool frame_is_about_jobs(struct message_bytes frame) {
    msgpack_unpacked message = {0};
    bool is_about =
        unpack(frame, &message) && (calls(&message.data, "jobs") || calls(&message.data, "cancel"));
    msgpack_unpacked_destroy(&message);
    return is_about;
}

bool request_writes_only_own_names(const struct request *request) {
    bool writes = false;
    for (const struct lock *lock = request->lock_set.locks; lock; lock = lock->next_of_owner) {
        if (lock->access != ACCESS_READ && lock->entry->names != &request->session->own_names)
            return false;
        writes |= lock->access != ACCESS_READ;
    }
    return writes;
}

static bool *derived_flag(struct flow *flow, struct text name) {
    unsigned hash;
    HASH_FNV(name.start, name.length, hash);
    return &flow->derives[hash % HASH_BITS];
}

/* An argument may stand for an array of another name. */
static struct text resolve(const struct flow *flow, struct text name) {
    char key[MAX_NAME_LENGTH + 1];
    struct error ignored;
    snprintf(key, sizeof key, "%.*s", (int)name.length, name.start);
    read_text(map_find(map_find(flow->fields, "args"), key), key, &name, &ignored);
    return name;
}

/* Fails for a text that it cannot follow. */
static bool follow_text(struct flow *flow, const char *field, enum grammar grammar,
                        bool may_write) {
    struct text text;
    struct parsed parsed;
    struct error ignored;
    if (!read_text(map_find(flow->fields, field), field, &text, &ignored))
        return true;
    if (!parse(&flow->arena, text, grammar, &parsed, &ignored))
        return false;
    for (const struct mention *mention = parsed.mentions; mention; mention = mention->next) {
        struct text name = resolve(flow, mention->name);
        if (name.length == 0 || name.start[0] != '_')
            flow->writes_lasting |= may_write && mention->written;
        else
            flow->reads_derived |=
                *derived_flag(flow, name) || memchr(name.start, '@', name.length);
    }
    for (const struct mention *mention = parsed.mentions; mention && flow->reads_derived;
         mention = mention->next)
        *derived_flag(flow, resolve(flow, mention->name)) |= may_write && mention->written;
    return true;
}

static bool message_is_fed(struct flow *flow, const msgpack_object *message) {
    if (!calls(message, "eval") && !calls(message, "scatter") && !calls(message, "put") &&
        !calls(message, "convert"))
        return false;
    flow->fields = item_from_end(item_from_end(message, 1), 1);
    flow->reads_derived = flow->writes_lasting = false;
    /* Sources come before their targets. */
    bool is_clear = follow_text(flow, "text", GRAMMAR_STATEMENTS, true) &&
                    follow_text(flow, "values", GRAMMAR_EXPRESSION, false) &&
                    follow_text(flow, "target", GRAMMAR_TARGET, true) &&
                    follow_text(flow, "name", GRAMMAR_TARGET, !map_find(flow->fields, "into")) &&
                    follow_text(flow, "into", GRAMMAR_TARGET, true);
    arena_release(&flow->arena);
    return !is_clear || (flow->reads_derived && flow->writes_lasting);
}

bool request_feeds_later_write(const struct request *request, struct message_bytes later) {
    struct flow flow = {0};
    for (const struct lock *lock = request->lock_set.locks; lock; lock = lock->next_of_owner)
        *derived_flag(&flow, text_of(lock->entry->name)) |= lock->access != ACCESS_READ;
    bool feeds = false;
    while (!feeds && later.length > 0) {
        struct frame_scan scan = {0};
        struct error ignored;
        if (frame_scan(&scan, later.start, later.length, MAX_MESSAGE_BYTES, MAX_MESSAGE_VALUES,
                       &ignored) != FRAME_WHOLE)
            break;
        msgpack_unpacked message = {0};
        feeds = !unpack((struct message_bytes){later.start, scan.length}, &message) ||
                message_is_fed(&flow, &message.data);
        msgpack_unpacked_destroy(&message);
        later = (struct message_bytes){later.start + scan.length, later.length - scan.length};
    }
    return feeds;
}
