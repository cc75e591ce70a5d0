/* Keeps calls without their arguments' values, and recognises them by the bytes that are left. */
#include "daemon/exec/calls.h"

#include <xxhash.h>

enum { MAX_HASHED_BYTES = 512, MAX_FIXED_BYTES = 16 << 10, LOGIN_MILLISECONDS = 1000 };

/* Where a number or an array's data lies in the call. */
struct hole {
    size_t offset, bytes;
    uint8_t mask, bits; /* of its first byte, which must stay as they are */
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

/* The fixed bytes give every type, count and length, so a match is a whole call. */
static bool matches(const struct call *call, const uint8_t *bytes) {
    const char *fixed = call->fixed;
    size_t start = 0;
    for (const struct hole *hole = call->holes; hole < call->holes_end; hole++) {
        if (memcmp(bytes + start, fixed, hole->offset - start) != 0 ||
            (bytes[hole->offset] & hole->mask) != hole->bits)
            return false;
        fixed += hole->offset - start;
        start = hole->offset + hole->bytes;
    }
    return memcmp(bytes + start, fixed, call->length - start) == 0;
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
    request->fields = call->fields;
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
    if (body > 0)
        return (struct hole){
            offset + 1, body,
            body == sizeof(int64_t) && number.type == MSGPACK_OBJECT_POSITIVE_INTEGER ? 0x80 : 0,
            0};
    uint8_t mask = number.type == MSGPACK_OBJECT_POSITIVE_INTEGER ? 0x80 : 0xe0;
    return (struct hole){offset, number.type != MSGPACK_OBJECT_BOOLEAN, mask, call[offset] & mask};
}

static size_t find_holes(const struct request *request, struct hole *holes) {
    size_t count = 0;
    for (size_t i = 0; i < request->argument_count; i++) {
        const struct argument *argument = &request->arguments[i];
        for (int part = 0; part < argument->part_count; part++) {
            holes[count] = argument->kind == ARGUMENT_DATA
                               ? (struct hole){argument->parts[part],
                                               .bytes = description_bytes(&argument->description)}
                               : number_hole(request->session->call.start, argument->parts[part]);
            count += holes[count].bytes > 0;
        }
    }
    qsort(holes, count, sizeof *holes, compare_holes);
    return count;
}

/* Turns a place in the message into that in the call's own bytes. */
static void relocate(const struct call *call, const uint8_t *message, const char **text) {
    if (!*text)
        return;
    size_t offset = (size_t)((const uint8_t *)*text - message);
    *text = call->fixed + offset;
    for (const struct hole *hole = call->holes; hole < call->holes_end && hole->offset < offset;
         hole++)
        *text -= hole->bytes;
}

static void copy_request(struct call *call, const struct request *request) {
    const uint8_t *message = request->session->call.start;
    char *fixed = call->fixed;
    size_t start = 0;
    for (const struct hole *hole = call->holes; hole < call->holes_end; hole++) {
        fixed = mempcpy(fixed, message + start, hole->offset - start);
        start = hole->offset + hole->bytes;
    }
    memcpy(fixed, message + start, call->length - start);
    for (int field = 0; field < FIELD_COUNT; field++) {
        if (!request->fields.of[field] || field == FIELD_ARGS)
            continue;
        call->values[field] = *request->fields.of[field];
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
    }
}

void call_keep(struct request *request) {
    const struct session *session = request->session;
    if (request->trial || request->fields.of[FIELD_DATA])
        return;
    struct hole holes[2 * MAX_ARGUMENTS];
    size_t hole_count = find_holes(request, holes), fixed_bytes = session->call.length;
    for (size_t i = 0; i < hole_count; i++)
        fixed_bytes -= holes[i].bytes;
    size_t bytes = sizeof(struct call) + request->argument_count * sizeof(struct argument) +
                   hole_count * sizeof *holes + fixed_bytes;
    struct call *call = fixed_bytes <= MAX_FIXED_BYTES ? malloc(bytes) : NULL;
    if (!call)
        return;
    *call = (struct call){{request->source, session->call_hash, .bytes = bytes},
                          session->call.length,
                          request->logins ? now(session) + LOGIN_MILLISECONDS : UINT64_MAX,
                          (struct hole *)(call->arguments + request->argument_count),
                          .method = request->method,
                          .argument_count = request->argument_count};
    call->holes_end = mempcpy(call->holes, holes, hole_count * sizeof *holes);
    call->fixed = (char *)call->holes_end;
    copy_request(call, request);
    if (cache_add_call(session_cache(session), &call->cached))
        request->call = call;
    else
        free(call);
}
