/* A listening socket and its file. The file of a dead daemon is replaced, a live one's never. */
#pragma once

#include <sys/stat.h>

#include "proto/address.h"

struct socket_file {
    int socket; /* non-blocking */
    struct sockaddr_un address;
    struct stat identity;
};

/* NULL takes the first default path. */
bool socket_file_open(struct socket_file *file, const char *path, struct error *error);
/* For a socket that the service manager has bound, and whose file stays the manager's. */
struct socket_file socket_file_inherit(int socket);
/* Whether users other than its owner may connect, as its mode is now. */
bool socket_file_is_shared(const struct socket_file *file);
/* Removes the file, unless it is another's by now. The socket stays open. */
void socket_file_remove(const struct socket_file *file);
