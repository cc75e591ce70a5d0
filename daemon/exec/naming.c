/* Resolves names, and guards other users' arrays. */
#include "daemon/exec/naming.h"

#include <utlist.h>

/* A user that a request names. It has its own copies, since the directory may forget. */
struct login {
    struct principal user;
    bool is_known;
    bool is_caller; /* whose id is known, and whose name is wanted */
    struct login *next;
};

bool text_has_owner(struct text text) {
    return text.length > 0 && memchr(text.start, '@', text.length) != NULL;
}

struct text text_before_type(struct text text, struct text *type) {
    const char *colon = text.length > 0 ? memchr(text.start, ':', text.length) : NULL;
    size_t length = colon ? (size_t)(colon - text.start) : text.length;
    *type = (struct text){colon, text.length - length};
    return (struct text){text.start, length};
}

/* For a text that names an owner. */
static bool split(struct text text, struct text *name, struct principal *owner,
                  struct error *error) {
    const char *at = memchr(text.start, '@', text.length);
    *name = (struct text){text.start, (size_t)(at - text.start)};
    return name_check(*name, error) &&
           principal_parse(false, (struct text){at + 1, text.length - name->length - 1}, owner,
                           error);
}

static const struct login *find_login(const struct login *logins, const char *name) {
    while (logins && strcmp(logins->user.name, name) != 0)
        logins = logins->next;
    return logins;
}

static bool add_login(struct request *request, struct login login, struct error *error) {
    struct login *added = ARENA_COPY(&request->arena, &login, 1, error);
    if (added)
        LL_PREPEND(request->logins, added);
    return added != NULL;
}

/* A text that makes no sense is left for the method to refuse. */
static bool note_login(struct request *request, const msgpack_object *value, struct error *error) {
    if (!value || value->type != MSGPACK_OBJECT_STR)
        return true;
    struct text name, type;
    struct text text = text_before_type(text_in(value), &type);
    struct principal owner;
    if (!text_has_owner(text) || !split(text, &name, &owner, error) || owner.has_id ||
        find_login(request->logins, owner.name))
        return true;
    bool recalled = directory_recall(&request->session->shared->directory, &owner);
    return add_login(request, (struct login){owner, .is_known = recalled}, error);
}

static bool note_logins(struct request *request, struct error *error) {
    const msgpack_object *const *fields = request->fields->of;
    const msgpack_object *args = fields[FIELD_ARGS];
    for (uint32_t i = 0; args && i < args->via.map.size && i < MAX_ARGUMENTS; i++) {
        if (!note_login(request, &args->via.map.ptr[i].val, error))
            return false;
    }
    const msgpack_object *names = fields[FIELD_NAMES];
    for (uint32_t i = 0; names && i < names->via.array.size && i < MAX_ARGUMENTS; i++) {
        if (!note_login(request, &names->via.array.ptr[i], error))
            return false;
    }
    return note_login(request, fields[FIELD_NAME], error) &&
           note_login(request, fields[FIELD_INTO], error) &&
           note_login(request, fields[FIELD_EXPR], error);
}

static bool look_up_logins(struct request *request, struct error *error) {
    for (struct login *login = request->logins; login; login = login->next) {
        if (!login->is_known && !principal_look_up(&login->user, error))
            return false;
    }
    return true;
}

static bool take_answers(struct request *request, struct error *error) {
    struct session *session = request->session;
    for (const struct login *login = request->logins; login; login = login->next) {
        if (!login->is_known)
            directory_remember(&session->shared->directory, &login->user);
        if (login->is_caller)
            memcpy(session->user->principal.name, login->user.name, PRINCIPAL_NAME_BYTES);
    }
    session->user->was_looked_up = true;
    return request->method->handler(request, error);
}

bool naming_await_logins(struct request *request, struct error *error) {
    const struct user *user = request->session->user;
    if (!note_logins(request, error) ||
        (!user->was_looked_up &&
         !add_login(request, (struct login){user->principal, .is_caller = true}, error)))
        return false;
    for (const struct login *login = request->logins; login; login = login->next) {
        if (!login->is_known)
            return request_await_work_item(request, &request->session->shared->directory.work_queue,
                                           look_up_logins, take_answers);
    }
    return request->method->handler(request, error);
}

struct reference reference_to_own(struct session *session, struct text name) {
    return (struct reference){name.start[0] == '_' ? &session->own_names : &session->user->names,
                              name, name};
}

static struct user *find_owner(const struct request *request, const struct principal *owner) {
    const struct login *login = owner->has_id ? NULL : find_login(request->logins, owner->name);
    owner = login ? &login->user : owner;
    return owner->has_id ? store_find_user(&request->session->shared->store, owner->id) : NULL;
}

bool reference_read(struct request *request, struct text text, struct reference *reference,
                    struct error *error) {
    struct session *session = request->session;
    struct text name = text;
    struct user *user = session->user;
    if (text_has_owner(text)) {
        struct principal owner;
        if (!split(text, &name, &owner, error))
            return false;
        user = find_owner(request, &owner);
    } else if (!name_check(name, error)) {
        return false;
    }
    *reference = user == session->user ? reference_to_own(session, name)
                                       : (struct reference){user ? &user->names : NULL, name, text};
    return true;
}

static bool deny(struct text spelling, enum access_level access, struct error *error) {
    if (access == ACCESS_OWN)
        return FAIL(error, ERROR_DENIED, "only its owner may make or share %s",
                    quote(spelling).string);
    return FAIL(error, ERROR_DENIED, "there is no array %s that you may %s", quote(spelling).string,
                access == ACCESS_FREE ? "free" : access_names[access]);
}

bool reference_check(const struct session *session, const struct reference *reference,
                     enum access_level access, struct error *error) {
    const struct names *names = reference->names;
    if (names && names->owner == session->user)
        return true;
    const struct entry *entry = names ? names_find(names, reference->name) : NULL;
    return (entry && entry_allows(entry, &session->credentials, access)) ||
           deny(reference->spelling, access, error);
}

bool naming_check_locks(const struct request *request, struct error *error) {
    const struct session *session = request->session;
    for (const struct lock *lock = request->lock_set.locks; lock; lock = lock->next_of_owner) {
        if (!entry_allows(lock->entry, &session->credentials, lock->access))
            return deny(text_of(entry_spelling(lock->entry, session->user).string), lock->access,
                        error);
    }
    return true;
}

bool fail_for_owners_quota(const struct entry *entry, const struct user *user,
                           struct error *error) {
    return FAIL(error, ERROR_LIMIT,
                "this storage for '%s' would pass its owner's limit of %zu bytes",
                entry_spelling(entry, user).string, entry->names->owner->account.byte_limit);
}
