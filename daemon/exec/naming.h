/* Whose array a name means, and whether the caller may use it. `name@user` is that user's. */
#pragma once

#include "daemon/exec/request.h"

struct reference {
    struct names *names; /* NULL if the daemon knows no such user */
    struct text name;
    struct text spelling; /* with any @user */
};

/* Looks up the logins in the request's fields, and the caller's own, and then runs its handler. */
bool naming_await_logins(struct request *request, struct error *error);
/* Whether the text has the form `name@user`. */
bool text_has_owner(struct text text);

/* Splits `name:type`. `type` starts at the colon, and is empty without one. */
struct text text_before_type(struct text text, struct text *type);

/* The session's own array of that name. */
struct reference reference_to_own(struct session *session, struct text name);
/* Reads `name` or `name@user`, from a field that `naming_await_logins` has seen. */
bool reference_read(struct request *request, struct text text, struct reference *reference,
                    struct error *error);
/* Fails in the same way whether another user has no such array, or has not granted the access. */
bool reference_check(const struct session *session, const struct reference *reference,
                     enum access_level access, struct error *error);
/* Checks locks that have just been granted, since grants may have changed while they waited. */
bool naming_check_locks(const struct request *request, struct error *error);

/* Sets ERROR_LIMIT for another user's array, without saying what that user holds. Returns false. */
bool fail_for_owners_quota(const struct entry *entry, const struct user *user, struct error *error);
