/* Opens and lists the state folder. */
#include "daemon/persist/state_folder.h"

#include <errno.h>
#include <fnmatch.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include "daemon/core/log.h"
#include "daemon/persist/file_set.h"

bool state_folder_open(struct state_folder *folder, uv_loop_t *loop, const char *path,
                       struct error *error) {
    folder->brief_work_queue.loop = folder->long_work_queue.loop = loop;
    if (mkdir(path, 0700) == 0 || errno == EEXIST)
        folder->listing = opendir(path);
    if (!folder->listing || eaccess(path, W_OK) != 0 ||
        flock(dirfd(folder->listing), LOCK_EX | LOCK_NB) != 0)
        error_set(error, ERROR_INVALID, "cannot use the state folder %s: %s", path,
                  errno == EWOULDBLOCK ? "another daemon has it" : strerror(errno));
    else if (file_sets_recover(dirfd(folder->listing), error))
        return true;
    state_folder_close(folder);
    return false;
}

void state_folder_close(struct state_folder *folder) {
    if (folder->listing)
        closedir(folder->listing);
    folder->listing = NULL;
}

bool state_folder_next(struct state_folder *folder, struct array_file *file) {
    *file = (struct array_file){.folder = dirfd(folder->listing)};
    for (const struct dirent *found; errno = 0, found = readdir(folder->listing);) {
        size_t length = strlen(found->d_name);
        if (fnmatch("+([0-9])-+([0-9a-f])" ARRAY_FILE_SUFFIX, found->d_name, FNM_EXTMATCH) == 0 &&
            length < sizeof file->name.string) {
            memcpy(file->name.string, found->d_name, length);
            return true;
        }
    }
    if (errno != 0) {
        folder->damaged_files++;
        log_event(LOG_ERR, "file-unread", "cannot list all of the state folder: %s",
                  strerror(errno));
    }
    return false;
}
