/* The daemon's settings, which flags and the configuration file set by one table of keys. */
#pragma once

#include <limits.h>

#include "daemon/store/store.h"

struct settings {
    char socket[PATH_MAX]; /* empty for the default */
    char device[PATH_MAX]; /* likewise */
    char module_dir[PATH_MAX];
    char check_program[PATH_MAX + 8]; /* the command of --check */
    char cache_dir[PATH_MAX];         /* empty for none */
    char state_dir[PATH_MAX];         /* likewise */
    int fd_store, hang_seconds, owner_wait_seconds, stop_seconds;
    size_t memory, text_cache;
    int cpu_threads;
    bool exact_memory;
    enum virtual_memory virtual_memory;
    enum strategy strategy;
    struct quotas quotas;
    bool checks, has_file;
    bool has_pipe; /* or some other file that cannot be read twice */
};

void settings_init(struct settings *settings);
bool settings_set(struct settings *settings, struct text key, const char *value,
                  struct error *error);
bool settings_read_file(struct settings *settings, const char *path, struct error *error);
/* The result points into the settings. */
struct device_options settings_device_options(const struct settings *settings);
