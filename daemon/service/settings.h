/* The daemon's settings, which flags and the configuration file set by one table of keys. */
#pragma once

#include <limits.h>

#include "daemon/store/store.h"

struct settings {
    char socket[PATH_MAX];            /* empty for the default */
    char state_dir[PATH_MAX];         /* empty for none */
    char check_program[PATH_MAX + 8]; /* the command of --check */
    int fd_store, hang_seconds, owner_wait_seconds, stop_seconds;
    struct device_options devices;
    struct quotas quotas;
    bool checks, has_file;
    bool has_pipe; /* or some other file that cannot be read twice */
};

void settings_init(struct settings *settings);
bool settings_set(struct settings *settings, struct text key, const char *value,
                  struct error *error);
bool settings_read_file(struct settings *settings, const char *path, struct error *error);
