/* The methods that tell of the daemon: hello and status. */
#include "daemon/methods/methods.h"

static void pack_strategies(msgpack_packer *packer, const struct device_traits *traits) {
    const char *names[STRATEGY_COUNT];
    size_t count = 0;
    for (int strategy = STRATEGY_AUTO + 1; strategy < STRATEGY_COUNT; strategy++) {
        if (strategy_exists((enum strategy)strategy, traits))
            names[count++] = strategy_names[strategy];
    }
    pack_array_field(packer, "strategies", count);
    for (size_t i = 0; i < count; i++)
        pack_string(packer, names[i]);
}

static void pack_device_facts(msgpack_packer *packer, struct queue *queue) {
    const struct engine *engine = &queue->engine;
    const char *uuid = engine->device->uuid.string;
    msgpack_pack_map(packer, *uuid ? 10 : 5);
    pack_string_field(packer, "name", engine->device->name);
    if (*uuid) {
        pack_string_field(packer, "uuid", uuid);
        pack_string_field(packer, "arch", engine->device->architecture);
        pack_string_field(packer, "driver", engine->device->driver);
        pack_string_field(packer, "compiler", engine->device->compiler);
        pack_string_field(packer, "features", engine->device->features);
    }
    pack_string_field(packer, "model", engine->device->model);
    pack_integer_field(packer, "memory", (int64_t)engine->memory.cap);
    pack_bool_field(packer, "exports", device_exports(engine->device));
    pack_strategies(packer, &engine->device->traits);
}

static void pack_device_counters(msgpack_packer *packer, struct queue *queue) {
    const struct engine *engine = &queue->engine;
    struct queue_counters counters = queue_counters(queue);
    msgpack_pack_map(packer, 16);
    pack_string_field(packer, "name", engine->device->name);
    pack_integer_field(packer, "bytes_used", (int64_t)engine->memory.used);
    pack_integer_field(packer, "bytes_mapped", (int64_t)engine->memory.mapped);
    pack_integer_field(packer, "memory", (int64_t)engine->memory.cap);
    pack_integer_field(packer, "mappings", (int64_t)engine->memory.mappings);
    pack_integer_field(packer, "plans", engine->plans.count);
    pack_integer_field(packer, "plan_bytes", (int64_t)engine->plans.bytes);
    pack_integer_field(packer, "plan_hits", (int64_t)engine->plans.hits);
    pack_integer_field(packer, "queued", queue_length(queue));
    pack_integer_field(packer, "jobs", (int64_t)counters.jobs);
    pack_integer_field(packer, "completions", (int64_t)counters.completions);
    pack_integer_field(packer, "batches", (int64_t)counters.batches);
    pack_integer_field(packer, "batched_requests", (int64_t)counters.batched_requests);
    pack_integer_field(packer, "busy_ns", (int64_t)counters.busy_nanoseconds);
    pack_integer_field(packer, "uploaded_bytes", (int64_t)counters.uploaded_bytes);
    pack_integer_field(packer, "downloaded_bytes", (int64_t)counters.downloaded_bytes);
}

static void pack_devices(const struct request *request, msgpack_packer *packer,
                         void (*pack_device)(msgpack_packer *packer, struct queue *queue)) {
    const struct devices *devices = request->session->shared->store.devices;
    pack_array_field(packer, "devices", (size_t)devices->count);
    for (int i = 0; i < devices->count; i++)
        pack_device(packer, devices->queues[i]);
}

static void pack_limits(msgpack_packer *packer, const struct quotas *quotas) {
    const struct {
        const char *name;
        int64_t value;
    } limits[] = {
        {"message_bytes", MAX_MESSAGE_BYTES},
        {"message_values", MAX_MESSAGE_VALUES},
        {"text_bytes", MAX_TEXT_BYTES},
        {"nesting", MAX_NESTING},
        {"operations", MAX_OPERATIONS},
        {"arguments", MAX_ARGUMENTS},
        {"name_length", MAX_NAME_LENGTH},
        {"axes", MAX_RANK},
        {"visited_elements", MAX_VISITED_ELEMENTS},
        {"buffers", MAX_ATTACHED_BUFFERS},
        {"grants", MAX_GRANTS},
        {"tracers", MAX_TRACERS},
        {"exports", MAX_EXPORTS},
        {"user_memory", (int64_t)quotas->bytes},
        {"user_arrays", quotas->arrays},
        {"user_connections", quotas->connections},
    };
    size_t count = sizeof limits / sizeof *limits;
    msgpack_pack_map(packer, count);
    for (size_t i = 0; i < count; i++)
        pack_integer_field(packer, limits[i].name, limits[i].value);
}

void answer_hello(const struct request *request, msgpack_packer *packer) {
    msgpack_pack_map(packer, 5);
    pack_integer_field(packer, "protocol", PROTOCOL_VERSION);
    pack_string_field(packer, "version", CXD_VERSION);
    pack_devices(request, packer, pack_device_facts);
    pack_string(packer, "limits");
    pack_limits(packer, &request->session->shared->store.quotas);
    pack_string(packer, "methods");
    methods_pack(packer);
}

static void pack_user(msgpack_packer *packer, const struct user *user) {
    msgpack_pack_map(packer, 7);
    pack_string_field(packer, "name", user->principal.name);
    pack_integer_field(packer, "uid", user->principal.id);
    pack_integer_field(packer, "connections", user->connections);
    pack_integer_field(packer, "arrays", user->arrays);
    pack_integer_field(packer, "bytes", (int64_t)user->account.bytes);
    pack_integer_field(packer, "requests", user->requests);
    pack_integer_field(packer, "device_ns", (int64_t)user->account.device_nanoseconds);
}

static void pack_users(msgpack_packer *packer, const struct session *session) {
    const struct user *users = session->shared->store.users;
    pack_array_field(packer, "users",
                     session->credentials.is_administrator ? HASH_COUNT(users) : 1);
    for (const struct user *user = users; user; user = user->hh.next) {
        if (session_oversees(session, user))
            pack_user(packer, user);
    }
}

void answer_status(const struct request *request, msgpack_packer *packer) {
    const struct shared_state *shared = request->session->shared;
    const struct cache *cache = &shared->store.devices->cache;
    msgpack_pack_map(packer, 14);
    pack_integer_field(packer, "uptime_ns", (int64_t)(uv_hrtime() - shared->start));
    pack_integer_field(packer, "connections", shared->connections);
    pack_integer_field(packer, "arrays", shared->store.array_count);
    pack_integer_field(packer, "interrupted_arrays", shared->store.interrupted_arrays);
    pack_integer_field(packer, "lost_arrays", shared->store.lost_arrays);
    pack_integer_field(packer, "damaged_files", shared->store.folder.damaged_files);
    pack_integer_field(packer, "stored_descriptors", shared->fd_store.count);
    pack_integer_field(packer, "requests", shared->requests);
    pack_integer_field(packer, "errors", shared->errors);
    pack_integer_field(packer, "cache_hits", (int64_t)cache->hits);
    pack_integer_field(packer, "cache_misses", (int64_t)cache->misses);
    pack_integer_field(packer, "cache_bytes", (int64_t)cache->bytes);
    pack_devices(request, packer, pack_device_counters);
    pack_users(packer, request->session);
}
