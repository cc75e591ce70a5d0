/* The devices that this daemon serves, each behind its queue. The first is the default. */
#pragma once

#include <limits.h>

#include "daemon/core/work_queue.h"
#include "daemon/sched/queue.h"
#include "kernels/runtime/explain/inspector.h"

enum { MAX_DEVICES = 64 };

struct device_options {
    char wanted[PATH_MAX]; /* names split by commas; empty for every GPU and then the CPU */
    char module_dir[PATH_MAX];
    char cache_dir[PATH_MAX]; /* empty for none */
    size_t text_cache_bytes;
    enum strategy forced_strategy;
    struct backend_options backend; /* but for its `cache_dir` */
};

/* Set `options` and `compiling.loop`, and zero the rest. */
struct devices {
    const struct device_options *options;
    struct work_queue compiling; /* for `explain` */
    struct queue *queues[MAX_DEVICES];
    int count;
    struct cache cache;
};

/* Blocks. Logs what it opened, and why a back end did not load. Call
 * `devices_close` also after a failure. */
bool devices_open(struct devices *devices, struct error *error);
void devices_close(struct devices *devices);

struct engine *devices_engine(const struct devices *devices, int index);
const char *devices_name(const struct devices *devices, int index);
bool devices_find(const struct devices *devices, struct text name, int *index, struct error *error);
/* The compiler for a name such as sm_90. Blocks, unless a device of that vendor is open. */
const struct inspector *devices_inspector(const struct devices *devices, struct text architecture,
                                          struct error *error);
/* Makes room in a quota. Returns whether the account had any plan that was not in use. */
bool devices_drop_plans(const struct devices *devices, const struct account *account);
