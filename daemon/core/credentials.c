/* Reads the credentials of a socket's peer. */
#include "daemon/core/credentials.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

static int compare_groups(const void *first, const void *second) {
    gid_t a = *(const gid_t *)first;
    gid_t b = *(const gid_t *)second;
    return (a > b) - (a < b);
}

static bool fail_with_errno(struct error *error) {
    return FAIL(error, ERROR_DENIED, "cannot read the client's credentials: %s", strerror(errno));
}

bool credentials_read(struct credentials *credentials, int socket, struct error *error) {
    struct ucred peer;
    socklen_t length = sizeof peer;
    socklen_t group_bytes = 0;
    if (getsockopt(socket, SOL_SOCKET, SO_PEERCRED, &peer, &length) != 0 ||
        (getsockopt(socket, SOL_SOCKET, SO_PEERGROUPS, NULL, &group_bytes) != 0 && errno != ERANGE))
        return fail_with_errno(error);
    size_t count = 1 + group_bytes / sizeof(gid_t);
    gid_t *groups = or_no_memory(calloc(count, sizeof *groups), error);
    if (!groups)
        return false;
    groups[0] = peer.gid;
    if (getsockopt(socket, SOL_SOCKET, SO_PEERGROUPS, groups + 1, &group_bytes) != 0) {
        fail_with_errno(error);
        free(groups);
        return false;
    }
    qsort(groups, count, sizeof *groups, compare_groups);
    *credentials = (struct credentials){.user = peer.uid,
                                        .is_administrator = peer.uid == 0 || peer.uid == geteuid(),
                                        .groups = groups,
                                        .group_count = count};
    return true;
}

bool credentials_in_group(const struct credentials *credentials, gid_t group) {
    return bsearch(&group, credentials->groups, credentials->group_count, sizeof group,
                   compare_groups) != NULL;
}
