/* Resolves names, and guards other users' arrays. */
#include "daemon/exec/naming.h"

#include <utlist.h>

#include "daemon/exec/session.h"

/* What a request knows of logins. It has its own copies, since the directory may forget. */
struct logins {
    struct inquiry inquiry; /* first, for its callback */
    struct request *request;
    struct question *known;
    const struct question *caller;
    continuation *next;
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

static const struct question *find_login(const struct question *questions, const char *name) {
    while (questions && strcmp(questions->principal.name, name) != 0)
        questions = questions->next;
    return questions;
}

static struct question *add_question(struct request *request, struct principal user,
                                     bool is_answered, struct error *error) {
    if (!request->logins)
        request->logins = ARENA_NEW(&request->arena, struct logins, error);
    struct logins *logins = request->logins;
    struct question *question = logins ? ARENA_NEW(&request->arena, struct question, error) : NULL;
    if (!question)
        return NULL;
    struct question **list = is_answered ? &logins->known : &logins->inquiry.questions;
    question->principal = user;
    LL_PREPEND(*list, question);
    return question;
}

/* A text that makes no sense is left for the method to refuse. */
static bool note_login(struct request *request, const msgpack_object *value, struct error *error) {
    if (!value || value->type != MSGPACK_OBJECT_STR)
        return true;
    struct text name, type;
    struct text text = text_before_type(text_in(value), &type);
    struct principal owner;
    if (!text_has_owner(text) || !split(text, &name, &owner, error) || owner.has_id)
        return true;
    if (request->logins && find_login(request->logins->inquiry.questions, owner.name))
        return true;
    bool recalled = directory_recall(&request->session->shared->directory, &owner);
    return add_question(request, owner, recalled, error) != NULL;
}

static bool note_logins(struct request *request, struct error *error) {
    const msgpack_object *const *fields = request->fields.of;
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

static bool note_caller(struct request *request, struct error *error) {
    const struct user *user = request->session->user;
    if (user->was_looked_up)
        return true;
    const struct question *question = add_question(request, user->principal, false, error);
    if (question)
        request->logins->caller = question;
    return question != NULL;
}

static bool take_answers(struct request *request, struct error *error) {
    struct logins *logins = request->logins;
    if (!inquiry_check(&logins->inquiry, error))
        return false;
    if (logins->caller) {
        struct user *user = request->session->user;
        memcpy(user->principal.name, logins->caller->principal.name, PRINCIPAL_NAME_BYTES);
        user->was_looked_up = true;
    }
    LL_CONCAT(logins->known, logins->inquiry.questions);
    return logins->next(request, error);
}

static void on_answered(struct inquiry *inquiry) {
    request_resume(((struct logins *)inquiry)->request);
}

bool naming_await_logins(struct request *request, continuation *next, struct error *error) {
    if (!note_logins(request, error) || !note_caller(request, error))
        return false;
    struct logins *logins = request->logins;
    if (!logins || !logins->inquiry.questions)
        return next(request, error);
    logins->request = request;
    logins->next = next;
    logins->inquiry.on_answered = on_answered;
    directory_ask(&request->session->shared->directory, &logins->inquiry);
    return request_await_resumption(request, take_answers);
}

struct reference reference_to_own(struct session *session, struct text name) {
    return (struct reference){session_names(session, name), name, name};
}

static struct user *find_owner(const struct request *request, const struct principal *owner) {
    const struct question *login =
        request->logins ? find_login(request->logins->known, owner->name) : NULL;
    if (login && !owner->has_id)
        owner = &login->principal;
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
