/* Binds the daemon's socket. */
#include "daemon/transport/socket_file.h"

#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <string.h>
#include <sys/file.h>
#include <unistd.h>

enum { LOCK_ATTEMPTS = 100, LOCK_PAUSE_MICROSECONDS = 10000 };

static int new_socket(void) {
    return socket(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
}

static bool fail_with_errno(struct error *error) {
    return FAIL(error, ERROR_INVALID, "%s", strerror(errno));
}

/* Of two daemons that start together, each could take the other's new socket for dead. Anyone may
 * hold the lock of a shared folder, so it is not awaited for long. */
static int lock_folder(struct sockaddr_un address) {
    int folder = open(dirname(address.sun_path), O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    for (int attempt = 0; folder >= 0 && attempt < LOCK_ATTEMPTS; attempt++) {
        if (flock(folder, LOCK_EX | LOCK_NB) == 0 || errno != EWOULDBLOCK)
            break;
        usleep(LOCK_PAUSE_MICROSECONDS);
    }
    return folder;
}

static bool remove_if_dead(const struct sockaddr_un *address, struct error *error) {
    struct stat found;
    if (lstat(address->sun_path, &found) != 0)
        return errno == ENOENT || fail_with_errno(error);
    if (!S_ISSOCK(found.st_mode))
        return FAIL(error, ERROR_EXISTS, "it exists, and is not a socket");
    int probe = new_socket();
    if (probe < 0)
        return fail_with_errno(error);
    int failure = connect(probe, (const struct sockaddr *)address, sizeof *address) ? errno : 0;
    close(probe);
    if (failure == 0 || failure == EAGAIN)
        return FAIL(error, ERROR_EXISTS, "another daemon is listening there");
    if (failure != ECONNREFUSED)
        return FAIL(error, ERROR_EXISTS, "it may be in use: %s", strerror(failure));
    return unlink(address->sun_path) == 0 || fail_with_errno(error);
}

static bool bind_and_listen(struct socket_file *file, bool for_everyone, struct error *error) {
    const char *path = file->address.sun_path;
    if (bind(file->socket, (const struct sockaddr *)&file->address, sizeof file->address) != 0)
        return fail_with_errno(error);
    if ((!for_everyone || chmod(path, 0666) == 0) && lstat(path, &file->identity) == 0 &&
        listen(file->socket, SOMAXCONN) == 0)
        return true;
    fail_with_errno(error);
    unlink(path);
    return false;
}

static bool take_address(struct socket_file *file, bool for_everyone, struct error *error) {
    file->socket = new_socket();
    if (file->socket < 0)
        return fail_with_errno(error);
    int lock = lock_folder(file->address);
    bool taken =
        remove_if_dead(&file->address, error) && bind_and_listen(file, for_everyone, error);
    if (lock >= 0)
        close(lock);
    if (!taken)
        close(file->socket);
    return taken;
}

bool socket_file_open(struct socket_file *file, const char *path, struct error *error) {
    struct sockaddr_un defaults[MAX_DEFAULT_ADDRESSES];
    struct sockaddr_un *system = &defaults[default_addresses(defaults) - 1];
    if (!address_of(path ? path : defaults[0].sun_path, &file->address, error))
        return false;
    bool is_system = strcmp(file->address.sun_path, system->sun_path) == 0;
    if (is_system)
        mkdir(dirname(system->sun_path), 0755); /* binding will say if it is still missing */
    return take_address(file, is_system, error) ||
           FAIL(error, error->kind, "cannot listen on %s: %s", file->address.sun_path,
                error->message);
}

struct socket_file socket_file_inherit(int socket) {
    struct socket_file file = {.socket = socket};
    getsockname(socket, (struct sockaddr *)&file.address, &(socklen_t){sizeof file.address - 1});
    return file;
}

void socket_file_remove(const struct socket_file *file) {
    struct stat found;
    if (lstat(file->address.sun_path, &found) == 0 && found.st_dev == file->identity.st_dev &&
        found.st_ino == file->identity.st_ino)
        unlink(file->address.sun_path);
}

bool socket_file_is_shared(const struct socket_file *file) {
    struct stat found;
    return stat(file->address.sun_path, &found) != 0 || found.st_mode & (S_IWGRP | S_IWOTH);
}
