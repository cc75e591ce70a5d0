/* cxd's life: starts the parts in order, runs the loop, and stops them in the opposite order. */
#include <fcntl.h>
#include <signal.h>
#include <sys/resource.h>
#include <unistd.h>

#include "daemon/core/log.h"
#include "daemon/core/workers.h"
#include "daemon/service/checkpointer.h"
#include "daemon/service/command.h"
#include "daemon/service/flags.h"
#include "daemon/service/manager.h"
#include "daemon/service/signals.h"
#include "daemon/store/recovery.h"
#include "daemon/store/shutdown.h"
#include "daemon/transport/server.h"

enum { EXIT_USAGE = 2 };

static struct {
    struct settings settings;
    int word_count;
    char **words;
    struct command command;
    uv_loop_t loop;
    struct devices devices;
    struct shared_state shared;
    struct server server;
    struct manager manager;
    struct checkpointer checkpointer;
    bool is_loading, is_saving_early, server_has_stopped, failed;
} service = {.shared.fd_store.catalog = -1};

static void close_devices(void) {
    manager_close(&service.manager);
    service.shared.fd_store.is_sealed = true;
    arena_pool_release(&service.shared.arenas);
    store_release(&service.shared.store);
    devices_close(&service.devices);
    if (!service.command.process)
        signals_close();
}

/* One line for each user. Only the service manager knows whether this stop is a restart. */
static void report_passing_arrays(const struct store *store) {
    for (const struct user *user = store->users; user; user = user->hh.next) {
        const struct entry *first = NULL;
        size_t count = 0, bytes = 0;
        for (const struct entry *entry = user->names.entries; entry; entry = entry->hh.next) {
            if (!entry->array.buffer || entry->is_durable)
                continue;
            first = count++ == 0 ? entry : first;
            bytes += entry->array.buffer->bytes;
        }
        if (first)
            log_event(
                LOG_WARNING, "not-durable",
                "arrays of uid %u that are not durable %s: '%s' and %zu more, of %zu bytes in all",
                user->principal.id,
                store->fd_store ? "outlast a restart, but no other stop" : "are gone", first->name,
                count - 1, bytes);
    }
}

static void on_saved(bool succeeded) {
    service.failed |= !succeeded || service.shared.cancelled_writes > 0;
    /* A command's arrays are meant to end with it, unless some are meant to last. */
    if (!service.command.words || service.shared.store.folder.listing)
        report_passing_arrays(&service.shared.store);
    work_queue_drain(&service.shared.pinning.work_queue, close_devices);
}

static void on_server_stopped(struct server *server) {
    (void)server;
    service.server_has_stopped = true;
    if (!service.is_loading && !service.is_saving_early)
        checkpointer_save(&service.checkpointer, on_saved);
}

static void on_saved_early(bool succeeded) {
    (void)succeeded; /* what failed is tried again */
    service.is_saving_early = false;
    if (service.server_has_stopped)
        on_server_stopped(&service.server);
}

/* A request that cannot be cut short may outlast the manager's patience, so saving does not wait
 * for all to end. Any sooner, it would keep the last writes waiting. */
static void save_early(void) {
    service.is_saving_early = true;
    checkpointer_save(&service.checkpointer, on_saved_early);
}
static void stop(void) {
    if (service.server.stopping)
        return;
    manager_stopping(&service.manager);
    service.checkpointer.is_hurried = true;
    server_stop(&service.server);
}

/* Reads the files and flags again, and takes their limits. */
static void reload(void) {
    if (!service.settings.has_file || service.settings.has_pipe)
        return;
    struct settings settings;
    char **command;
    manager_reloading(&service.manager);
    settings_init(&settings);
    if (flags_read(service.word_count, service.words, &settings, &command) == FLAGS_SERVE) {
        service.settings.quotas = settings.quotas;
        if (!service.is_loading)
            store_set_quotas(&service.shared.store, settings.quotas);
        log_event(LOG_INFO, "reloaded", "reloaded the limits");
    } else {
        log_event(LOG_WARNING, "not-reloaded", "the limits stay as they were");
    }
    manager_reloaded(&service.manager);
}

static void on_signal(int number) {
    if (number != SIGCHLD && service.command.process) {
        kill(service.command.process, number);
    } else if (number == SIGHUP) {
        reload();
    } else if (number != SIGCHLD) {
        stop();
    } else if (command_reap(&service.command)) {
        stop();
        signals_close();
    }
}

static void note_failure(const struct error *error) {
    log_event(LOG_ERR, error->kind == ERROR_DEVICE ? "device-lost" : "failed", "%s",
              error->message);
    service.failed = true;
}

static void stop_for(const struct error *error) {
    note_failure(error);
    stop();
}

static void on_device_loss(struct shared_state *shared) {
    stop_for(&shared->loss);
}

/* Every connection and every large array holds a descriptor. Returns the new limit. */
static size_t raise_file_limit(void) {
    struct rlimit limit = {0};
    getrlimit(RLIMIT_NOFILE, &limit);
    limit.rlim_cur = limit.rlim_max;
    setrlimit(RLIMIT_NOFILE, &limit);
    return limit.rlim_max;
}

/* Otherwise a socket could become standard error, and receive the log. */
static void fill_standard_streams(void) {
    int descriptor;
    do
        descriptor = open("/dev/null", O_RDWR);
    while (descriptor >= 0 && descriptor <= STDERR_FILENO);
    if (descriptor >= 0)
        close(descriptor);
}

static void init_shared(struct shared_state *shared) {
    shared->store.devices = &service.devices;
    service.checkpointer.shared = shared;
    service.devices.options = &service.settings.devices;
    service.devices.compiling.loop = shared->store.listing_work_queue.loop = &service.loop;
    shared->store.lease_work_queue.loop = shared->directory.work_queue.loop = &service.loop;
    pinning_init(&shared->pinning, &service.loop, &service.devices);
    shared->start = uv_hrtime();
    shared->on_loss = on_device_loss;
}

static bool find_socket(struct socket_file *file, struct error *error) {
    char *socket = service.settings.socket;
    int passed = service.shared.fd_store.socket;
    if (service.command.words && !command_prepare(&service.command, socket, error))
        return false;
    if (service.command.words || passed < 0)
        return socket_file_open(file, socket[0] ? socket : NULL, error);
    *file = socket_file_inherit(passed);
    return true;
}

/* The socket comes before the devices: if it is taken, there is no need to wake a GPU. */
static bool open_socket(struct error *error) {
    struct socket_file file;
    return fd_store_open(&service.shared.fd_store, service.settings.fd_store, error) &&
           signals_open(&service.loop, service.command.words != NULL, on_signal, error) &&
           find_socket(&file, error) &&
           server_open(&service.server, &service.loop, &file, &service.shared, on_server_stopped,
                       error);
}

/* With a command, systemd's variables are about whichever service runs us. */
static bool open_state_folder(struct error *error) {
    const char *path = service.settings.state_dir;
    if (!path[0])
        path = service.command.words ? NULL : getenv("STATE_DIRECTORY");
    return !path || state_folder_open(&service.shared.store.folder, &service.loop, path, error);
}

static bool recover(struct error *error) {
    struct shared_state *shared = &service.shared;
    if (service.manager.is_present && service.settings.fd_store > 0 &&
        !service.settings.devices.backend.exact_memory) {
        if (!recover_arrays(&shared->store, &shared->fd_store, error)) {
            /* The next process must find all as it was. */
            shared->fd_store.is_sealed = true;
            state_folder_close(&shared->store.folder);
            return false;
        }
    } else if (shared->fd_store.inherited_slabs > 0) {
        shared->store.lost_arrays++;
        log_event(LOG_ERR, "array-lost", "arrays are lost: the settings have turned fd_store off");
    }
    fd_store_close_unused(&shared->fd_store);
    return true;
}

/* Quotas begin only now, so that no array is kept out by one that has been lowered. */
static void on_loaded(bool succeeded) {
    service.is_loading = false;
    service.failed |= !succeeded;
    if (service.server_has_stopped) {
        on_server_stopped(&service.server);
    } else if (!succeeded) {
        stop();
    } else if (!service.server.stopping) {
        store_set_quotas(&service.shared.store, service.settings.quotas);
        server_start(&service.server);
        manager_ready(&service.manager);
        if (!service.command.words)
            log_event(LOG_INFO, "listening", "listening on %s",
                      service.server.file.address.sun_path);
    }
}

static bool start_serving(struct error *error) {
    if (!open_state_folder(error) || !devices_open(&service.devices, error) ||
        !workers_start(&service.loop, service.devices.count, error))
        return false;
    store_find_memories(&service.shared.store, service.settings.devices.backend.memory_cap);
    service.server.is_private = service.command.folder[0] != '\0';
    service.server.connections.owner_wait_seconds = service.settings.owner_wait_seconds;
    service.server.connections.on_overdue = save_early;
    service.server.connections.stop_seconds = service.settings.stop_seconds;
    if (service.command.words) {
        if (!command_start(&service.command, error))
            return false;
        signals_leave_keys_to_command();
    } else {
        manager_open(&service.manager, &service.loop, &service.shared.store,
                     service.settings.hang_seconds);
    }
    /* Only now, so that the command has the limit that it was given. Half is left to arrays. */
    service.server.connections.capacity = raise_file_limit() / 2;
    if (!recover(error))
        return false;
    service.is_loading = true;
    checkpointer_load(&service.checkpointer, on_loaded);
    return true;
}

static int serve(void) {
    fill_standard_streams();
    int status = uv_loop_init(&service.loop);
    if (status < 0) {
        log_event(LOG_ERR, "failed", "cannot start: %s", uv_strerror(status));
        return EXIT_FAILURE;
    }
    init_shared(&service.shared);
    struct error error;
    if (!open_socket(&error)) {
        note_failure(&error);
        signals_close();
    } else if (!start_serving(&error)) {
        stop_for(&error);
    }
    uv_run(&service.loop, UV_RUN_DEFAULT);
    uv_loop_close(&service.loop);
    fd_store_close(&service.shared.fd_store);
    command_release(&service.command);
    if (service.command.status != 0)
        return service.command.status;
    return service.failed ? EXIT_FAILURE : EXIT_SUCCESS;
}

int main(int count, char **words) {
    log_open();
    service.word_count = count;
    service.words = words;
    settings_init(&service.settings);
    enum flags_outcome outcome =
        flags_read(count, words, &service.settings, &service.command.words);
    if (outcome != FLAGS_SERVE)
        return outcome == FLAGS_DONE ? EXIT_SUCCESS : EXIT_USAGE;
    return serve();
}
