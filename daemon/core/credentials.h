/* Who a client is, as the kernel knew its process when it connected. */
#pragma once

#include <sys/types.h>

#include "proto/error.h"

struct credentials {
    uid_t user;
    bool is_administrator; /* root, or the daemon's own user */
    gid_t *groups;         /* the primary one too; sorted, and from malloc */
    size_t group_count;
};

bool credentials_read(struct credentials *credentials, int socket, struct error *error);
bool credentials_in_group(const struct credentials *credentials, gid_t group);
