/* Writes a draft beside the file, then renames it. */
#include "client/cxctl/replace.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "client/cxctl/signals.h"

enum { MAX_LINKS = 40 }; /* as many as Linux follows */

/* Global, for the signal handler. */
static struct draft {
    char path[PATH_MAX];
    volatile sig_atomic_t exists;
} drafts[2];

static void remove_draft(struct draft *draft) {
    int cause = errno;
    if (draft && draft->exists) {
        unlink(draft->path);
        draft->exists = false;
    }
    errno = cause;
}

static void die_tidily(int number) {
    remove_draft(&drafts[0]);
    remove_draft(&drafts[1]);
    signal(number, SIG_DFL);
    raise(number);
}

static struct caught_signal fatal_signals[] = {
    {.number = SIGHUP, .handler = die_tidily},
    {.number = SIGINT, .handler = die_tidily},
    {.number = SIGTERM, .handler = die_tidily},
    {0},
};

static bool fits_path(int length) {
    if (length >= PATH_MAX)
        errno = ENAMETOOLONG;
    return length < PATH_MAX;
}

static int folder_length(const char *path) {
    const char *slash = strrchr(path, '/');
    return slash ? (int)(slash - path) + 1 : 0;
}

static bool open_draft(struct replacement *replacement, mode_t mode) {
    const char *target = replacement->target;
    struct draft *draft = replacement->draft = &drafts[drafts[0].exists];
    if (!fits_path(
            snprintf(draft->path, PATH_MAX, "%.*s.cxctl-XXXXXX", folder_length(target), target)))
        return false;
    signals_catch(fatal_signals);
    int descriptor = mkostemp(draft->path, O_CLOEXEC);
    if (descriptor < 0)
        return false;
    draft->exists = true;
    fchmod(descriptor, mode); /* Some file systems have no modes, which is no reason to fail. */
    replacement->file = fdopen(descriptor, "wb");
    if (replacement->file)
        return true;
    remove_draft(draft);
    close(descriptor);
    return false;
}

static mode_t default_mode(void) {
    mode_t mask = umask(0);
    umask(mask);
    return 0666 & ~mask;
}

/* Follows links to where a new file would be made. realpath needs the file to exist. */
static bool find_new_name(const char *path, char target[PATH_MAX]) {
    char link[PATH_MAX];
    if (!fits_path(snprintf(target, PATH_MAX, "%s", path)))
        return false;
    for (int followed = 0; followed <= MAX_LINKS; followed++) {
        ssize_t length = readlink(target, link, sizeof link);
        if (length < 0)
            return errno == ENOENT;
        int kept = link[0] == '/' ? 0 : folder_length(target);
        if (!fits_path(kept + snprintf(target + kept, PATH_MAX - kept, "%.*s", (int)length, link)))
            return false;
    }
    errno = ELOOP;
    return false;
}

bool replacement_begin(struct replacement *replacement, const char *path) {
    *replacement = (struct replacement){0};
    struct stat status;
    if (stat(path, &status) != 0)
        return errno == ENOENT && find_new_name(path, replacement->target) &&
               open_draft(replacement, default_mode());
    if (S_ISREG(status.st_mode))
        return access(path, W_OK) == 0 && realpath(path, replacement->target) &&
               open_draft(replacement, status.st_mode & 0777);
    replacement->file = fopen(path, "wbe");
    return replacement->file != NULL;
}

static bool close_file(const struct replacement *replacement) {
    FILE *file = replacement->file;
    bool whole =
        fflush(file) == 0 && !ferror(file) && (!replacement->draft || fsync(fileno(file)) == 0);
    return fclose(file) == 0 && whole;
}

static bool give_name(const struct replacement *replacement) {
    struct draft *draft = replacement->draft;
    if (draft && rename(draft->path, replacement->target) == 0)
        draft->exists = false;
    return !draft || !draft->exists;
}

/* The old header steps aside first, so that not even a crash leaves it beside new elements. */
static bool give_names(const struct replacement *elements, const struct replacement *header) {
    char aside[PATH_MAX];
    if (!header->draft)
        return give_name(elements);
    if (!fits_path(snprintf(aside, sizeof aside, "%s-old", header->draft->path)))
        return false;
    bool had_header = rename(header->target, aside) == 0;
    if (!had_header && errno != ENOENT)
        return false;
    bool replaced = give_name(elements), whole = replaced && give_name(header);
    int cause = errno;
    if (had_header)
        (void)(replaced ? unlink(aside) : rename(aside, header->target));
    errno = cause;
    return whole;
}

bool replacement_end(struct replacement *replacement, struct replacement *header) {
    bool whole = !header || close_file(header);
    whole = close_file(replacement) && whole;
    sigset_t all, before;
    sigfillset(&all);
    pthread_sigmask(SIG_BLOCK, &all, &before);
    whole = whole && (header ? give_names(replacement, header) : give_name(replacement));
    remove_draft(replacement->draft);
    remove_draft(header ? header->draft : NULL);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    return whole;
}

void replacement_abandon(struct replacement *replacement) {
    fclose(replacement->file);
    remove_draft(replacement->draft);
}
