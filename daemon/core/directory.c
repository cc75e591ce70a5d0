/* Asks the name service, and remembers logins for a minute. */
#include "daemon/core/directory.h"

#include <errno.h>
#include <grp.h>
#include <pwd.h>
#include <stdio.h>
#include <stdlib.h>
#include <uthash.h>

enum {
    MEMORY_MILLISECONDS = 60 * 1000,
    RECORD_BYTES = 4 << 20, /* a group's record holds all of its members */
};

struct principal principal_of_id(bool is_group, id_t id) {
    struct principal principal = {.is_group = is_group, .has_id = true, .id = id};
    snprintf(principal.name, sizeof principal.name, "%u", id);
    return principal;
}

bool principal_parse(bool is_group, struct text text, struct principal *principal,
                     struct error *error) {
    const char *what = is_group ? "group" : "user";
    if (text.length == 0 || text.length >= PRINCIPAL_NAME_BYTES ||
        memchr(text.start, '\0', text.length))
        return FAIL(error, ERROR_INVALID, "%s cannot name a %s", quote(text).string, what);
    *principal = (struct principal){.is_group = is_group};
    memcpy(principal->name, text.start, text.length);
    if (strspn(principal->name, "0123456789") < text.length)
        return true;
    unsigned long long id = strtoull(principal->name, NULL, 10);
    if (id >= (id_t)-1)
        return FAIL(error, ERROR_INVALID, "%s is too large for a %s's id", quote(text).string,
                    what);
    *principal = principal_of_id(is_group, (id_t)id);
    return true;
}

static size_t slot_of(const struct principal *user) {
    unsigned hash;
    HASH_FNV(user->name, strlen(user->name), hash);
    return hash % REMEMBERED_LOGINS;
}

bool directory_recall(const struct directory *directory, struct principal *user) {
    const struct remembered_login *login = &directory->logins[slot_of(user)];
    if (uv_now(directory->work_queue.loop) >= login->expiry ||
        strcmp(login->user.name, user->name) != 0)
        return false;
    *user = login->user;
    return true;
}

void directory_remember(struct directory *directory, const struct principal *user) {
    if (user->has_id)
        directory->logins[slot_of(user)] = (struct remembered_login){
            *user, uv_now(directory->work_queue.loop) + MEMORY_MILLISECONDS};
}

static void take_answer(struct principal *principal, id_t id, const char *name) {
    if (principal->has_id && strlen(name) < sizeof principal->name)
        snprintf(principal->name, sizeof principal->name, "%s", name);
    principal->id = id;
    principal->has_id = true;
}

/* These two return the name service's error number. */
static int look_up_user(struct principal *user, char *room) {
    struct passwd record;
    struct passwd *found = NULL;
    int status = user->has_id ? getpwuid_r(user->id, &record, room, RECORD_BYTES, &found)
                              : getpwnam_r(user->name, &record, room, RECORD_BYTES, &found);
    if (found)
        take_answer(user, found->pw_uid, found->pw_name);
    return status;
}

static int look_up_group(struct principal *group, char *room) {
    struct group record;
    struct group *found = NULL;
    int status = group->has_id ? getgrgid_r(group->id, &record, room, RECORD_BYTES, &found)
                               : getgrnam_r(group->name, &record, room, RECORD_BYTES, &found);
    if (found)
        take_answer(group, found->gr_gid, found->gr_name);
    return status;
}

bool principal_look_up(struct principal *principal, struct error *error) {
    char *room = malloc(RECORD_BYTES);
    int status =
        room ? (principal->is_group ? look_up_group : look_up_user)(principal, room) : ENOMEM;
    free(room);
    if (status == ENOMEM)
        error_set_no_host_memory(error);
    return status != ENOMEM;
}
