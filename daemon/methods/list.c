/* The method `list`. A long list is packed in pieces, with turns of the loop between them, and
 * sorted by a worker. It needs no locks, since a request changes its names in one turn. */
#include "daemon/methods/methods.h"

enum { ENTRIES_IN_A_PIECE = 512, OTHER_PASSING_BYTES = 1 << 20 };

struct row {
    size_t start, end; /* of its description among the packed */
    size_t name_length;
    char key[]; /* the name and the owner, each with its NUL */
};

struct listing {
    const struct names *names;  /* NULL after the last */
    struct entry *cursor;       /* the next of them, which is kept meanwhile */
    struct writer packed, rows; /* the latter holds pointers */
    size_t count;               /* once they are sorted */
    bool is_long;
};

static int compare_rows(const void *first, const void *second) {
    const struct row *a = *(const struct row *const *)first,
                     *b = *(const struct row *const *)second;
    int by_name = strcmp(a->key, b->key);
    return by_name ? by_name : strcmp(a->key + a->name_length + 1, b->key + b->name_length + 1);
}

static void answer_list(const struct request *request, msgpack_packer *packer) {
    const struct listing *listing = request->state;
    msgpack_pack_array(packer, listing->count);
    packer->callback(packer->data, listing->packed.buffer.data, listing->packed.buffer.size);
}

/* A name that was freed and made again meanwhile may have come twice. */
static bool sort_rows(struct request *request, struct error *error) {
    struct listing *listing = request->state;
    struct row **rows = (struct row **)listing->rows.buffer.data;
    size_t count = listing->rows.buffer.size / sizeof(struct row *);
    if (count == 0)
        return true;
    char *sorted = or_no_memory(malloc(listing->packed.buffer.size), error), *end = sorted;
    if (!sorted)
        return false;
    qsort(rows, count, sizeof(struct row *), compare_rows);
    for (size_t i = 0; i < count; i++) {
        if (i > 0 && compare_rows(&rows[i - 1], &rows[i]) == 0)
            continue;
        end = mempcpy(end, listing->packed.buffer.data + rows[i]->start,
                      rows[i]->end - rows[i]->start);
        listing->count++;
    }
    writer_release(&listing->packed);
    listing->packed.buffer = (msgpack_sbuffer){.data = sorted, .size = (size_t)(end - sorted)};
    return true;
}

static bool add_row(struct request *request, const struct entry *entry, struct error *error) {
    struct listing *listing = request->state;
    const char *owner = entry->names->owner->principal.name;
    size_t name_length = strlen(entry->name);
    struct row *row =
        arena_take(&request->arena, 1, sizeof *row + name_length + strlen(owner) + 2, error);
    if (!row)
        return false;
    row->name_length = name_length;
    stpcpy(stpcpy(row->key, entry->name) + 1, owner);
    row->start = listing->packed.buffer.size;
    pack_entry(&listing->packed.packer, entry, request->session->user);
    row->end = listing->packed.buffer.size;
    listing->rows.packer.callback(&listing->rows, (const char *)&row, sizeof(struct row *));
    if (listing->packed.failed || listing->rows.failed)
        error_set_no_host_memory(error);
    return !listing->packed.failed && !listing->rows.failed;
}

static void move_cursor(struct listing *listing, struct entry *to) {
    struct entry *from = listing->cursor;
    listing->cursor = to;
    if (to)
        to->readers++;
    if (from) {
        from->readers--;
        entry_drop_if_unused(from);
    }
}

static const struct names *next_names(const struct request *request, const struct names *names) {
    const struct session *session = request->session;
    bool all = field_flag(request->fields, FIELD_ALL, false);
    const struct user *next = NULL;
    if (names == &session->own_names)
        next = all ? session->shared->store.users : session->user;
    else if (all)
        next = names->owner->hh.next;
    return next ? &next->names : NULL;
}

static bool is_listed(const struct session *session, const struct entry *entry) {
    return entry->array.buffer && (session_oversees(session, entry->names->owner) ||
                                   entry_allows(entry, &session->credentials, ACCESS_READ));
}

static bool list_piece(struct request *request, struct error *error) {
    struct listing *listing = request->state;
    struct session *session = request->session;
    struct store *store = &session->shared->store;
    for (int i = 0; i < ENTRIES_IN_A_PIECE && listing->names; i++) {
        if (!listing->cursor)
            listing->names = next_names(request, listing->names);
        else if (is_listed(session, listing->cursor) && !add_row(request, listing->cursor, error))
            return false;
        move_cursor(listing, listing->cursor  ? listing->cursor->hh.next
                             : listing->names ? listing->names->entries
                                              : NULL);
    }
    if (!listing->names && !listing->is_long)
        return sort_rows(request, error);
    /* One list may pass the cap, so that a user who has filled the daemon can see what to free. */
    if (memory_is_overdrawn(store->host_memory) &&
        user_passing_bytes(session->user) > request->host_bytes + OTHER_PASSING_BYTES)
        return FAIL(error, ERROR_NO_MEMORY,
                    "not enough memory for a long list, beside this user's other requests and "
                    "unread replies");
    listing->is_long = true;
    user_hold(session->user, &request->host_bytes, 2 * listing->packed.buffer.size);
    if (listing->names)
        return request_await_work_item(request, &store->listing_work_queue, request_succeed,
                                       list_piece);
    return request_await_work_item(request, &store->listing_work_queue, sort_rows, request_succeed);
}

/* The request frees what its answer still needs. */
static void end_list(struct request *request, const struct error *error) {
    (void)error;
    struct listing *listing = request->state;
    move_cursor(listing, NULL);
    request->host_memory = listing->packed.buffer.data;
    writer_release(&listing->rows);
}

bool handle_list(struct request *request, struct error *error) {
    struct listing *listing = request_new_state(request, sizeof *listing, error);
    if (!listing)
        return false;
    writer_init(&listing->packed);
    writer_init(&listing->rows);
    listing->names = &request->session->own_names;
    move_cursor(listing, listing->names->entries);
    request->on_end = end_list;
    request->answer = answer_list;
    return list_piece(request, error);
}
