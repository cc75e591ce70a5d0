/* Commits sets of files, and finishes those that a crash cut off. */
#include "daemon/persist/file_set.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <stdatomic.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#define UNFINISHED_SUFFIX ".cxd-part"
#define COMMITTED_SUFFIX ".cxd-set"

static DIR *list(int folder, const char *name) {
    int descriptor = openat(folder, name, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
    DIR *listing = descriptor < 0 ? NULL : fdopendir(descriptor);
    if (descriptor >= 0 && !listing)
        close(descriptor);
    return listing;
}

static bool matches(const char *pattern, const char *name) {
    return fnmatch(pattern, name, FNM_EXTMATCH) == 0;
}

/* Moves a set's files out, or else removes them, and then the set. A file that the listing missed
 * keeps it from being removed, so that is a failure too. */
static bool dissolve(int folder, const char *set, DIR *listing, bool keeps_files) {
    bool done = true;
    for (const struct dirent *found; done && (found = readdir(listing));) {
        if (found->d_name[0] != '.')
            done = (keeps_files ? renameat(dirfd(listing), found->d_name, folder, found->d_name)
                                : unlinkat(dirfd(listing), found->d_name, 0)) == 0;
    }
    return done && fsync(folder) == 0 && unlinkat(folder, set, AT_REMOVEDIR) == 0;
}

static bool gather(int folder, int set, const struct file_name *names, size_t count) {
    for (size_t i = 0; i < count; i++) {
        if (renameat(folder, spare_name(names[i]).string, set, names[i].string) != 0)
            return false;
    }
    return fsync(set) == 0;
}

bool file_set_commit(int folder, const struct file_name *names, size_t count, struct error *error) {
    static atomic_ulong serial;
    if (count <= 1)
        return count == 0 ||
               array_file_commit(&(struct array_file){.folder = folder, .name = *names}, error);
    char unfinished[32], committed[32];
    unsigned long number = ++serial;
    snprintf(unfinished, sizeof unfinished, "%lu" UNFINISHED_SUFFIX, number);
    snprintf(committed, sizeof committed, "%lu" COMMITTED_SUFFIX, number);
    DIR *set = mkdirat(folder, unfinished, 0700) == 0 ? list(folder, unfinished) : NULL;
    bool done = set && gather(folder, dirfd(set), names, count) &&
                renameat(folder, unfinished, folder, committed) == 0 && fsync(folder) == 0 &&
                dissolve(folder, committed, set, true);
    if (!done)
        fail_in_state_folder("write", error);
    if (!done && set) { /* or a later start would put these in place of newer files */
        renameat(folder, committed, folder, unfinished);
        rewinddir(set);
        dissolve(folder, unfinished, set, false);
    }
    if (set)
        closedir(set);
    return done;
}

static bool recover(int folder, const char *name) {
    bool is_committed = matches("+([0-9])" COMMITTED_SUFFIX, name);
    if (!is_committed &&
        (!matches("+([0-9])" UNFINISHED_SUFFIX, name) || unlinkat(folder, name, 0) == 0))
        return true;
    DIR *set = list(folder, name);
    bool done = set && dissolve(folder, name, set, is_committed);
    int cause = errno;
    if (set)
        closedir(set);
    errno = cause;
    return done || !is_committed;
}

static void remove_if_orphaned(int folder, const char *name) {
    char file[NAME_MAX + 1];
    if (!matches("+([0-9])-+([0-9a-f])" ARRAY_FILE_SUFFIX SPARE_SUFFIX, name))
        return;
    snprintf(file, sizeof file, "%.*s", (int)(strlen(name) - strlen(SPARE_SUFFIX)), name);
    if (faccessat(folder, file, F_OK, 0) != 0)
        unlinkat(folder, name, 0);
}

bool file_sets_recover(int folder, struct error *error) {
    DIR *listing = list(folder, ".");
    bool done = listing != NULL;
    for (const struct dirent *found; done && (errno = 0, found = readdir(listing));) {
        remove_if_orphaned(folder, found->d_name);
        done = recover(folder, found->d_name);
    }
    done = (done && errno == 0) || fail_in_state_folder("finish a checkpoint", error);
    if (listing)
        closedir(listing);
    return done;
}
