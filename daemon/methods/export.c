/* The method `export`. Whoever has a slab's descriptor can read and write all of it, so the array
 * first gets a slab of its own, whose tail is zeroed. The descriptor then goes down the lease that
 * came with the request. */
#include <fcntl.h>
#include <sys/socket.h>

#include "daemon/exec/durability.h"
#include "daemon/methods/methods.h"
#include "daemon/store/leases.h"
#include "kernels/runtime/copies.h"
#include "proto/descriptors.h"

struct exporting {
    bool copies;
    struct array array; /* that is exported */
    int socket;
    struct lease *lease; /* until it has begun */
};

static struct engine *engine_of(const struct entry *entry) {
    return devices_engine(entry->names->store->devices, entry->device);
}

static void end_export(struct request *request, const struct error *error) {
    (void)error;
    struct exporting *exporting = request->state;
    if (exporting->lease)
        lease_end(exporting->lease);
}

static void answer_export(const struct request *request, msgpack_packer *packer) {
    const struct exporting *exporting = request->state;
    const struct description *description = &exporting->array.description;
    const struct mapping *mapping = buffer_own_mapping(exporting->array.buffer);
    const struct device *device = engine_of(request->entry)->device;
    struct shape strides = {.rank = description->shape.rank};
    description_strides(description, strides.extent);
    msgpack_pack_map(packer, *device->uuid.string ? 8 : 7);
    pack_string_field(packer, "dtype", dtype_names[description->dtype]);
    pack_string(packer, "shape");
    pack_shape(packer, &description->shape);
    pack_string(packer, "strides");
    pack_shape(packer, &strides);
    pack_string_field(packer, "layout", layout_format(description->layout).string);
    pack_integer_field(packer, "bytes", (int64_t)exporting->array.buffer->bytes);
    pack_integer_field(packer, "mapping_bytes", mapping ? (int64_t)mapping->bytes : 0);
    pack_string_field(packer, "device", device->name);
    if (*device->uuid.string)
        pack_string_field(packer, "uuid", device->uuid.string);
}

static bool expose(const struct request *request, struct error *error) {
    const struct exporting *exporting = request->state;
    const struct user *user = request->session->user;
    struct buffer *buffer = exporting->array.buffer;
    if (buffer_expose(buffer, error))
        return true;
    if (error->kind == ERROR_LIMIT && buffer->account != &user->account)
        fail_for_owners_quota(request->entry, user, error);
    return false;
}

/* The catalog knows all before the client can touch a byte. */
static bool hand_over(struct request *request, struct error *error) {
    struct exporting *exporting = request->state;
    struct entry *entry = exporting->copies ? NULL : request->entry;
    struct buffer *buffer = exporting->array.buffer;
    const struct mapping *mapping = buffer_own_mapping(buffer);
    if (mapping && !expose(request, error))
        return false;
    plans_forget(&engine_of(request->entry)->plans, buffer);
    if (entry) {
        entry->was_lent |= entry->names->owner != request->session->user;
        entry_publish(entry);
    }
    lease_begin(exporting->lease, entry, entry ? buffer : request_give(request, buffer),
                request->entry->device);
    if (mapping && send_with_descriptor(exporting->socket, "m", 1, mapping->descriptor) != 1)
        return FAIL(error, errno == ETOOMANYREFS ? ERROR_LIMIT : ERROR_INVALID,
                    "cannot send the memory down the lease: %s", strerror(errno));
    exporting->lease = NULL;
    request->answer = answer_export;
    return true;
}

static bool keep_lease(struct request *request, struct error *error) {
    const struct exporting *exporting = request->state;
    return lease_keep(exporting->lease, exporting->array.buffer, error);
}

/* A process that inherits the array must know that it can change unseen. */
static bool await_kept_lease(struct request *request, struct error *error) {
    const struct exporting *exporting = request->state;
    if (exporting->copies || request->entry->cell == NO_CELL ||
        buffer_placement(exporting->array.buffer).slab == 0)
        return hand_over(request, error);
    return request_await_work_item(request, &request->session->shared->store.lease_work_queue,
                                   keep_lease, hand_over);
}

/* The slab may have held something else before. */
static bool clear_tail(struct request *request, struct error *error) {
    struct exporting *exporting = request->state;
    struct buffer *buffer = exporting->array.buffer;
    const struct mapping *mapping = buffer_own_mapping(buffer);
    if (!mapping || buffer->exposed || mapping->bytes == buffer->bytes)
        return durability_await_marks(request, STALE_ELEMENTS, await_kept_lease, error);
    struct step zero = {.kind = STEP_ZERO,
                        .copy = {buffer, buffer->bytes, mapping->bytes - buffer->bytes, NULL}};
    return task_add(request_new_task(request, request->entry->device), zero, error) &&
           request_await_task(request, await_kept_lease, error);
}

static bool on_filled(struct request *request, struct error *error) {
    struct exporting *exporting = request->state;
    if (exporting->copies)
        request_keep(request, exporting->array.buffer);
    else
        request_commit(request, request->entry, &exporting->array);
    return clear_tail(request, error);
}

/* A copy is scratch: the caller pays for it, and it does not outlive a crash. */
static bool fill_own_slab(struct request *request, const struct description *description,
                          struct error *error) {
    struct exporting *exporting = request->state;
    struct entry *entry = request->entry;
    struct array *array = &exporting->array;
    struct task *task = request_new_task(request, entry->device);
    if (exporting->copies
            ? !task_new_array(task, &task->engine->scratch, description, false, array, error)
            : !request_new_array(request, entry, description, false, array, error))
        return false;
    array->buffer->stands_apart = true;
    return task_copy(task, array, &entry->array, error) &&
           request_await_task(request, on_filled, error);
}

/* A memfd that an earlier release made has no seals. A GPU's descriptor is no memfd. */
static bool may_stay(const struct buffer *buffer) {
    const struct mapping *mapping = buffer_own_mapping(buffer);
    return buffer->bytes == 0 || buffer->exposed ||
           (mapping && fcntl(mapping->descriptor, F_GET_SEALS) != F_SEAL_SEAL);
}

/* Returns why DLPack cannot describe it, or NULL, and leaves the nearest storage that it can. */
static const char *make_describable(struct description *description) {
    const char *reason = NULL;
    if (description->layout.kind == LAYOUT_TILED) {
        description->layout = (struct layout){LAYOUT_INTERLEAVED, 0};
        reason = "strides cannot describe a tiled layout";
    }
    if (description->layout.kind == LAYOUT_INTERLEAVED && description->dtype == DTYPE_BCOMPLEX32) {
        description->dtype = DTYPE_COMPLEX64;
        reason = "DLPack has no type for bcomplex32";
    }
    return reason;
}

static bool run_export(struct request *request, struct error *error) {
    struct exporting *exporting = request->state;
    struct entry *entry = request->entry;
    struct spelling name = entry_spelling(entry, request->session->user);
    if (!entry_array(entry))
        return fail_to_read(entry, text_of(name.string), error);
    const struct device *device = engine_of(entry)->device;
    if (device->lacks_descriptors)
        return FAIL(error, ERROR_UNSUPPORTED, "%s cannot export memory: %s", device->name,
                    device->lacks_descriptors);
    if (!device_exports(device))
        return FAIL(error, ERROR_UNSUPPORTED, "no memory can be exported under exact_memory");
    struct description description = entry->array.description;
    const char *reason = make_describable(&description);
    if (reason && !exporting->copies)
        return FAIL(error, ERROR_UNSUPPORTED,
                    "'%s' cannot be mapped, because %s: ask for a copy, or convert it", name.string,
                    reason);
    if (exporting->copies)
        description.pad = 0;
    if (exporting->copies || !may_stay(entry->array.buffer))
        return fill_own_slab(request, &description, error);
    exporting->array = entry->array;
    return clear_tail(request, error);
}

static int socket_option(int socket, int option) {
    int value = -1;
    getsockopt(socket, SOL_SOCKET, option, &value, &(socklen_t){sizeof value});
    return value;
}

bool handle_export(struct request *request, struct error *error) {
    struct session *session = request->session;
    int socket = *request->descriptor;
    if (socket_option(socket, SO_DOMAIN) != AF_UNIX ||
        socket_option(socket, SO_TYPE) != SOCK_STREAM)
        return FAIL(error, ERROR_INVALID,
                    "export needs one end of a pair of Unix stream sockets, in SCM_RIGHTS on its "
                    "first byte; if one was sent, the daemon has too many files open");
    struct exporting *exporting = request_new_state(request, sizeof *exporting, error);
    if (!exporting)
        return false;
    request->on_end = end_export;
    request->effect = EFFECT_REPLACES;
    *request->descriptor = -1;
    exporting->socket = socket;
    exporting->lease = lease_new(session->user, socket, error);
    if (!exporting->lease)
        return false;
    exporting->copies = field_flag(request->fields, FIELD_COPY, false);
    return request_await_entry(request, FIELD_NAME, exporting->copies ? ACCESS_READ : ACCESS_WRITE,
                               run_export, error);
}
