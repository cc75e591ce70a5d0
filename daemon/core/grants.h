/* What users other than its owner may do with an array. */
#pragma once

#include "daemon/core/credentials.h"
#include "daemon/core/directory.h"

/* What a request needs of a name. The owner has all of it. */
enum access_level {
    ACCESS_NONE,
    ACCESS_READ,
    ACCESS_WRITE, /* includes reading; the most that a grant gives */
    ACCESS_FREE,  /* administrators have this, but nothing else */
    ACCESS_OWN,
};

enum { GRANTABLE_ACCESS_COUNT = ACCESS_WRITE + 1 };
extern const char *const access_names[GRANTABLE_ACCESS_COUNT];

/* A list, the oldest first. */
struct grant {
    struct principal to;
    enum access_level access;
    struct grant *next;
};

/* Replaces any grant to the principal, which has an id. ACCESS_NONE leaves none. */
bool grants_set(struct grant **grants, const struct principal *to, enum access_level access,
                struct error *error);
/* What the principal's own grant gives. */
enum access_level grants_find(const struct grant *grants, const struct principal *to);
void grants_clear(struct grant **grants);
/* For a client that is not the owner's. */
bool grants_allow(const struct grant *grants, const struct credentials *client,
                  enum access_level access);
