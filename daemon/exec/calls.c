/* Keeps calls, and recognises them by the bytes around their arguments' values. */
#include "daemon/exec/calls.h"

#include <xxhash.h>

enum { MAX_HASHED_BYTES = 512, MAX_KEPT_BYTES = 80 << 10, LOGIN_MILLISECONDS = 1000 };

/* Where a number or an array's data lies in the call. */
struct hole {
    size_t offset, bytes;
    uint8_t mask; /* the bits of its first byte that must stay as they are */
};

/* Of what precedes the arguments, which clients usually send last. */
uint64_t call_hash(const struct session *session) {
    static const uint8_t key[] = {0xa4, 'a', 'r', 'g', 's'};
    struct message_bytes call = session->call;
    const uint8_t *limit =
        call.start + (call.length < MAX_HASHED_BYTES ? call.length : MAX_HASHED_BYTES);
    const uint8_t *end = call.start;
    while ((end = memchr(end, *key, (size_t)(limit - end))) && end + sizeof key <= limit &&
           memcmp(end, key, sizeof key) != 0)
        end++;
    return XXH3_64bits_withSeed(call.start, (size_t)((end ? end : limit) - call.start),
                                (uintptr_t)session->user + call.length);
}

/* The bytes around the holes give every type, count and length, so a match is a whole call. */
static bool matches(const struct call *call, const uint8_t *bytes) {
    size_t start = 0;
    for (const struct hole *hole = call->holes; hole < call->holes_end; hole++) {
        if (memcmp(bytes + start, call->bytes + start, hole->offset - start) != 0 ||
            (bytes[hole->offset] ^ call->bytes[hole->offset]) & hole->mask)
            return false;
        start = hole->offset + hole->bytes;
    }
    return memcmp(bytes + start, call->bytes + start, call->length - start) == 0;
}

static uint64_t now(const struct session *session) {
    return uv_now(session->shared->directory.work_queue.loop);
}

struct call *call_find(const struct session *session) {
    uint64_t hash = session->call_hash;
    struct cached_call *cached = session_cache(session)->calls[hash % CACHE_BUCKETS];
    for (; cached; cached = cached->same_bucket) {
        struct call *call = (struct call *)cached;
        if (cached->hash == hash && cached->source->owner == &session->user->account &&
            call->length <= session->call.length && now(session) < call->expiry &&
            matches(call, session->call.start))
            return call;
    }
    return NULL;
}

void call_apply(struct call *call, struct request *request) {
    request->call = call;
    request->method = call->method;
    request->fields = &call->fields;
    request->arguments = call->arguments;
    request->argument_count = call->argument_count;
    request->source = cache_hold(session_cache(request->session), call->cached.source);
}

static int compare_holes(const void *first, const void *second) {
    return ((const struct hole *)first)->offset < ((const struct hole *)second)->offset ? -1 : 1;
}

/* A small integer is its own tag, and a large one must stay below 2^63. */
static struct hole number_hole(const uint8_t *call, size_t offset) {
    msgpack_object number;
    size_t body = unpack_header(call + offset, &number) - 1;
    bool is_whole = number.type == MSGPACK_OBJECT_POSITIVE_INTEGER;
    if (body > 0)
        return (struct hole){offset + 1, body, is_whole && body == sizeof(int64_t) ? 0x80 : 0};
    return (struct hole){offset, number.type != MSGPACK_OBJECT_BOOLEAN, is_whole ? 0x80 : 0xe0};
}

static void add_holes(struct call *call, const struct argument *argument) {
    for (const size_t *part = argument->parts; part < argument->parts + argument->part_count;
         part++) {
        *call->holes_end = argument->kind == ARGUMENT_DATA
                               ? (struct hole){*part, description_bytes(&argument->description), 0}
                               : number_hole(call->bytes, *part);
        call->holes_end += call->holes_end->bytes > 0;
    }
}

/* Turns a place in the message into that in the call's own bytes. */
static void relocate(const struct call *call, const uint8_t *message, const char **text) {
    if (*text)
        *text = (const char *)call->bytes + ((const uint8_t *)*text - message);
}

static void copy_request(struct call *call, const struct request *request) {
    const uint8_t *message = request->session->call.start;
    for (int field = 0; field < FIELD_COUNT; field++) {
        if (!request->fields->of[field] || field == FIELD_ARGS)
            continue;
        call->values[field] = *request->fields->of[field];
        call->fields.of[field] = &call->values[field];
        if (call->values[field].type == MSGPACK_OBJECT_STR)
            relocate(call, message, &call->values[field].via.str.ptr);
    }
    for (size_t i = 0; i < call->argument_count; i++) {
        struct argument *argument = &call->arguments[i];
        *argument = request->arguments[i];
        relocate(call, message, &argument->name.start);
        relocate(call, message, &argument->resident.name.start);
        relocate(call, message, &argument->resident.spelling.start);
        relocate(call, message, &argument->assumed.start);
        add_holes(call, argument);
    }
    qsort(call->holes, (size_t)(call->holes_end - call->holes), sizeof *call->holes, compare_holes);
}

void call_keep(struct request *request) {
    const struct session *session = request->session;
    size_t count = request->argument_count, length = session->call.length;
    size_t bytes =
        sizeof(struct call) + count * (sizeof(struct argument) + 2 * sizeof(struct hole)) + length;
    bool may_keep = !request->trial && !request->fields->of[FIELD_DATA] && length <= MAX_KEPT_BYTES;
    struct call *call = may_keep ? malloc(bytes) : NULL;
    if (!call)
        return;
    struct hole *holes = (struct hole *)(call->arguments + count);
    *call = (struct call){{request->source, session->call_hash, .bytes = bytes},
                          memcpy(holes + 2 * count, session->call.start, length),
                          length,
                          holes,
                          holes,
                          request->logins ? now(session) + LOGIN_MILLISECONDS : UINT64_MAX,
                          request->method,
                          .argument_count = count};
    copy_request(call, request);
    if (cache_add_call(session_cache(session), &call->cached))
        request->call = call;
    else
        free(call);
}
