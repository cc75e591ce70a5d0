/* Recognises a repeated small scatter by the bytes around its data. */
#include "daemon/exec/shortcuts.h"

#include <utlist.h>

#include "daemon/exec/batching.h"
#include "daemon/exec/trace.h"

enum { MAX_SHORTCUTS = 32, MAX_FIXED_BYTES = 1024, LONGEST_ENVELOPE = 11 };

/* The first bytes of msgpack's forms. */
enum {
    ARRAY_OF_3 = 0x93,
    ARRAY_OF_4 = 0x94,
    MAX_FIXED_INTEGER = 0x7f,
    UINT_8 = 0xcc,
    UINT_64 = 0xcf
};

/* Where one input lies in the call. */
struct hole {
    size_t offset;
    int input;
};

struct shortcut {
    struct small_scatter *small;
    struct names *names;
    char name[MAX_NAME_LENGTH];
    size_t name_length;
    uint64_t generation; /* at which the target had this storage, and allowed this session */

    size_t call_length;
    struct hole holes[SMALL_INPUTS]; /* in order */
    struct shortcut *prev, *next;
    uint8_t fixed[]; /* the call without its holes */
};

/* Reads an envelope of the usual form, and returns what follows: the call, and any more messages.
 * Any other has no call here. */
static struct message_bytes split_call(struct message_bytes message, struct envelope *envelope) {
    const uint8_t *bytes = message.start;
    size_t used = 2;
    if (message.length < LONGEST_ENVELOPE)
        return (struct message_bytes){0};
    envelope->wants_reply = bytes[0] == ARRAY_OF_4;
    envelope->id = 0;
    if ((!envelope->wants_reply && bytes[0] != ARRAY_OF_3) ||
        bytes[1] != (envelope->wants_reply ? MESSAGE_REQUEST : MESSAGE_NOTIFICATION))
        return (struct message_bytes){0};
    if (envelope->wants_reply) {
        uint8_t form = bytes[used++];
        if (form <= MAX_FIXED_INTEGER)
            envelope->id = form;
        else if (form < UINT_8 || form > UINT_64)
            return (struct message_bytes){0};
        for (int left = form >= UINT_8 ? 1 << (form - UINT_8) : 0; left > 0; left--)
            envelope->id = envelope->id << 8 | bytes[used++];
    }
    return (struct message_bytes){bytes + used, message.length - used};
}

/* The stretch of the call before hole `index`, or after the last. */
static struct message_bytes stretch(const struct shortcut *shortcut, const uint8_t *call,
                                    int index) {
    const struct hole *before = index ? &shortcut->holes[index - 1] : NULL;
    size_t start = before ? before->offset + shortcut->small->inputs[before->input].bytes : 0;
    size_t end = index < shortcut->small->input_count ? shortcut->holes[index].offset
                                                      : shortcut->call_length;
    return (struct message_bytes){call + start, end - start};
}

/* The fixed bytes give every count and length, so a match is a whole message. */
static bool matches(const struct shortcut *shortcut, struct message_bytes call) {
    if (call.length < shortcut->call_length)
        return false;
    const uint8_t *fixed = shortcut->fixed;
    for (int i = 0; i <= shortcut->small->input_count; i++) {
        struct message_bytes part = stretch(shortcut, call.start, i);
        if (memcmp(part.start, fixed, part.length) != 0)
            return false;
        fixed += part.length;
    }
    return true;
}

static struct shortcut *find(const struct shortcuts *shortcuts, struct message_bytes call) {
    struct shortcut *shortcut = shortcuts->list;
    while (shortcut && !matches(shortcut, call))
        shortcut = shortcut->next;
    return shortcut;
}

static void drop(struct shortcuts *shortcuts, struct shortcut *shortcut) {
    DL_DELETE(shortcuts->list, shortcut);
    shortcuts->count--;
    small_scatter_free(shortcut->small);
    free(shortcut);
}

void shortcuts_release(struct shortcuts *shortcuts) {
    while (shortcuts->list)
        drop(shortcuts, shortcuts->list);
}

/* Returns the bytes of the call that are left, or SIZE_MAX if an input is in an attached buffer. */
static size_t find_holes(const struct small_scatter *small, struct message_bytes call,
                         struct hole holes[SMALL_INPUTS]) {
    size_t left = call.length;
    for (int input = 0; input < small->input_count; input++) {
        size_t offset = (uintptr_t)small->inputs[input].host - (uintptr_t)call.start;
        if (offset >= call.length)
            return SIZE_MAX;
        int place = input;
        for (; place > 0 && holes[place - 1].offset > offset; place--)
            holes[place] = holes[place - 1];
        holes[place] = (struct hole){offset, input};
        left -= small->inputs[input].bytes;
    }
    return left;
}

static struct shortcut *new_shortcut(struct message_bytes call, const struct entry *target,
                                     struct small_scatter *small) {
    struct shortcut head = {.small = small,
                            .names = target->names,
                            .name_length = strlen(target->name),
                            .generation = target->generation,
                            .call_length = call.length};
    memcpy(head.name, target->name, head.name_length);
    size_t fixed_bytes = find_holes(small, call, head.holes);
    struct shortcut *shortcut =
        fixed_bytes <= MAX_FIXED_BYTES ? malloc(sizeof *shortcut + fixed_bytes) : NULL;
    if (!shortcut)
        return NULL;
    *shortcut = head;
    uint8_t *fixed = shortcut->fixed;
    for (int i = 0; i <= small->input_count; i++) {
        struct message_bytes part = stretch(shortcut, call.start, i);
        fixed = mempcpy(fixed, part.start, part.length);
    }
    return shortcut;
}

void shortcuts_add(struct shortcuts *shortcuts, struct message_bytes message,
                   const struct entry *target, struct small_scatter *small) {
    struct message_bytes call = split_call(message, &(struct envelope){0});
    struct shortcut *shortcut = call.start ? new_shortcut(call, target, small) : NULL;
    if (!shortcut) {
        small_scatter_free(small);
        return;
    }
    struct shortcut *outdated = find(shortcuts, call);
    if (outdated || shortcuts->count == MAX_SHORTCUTS)
        drop(shortcuts, outdated ? outdated : shortcuts->list->prev);
    DL_PREPEND(shortcuts->list, shortcut);
    shortcuts->count++;
}

size_t shortcuts_take(struct session *session, struct message_bytes input) {
    struct shortcuts *shortcuts = &session->shortcuts;
    struct message_bytes call = split_call(input, &session->envelope);
    struct shortcut *shortcut = call.start ? find(shortcuts, call) : NULL;
    if (!shortcut || session->streamed || session->shared->loss.kind != ERROR_NONE)
        return 0;
    struct entry *target =
        names_find(shortcut->names, (struct text){shortcut->name, shortcut->name_length});
    if (!target || target->generation != shortcut->generation || target->locks)
        return 0;
    DL_DELETE(shortcuts->list, shortcut);
    DL_PREPEND(shortcuts->list, shortcut);
    for (const struct hole *hole = shortcut->holes;
         hole < shortcut->holes + shortcut->small->input_count; hole++)
        shortcut->small->inputs[hole->input].host = call.start + hole->offset;
    struct bounds_error ignored; /* the long way round explains it */
    uint64_t start = trace_now(session->shared);
    if (batching_add(session, target, shortcut->small, start, &ignored) != BATCHED)
        return 0;
    return (size_t)(call.start - input.start) + shortcut->call_length;
}
