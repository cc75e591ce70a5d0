/* Maps and pins clients' memfds, and checks each use against their sizes. */
#include "daemon/exec/attachments.h"

#include <fcntl.h>
#include <inttypes.h>
#include <linux/magic.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/vfs.h>

struct attachment {
    struct work_item work_item; /* first, for its callbacks */
    struct pinning *pinning;
    char *address;
    size_t bytes;
    uint64_t pinned_by; /* a bit for each device */
};

/* A bit for one device of each back end that pins. */
static uint64_t choose_pinners(const struct pinning *pinning) {
    uint64_t pinners = 0;
    for (int i = 0; i < pinning->devices->count; i++) {
        const struct backend *backend = devices_engine(pinning->devices, i)->device->backend;
        int first = 0;
        while (devices_engine(pinning->devices, first)->device->backend != backend)
            first++;
        if (backend->pin)
            pinners |= UINT64_C(1) << first;
    }
    return pinners;
}

void pinning_init(struct pinning *pinning, uv_loop_t *loop, const struct devices *devices) {
    uint64_t total = uv_get_total_memory();
    uint64_t allowed = uv_get_constrained_memory();
    *pinning = (struct pinning){.work_queue.loop = loop,
                                .devices = devices,
                                .byte_limit = (allowed && allowed < total ? allowed : total) / 2};
}

/* Pinning makes every page resident, even of a memfd that its client has never touched. */
struct attachment *attachments_plan_pinning(struct attachments *attachments, int64_t id) {
    struct attachment *attachment = attachments->by_id[id];
    struct pinning *pinning = attachments->pinning;
    attachment->pinned_by =
        pinning->bytes + attachment->bytes <= pinning->byte_limit ? choose_pinners(pinning) : 0;
    pinning->bytes += attachment->pinned_by ? attachment->bytes : 0;
    return attachment->pinned_by ? attachment : NULL;
}

void attachment_pin(struct attachment *attachment) {
    for (uint64_t rest = attachment->pinned_by; rest; rest &= rest - 1) {
        int index = __builtin_ctzll(rest);
        struct device *device = devices_engine(attachment->pinning->devices, index)->device;
        struct error ignored;
        if (!device->backend->pin(device, attachment->address, attachment->bytes, &ignored))
            attachment->pinned_by &= ~(UINT64_C(1) << index);
    }
    if (!attachment->pinned_by)
        attachment->pinning->bytes -= attachment->bytes;
}

static void unmap(struct work_item *work_item) {
    const struct attachment *attachment = (struct attachment *)work_item;
    for (uint64_t rest = attachment->pinned_by; rest; rest &= rest - 1) {
        struct device *device =
            devices_engine(attachment->pinning->devices, __builtin_ctzll(rest))->device;
        device->backend->unpin(device, attachment->address);
    }
    munmap(attachment->address, attachment->bytes);
    attachment->pinning->bytes -= attachment->pinned_by ? attachment->bytes : 0;
}

static void end_unmapping(struct work_item *work_item) {
    free(work_item);
}

/* Unmapping a large buffer takes too long for the loop. */
static void discard(struct attachment *attachment) {
    attachment->work_item = (struct work_item){.run = unmap, .then = end_unmapping};
    work_queue_submit(&attachment->pinning->work_queue, &attachment->work_item);
}

static void drop(struct attachments *attachments, int64_t id) {
    struct attachment *attachment = attachments->by_id[id];
    if (!attachment)
        return;
    attachments->by_id[id] = NULL;
    account_refund(attachments->account, attachment->bytes);
    discard(attachment);
}

/* A file that shrinks, or that runs out of huge pages, would kill the daemon with SIGBUS. */
static bool measure_memfd(int descriptor, size_t *bytes, struct error *error) {
    int seals = fcntl(descriptor, F_GET_SEALS);
    struct statfs system;
    struct stat file;
    if (seals < 0 || !(seals & F_SEAL_SHRINK) || fstatfs(descriptor, &system) != 0 ||
        system.f_type != TMPFS_MAGIC || fstat(descriptor, &file) != 0)
        return FAIL(error, ERROR_INVALID,
                    "a buffer must be a memfd of ordinary pages, sealed with F_SEAL_SHRINK");
    if (file.st_size == 0)
        return FAIL(error, ERROR_INVALID, "the memfd is empty");
    *bytes = (size_t)file.st_size;
    return true;
}

static void *map_shared(int descriptor, size_t bytes, struct error *error) {
    void *address = mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_SHARED, descriptor, 0);
    if (address != MAP_FAILED)
        return address;
    error_set(error, errno == ENOMEM ? ERROR_NO_MEMORY : ERROR_INVALID,
              "cannot map the memfd for reading and writing: %s", strerror(errno));
    return NULL;
}

bool attachments_add_mailboxes(struct attachments *attachments, int descriptor,
                               struct error *error) {
    size_t bytes;
    if (attachments->mailboxes)
        return FAIL(error, ERROR_EXISTS, "the connection has its mailboxes");
    if (!measure_memfd(descriptor, &bytes, error))
        return false;
    if (bytes != sizeof(struct mailboxes))
        return FAIL(error, ERROR_INVALID, "mailboxes take %zu bytes, not %zu",
                    sizeof(struct mailboxes), bytes);
    attachments->mailboxes = map_shared(descriptor, bytes, error);
    return attachments->mailboxes != NULL;
}

static struct attachment *map_memfd(struct pinning *pinning, int descriptor, size_t bytes,
                                    struct error *error) {
    struct attachment *attachment = or_no_memory(malloc(sizeof *attachment), error);
    void *address = attachment ? map_shared(descriptor, bytes, error) : NULL;
    if (!address) {
        free(attachment);
        return NULL;
    }
    *attachment = (struct attachment){.pinning = pinning, .address = address, .bytes = bytes};
    return attachment;
}

bool attachments_add(struct attachments *attachments, int64_t id, int descriptor,
                     struct error *error) {
    if (id >= MAX_ATTACHED_BUFFERS)
        return FAIL(error, ERROR_LIMIT,
                    "buffer %" PRId64 " is past the limit of %d buffers, which count from 0", id,
                    MAX_ATTACHED_BUFFERS);
    size_t bytes;
    if (!measure_memfd(descriptor, &bytes, error))
        return false;
    struct attachment *replaced = attachments->by_id[id];
    size_t paid = replaced ? replaced->bytes : 0;
    size_t growth = bytes > paid ? bytes - paid : 0;
    if (!account_charge(attachments->account, growth, error))
        return false;
    struct attachment *attachment = map_memfd(attachments->pinning, descriptor, bytes, error);
    account_refund(attachments->account, attachment ? paid + growth - bytes : growth);
    if (!attachment)
        return false;
    if (replaced)
        discard(replaced);
    attachments->by_id[id] = attachment;
    return true;
}

static bool check_attached(const struct attachments *attachments, int64_t id, struct error *error) {
    if (id < 0 || id >= MAX_ATTACHED_BUFFERS || !attachments->by_id[id])
        return FAIL(error, ERROR_NOT_FOUND, "buffer %" PRId64 " is not attached", id);
    return true;
}

bool attachments_remove(struct attachments *attachments, int64_t id, struct error *error) {
    if (!check_attached(attachments, id, error))
        return false;
    drop(attachments, id);
    return true;
}

void attachments_release(struct attachments *attachments) {
    for (int id = 0; id < MAX_ATTACHED_BUFFERS; id++)
        drop(attachments, id);
    if (attachments->mailboxes)
        munmap(attachments->mailboxes, sizeof(struct mailboxes));
}

bool attachments_span(const struct attachments *attachments, int64_t id, int64_t offset,
                      size_t bytes, enum error_kind if_too_small, void **address,
                      struct error *error) {
    if (!check_attached(attachments, id, error))
        return false;
    if (offset < 0)
        return FAIL(error, ERROR_INVALID, "offset %" PRId64 " is negative", offset);
    const struct attachment *attachment = attachments->by_id[id];
    if (bytes > attachment->bytes || (size_t)offset > attachment->bytes - bytes)
        return FAIL(error, if_too_small,
                    "%zu bytes at offset %" PRId64 " do not fit in the %zu of buffer %" PRId64,
                    bytes, offset, attachment->bytes, id);
    *address = attachment->address + offset;
    return true;
}

/* For stretches that lie in one buffer. */
static bool overlap(size_t start, size_t bytes, size_t other_start, size_t other_bytes) {
    return start < other_start + other_bytes && other_start < start + bytes;
}

bool attachments_progress(const struct attachments *attachments, const struct data *result,
                          int64_t offset, uint64_t **counter, struct error *error) {
    void *address;
    if (offset % (int64_t)sizeof **counter != 0)
        return FAIL(error, ERROR_INVALID, "progress %" PRId64 " is not a multiple of 8", offset);
    if (!attachments_span(attachments, result->buffer, offset, sizeof **counter, ERROR_INVALID,
                          &address, error))
        return FAIL(error, error->kind, "progress: %s", error->message);
    if (overlap((size_t)offset, sizeof **counter, (size_t)result->offset, result->length))
        return FAIL(error, ERROR_INVALID, "progress %" PRId64 " overlaps the result", offset);
    *counter = address;
    return true;
}

bool attachments_locate(const struct attachments *attachments, const struct data *data,
                        size_t bytes, const void **address, struct error *error) {
    if ((!data->attached || data->sized) && data->length != bytes)
        return FAIL(error, ERROR_INVALID, "data has %zu bytes, but %s of shape %s takes %zu",
                    data->length, dtype_names[data->dtype], shape_format(&data->shape).string,
                    bytes);
    if (!data->attached) {
        *address = data->bytes;
        return true;
    }
    void *start;
    if (!attachments_span(attachments, data->buffer, data->offset, bytes, ERROR_INVALID, &start,
                          error))
        return false;
    *address = start;
    return true;
}
