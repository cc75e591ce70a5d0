/* Keeps and consults an array's list of grants. */
#include "daemon/core/grants.h"

#include <stdlib.h>

#include "proto/limits.h"

const char *const access_names[GRANTABLE_ACCESS_COUNT] = {"none", "read", "write"};

static void remove_first(struct grant **grants) {
    struct grant *first = *grants;
    *grants = first->next;
    free(first);
}

bool grants_set(struct grant **grants, const struct principal *to, enum access_level access,
                struct error *error) {
    int passed = 0;
    for (; *grants && ((*grants)->to.is_group != to->is_group || (*grants)->to.id != to->id);
         grants = &(*grants)->next)
        passed++;
    if (access == ACCESS_NONE) {
        if (*grants)
            remove_first(grants);
        return true;
    }
    if (passed == MAX_GRANTS)
        return FAIL(error, ERROR_LIMIT, "past the limit of %d grants on an array: use a group",
                    MAX_GRANTS);
    if (!*grants)
        *grants = or_no_memory(calloc(1, sizeof **grants), error);
    if (!*grants)
        return false;
    (*grants)->to = *to;
    (*grants)->access = access;
    return true;
}

enum access_level grants_find(const struct grant *grants, const struct principal *to) {
    while (grants && (grants->to.is_group != to->is_group || grants->to.id != to->id))
        grants = grants->next;
    return grants ? grants->access : ACCESS_NONE;
}

void grants_clear(struct grant **grants) {
    while (*grants)
        remove_first(grants);
}

bool grants_allow(const struct grant *grants, const struct credentials *client,
                  enum access_level access) {
    if (access == ACCESS_FREE)
        return client->is_administrator;
    for (const struct grant *grant = grants; grant; grant = grant->next) {
        if (grant->access >= access &&
            (grant->to.is_group ? credentials_in_group(client, grant->to.id)
                                : grant->to.id == client->user))
            return true;
    }
    return false;
}
