/* The method `share`. */
#include <inttypes.h>
#include <stdio.h>

#include "daemon/exec/durability.h"
#include "daemon/methods/methods.h"
#include "daemon/store/leases.h"
#include "kernels/runtime/copies.h"

struct share_state {
    struct principal grantee;
    enum access_level access;
    struct array moved;
};

static bool end_move(struct request *request, struct error *error) {
    (void)error;
    struct share_state *state = request->state;
    request_commit(request, request->entry, &state->moved);
    return true;
}

/* No descriptor can be taken back, so the array leaves the memory that the grantee may have. */
static bool move_from_grantee(struct request *request, struct error *error) {
    struct share_state *state = request->state;
    struct entry *entry = request->entry;
    if (entry->is_interrupted || leases_have_writer(entry, &state->grantee))
        return FAIL(error, ERROR_INVALID,
                    "the grant is changed, but the grantee may still have the memory of '%s' "
                    "mapped: convert it, once it is neither exported nor interrupted",
                    entry->name);
    request->effect = EFFECT_REPLACES;
    struct task *task = request_new_task(request, entry->device);
    return task_new_array(task, &entry->names->owner->pools[entry->device],
                          &entry->array.description, false, &state->moved, error) &&
           task_copy(task, &state->moved, &entry->array, error) &&
           request_await_task(request, end_move, error);
}

static bool end_share(struct request *request, struct error *error) {
    struct share_state *state = request->state;
    struct entry *entry = request->entry;
    const struct principal *grantee = &state->grantee;
    bool ends_writing =
        state->access != ACCESS_WRITE && grants_find(entry->grants, grantee) == ACCESS_WRITE;
    request->answer = answer_entry;
    return entry_grant(entry, grantee, state->access, error) &&
           (!ends_writing || !entry->was_lent || move_from_grantee(request, error));
}

static bool run_share(struct request *request, struct error *error) {
    if (!request->entry->array.buffer)
        return fail_to_read(NULL, text_of(request->entry->name), error);
    return durability_await_marks(request, STALE_GRANTS, end_share, error);
}

static bool lock_shared(struct request *request, struct error *error) {
    struct share_state *state = request->state;
    const struct principal *grantee = &state->grantee;
    if (!grantee->has_id)
        return FAIL(error, ERROR_NOT_FOUND, "there is no %s %s",
                    grantee->is_group ? "group" : "user", quote(text_of(grantee->name)).string);
    request->entry = request_lock_field(request, FIELD_NAME, ACCESS_OWN, error);
    if (!request->entry)
        return false;
    if (request->entry->names == &request->session->own_names)
        return FAIL(error, ERROR_INVALID, "'%s' belongs to this connection, and cannot be shared",
                    request->entry->name);
    return request_await_locks(request, run_share, error);
}

static bool read_grantee(const struct fields *fields, struct principal *grantee,
                         struct error *error) {
    bool is_group = fields->of[FIELD_GROUP] != NULL;
    if (is_group == (fields->of[FIELD_USER] != NULL))
        return FAIL(error, ERROR_INVALID, "give either user or group");
    enum field field = is_group ? FIELD_GROUP : FIELD_USER;
    const msgpack_object *value = fields->of[field];
    if (value->type == MSGPACK_OBJECT_STR)
        return principal_parse(is_group, field_text(fields, field), grantee, error);
    if (value->type != MSGPACK_OBJECT_POSITIVE_INTEGER)
        return FAIL(error, ERROR_INVALID, "%s must be a name or a whole number",
                    field_names[field]);
    char digits[24];
    snprintf(digits, sizeof digits, "%" PRIu64, value->via.u64);
    return principal_parse(is_group, text_of(digits), grantee, error);
}

static bool look_up_grantee(struct request *request, struct error *error) {
    return principal_look_up(&((struct share_state *)request->state)->grantee, error);
}

bool handle_share(struct request *request, struct error *error) {
    int access;
    struct share_state *state = request_new_state(request, sizeof *state, error);
    if (!state || !read_grantee(request->fields, &state->grantee, error) ||
        !choice_parse(field_text(request->fields, FIELD_ACCESS), "access", access_names,
                      GRANTABLE_ACCESS_COUNT, &access, error))
        return false;
    state->access = (enum access_level)access;
    if (access == ACCESS_NONE && state->grantee.has_id) /* no name is kept */
        return lock_shared(request, error);
    return request_await_work_item(request, &request->session->shared->directory.work_queue,
                                   look_up_grantee, lock_shared);
}
