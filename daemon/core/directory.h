/* The names of users and groups. The system's name service may be slow, so workers ask it. */
#pragma once

#include "daemon/core/work_queue.h"
#include "proto/names.h"

enum { PRINCIPAL_NAME_BYTES = 128, REMEMBERED_LOGINS = 256 };

/* A user or a group. */
struct principal {
    bool is_group;
    bool has_id; /* false for a name that is yet to be looked up, or was not found */
    id_t id;
    char name[PRINCIPAL_NAME_BYTES]; /* the id in digits, until a name is found for it */
};

struct principal principal_of_id(bool is_group, id_t id);
/* Digits are an id, and anything else is a name. */
bool principal_parse(bool is_group, struct text text, struct principal *principal,
                     struct error *error);

/* Blocks. Finds the name of a principal that has an id, and the id of any other, if it can. Fails
 * only for want of memory. */
bool principal_look_up(struct principal *principal, struct error *error);

/* Set `work_queue.loop`, and zero the rest. */
struct directory {
    struct work_queue work_queue;
    struct remembered_login {
        struct principal user;
        uint64_t expiry;
    } logins[REMEMBERED_LOGINS]; /* by the hash of the name */
};

/* Gives a user the id that its name had a short while ago, if that is known. */
bool directory_recall(const struct directory *directory, struct principal *user);
void directory_remember(struct directory *directory, const struct principal *user);
