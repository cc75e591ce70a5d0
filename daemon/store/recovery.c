/* Matches the catalog's cells with the descriptors, and makes entries of them. */
#include "daemon/store/recovery.h"

#include "daemon/core/log.h"
#include "daemon/store/leases.h"

struct recovery {
    struct store *store;
    struct fd_store *fd_store;
    size_t *cells; /* those that are to be served */
    size_t count;

    /* Of the last array that had any bytes. */
    uint64_t slab_id;
    struct slab *slab; /* NULL if it could not be mapped */
    struct error slab_error;
};

/* Many arrays name the same few. */
static struct principal named_principal(bool is_group, id_t id) {
    static struct principal known[2][MAX_GRANTS];
    struct principal *principal = &known[is_group][id % MAX_GRANTS];
    if (!principal->has_id || principal->id != id) {
        *principal = principal_of_id(is_group, id);
        principal_look_up(principal, &(struct error){0});
    }
    return *principal;
}

struct entry *entry_from_record(struct store *store, const struct record *record,
                                struct error *error) {
    struct user *owner = store_user(store, record->owner, error);
    if (!owner)
        return NULL;
    if (!owner->was_looked_up)
        owner->principal = named_principal(false, record->owner);
    return names_enter(&owner->names, text_of(record->name), error);
}

bool entry_load_grants(struct entry *entry, const struct record *record, struct error *error) {
    for (uint64_t i = 0; i < record->grant_count; i++) {
        const struct recorded_grant *grant = &record->grants[i];
        struct principal to = named_principal(grant->is_group, grant->id);
        if (!grants_set(&entry->grants, &to, grant->may_write ? ACCESS_WRITE : ACCESS_READ, error))
            return false;
    }
    return true;
}

static int compare_numbers(uint64_t a, uint64_t b) {
    return (a > b) - (a < b);
}

static int compare_names(const struct cell *a, const struct cell *b) {
    int by_owner = compare_numbers(a->record.owner, b->record.owner);
    return by_owner ? by_owner : strncmp(a->record.name, b->record.name, sizeof a->record.name);
}

static int by_name_and_age(const void *first, const void *second, void *cells) {
    const struct cell *a = (const struct cell *)cells + *(const size_t *)first;
    const struct cell *b = (const struct cell *)cells + *(const size_t *)second;
    int by_name = compare_names(a, b);
    return by_name ? by_name : compare_numbers(b->sequence, a->sequence);
}

static int by_place(const void *first, const void *second, void *cells) {
    const struct placement *a = &((const struct cell *)cells)[*(const size_t *)first].placement;
    const struct placement *b = &((const struct cell *)cells)[*(const size_t *)second].placement;
    int by_slab = compare_numbers(a->slab, b->slab);
    return by_slab ? by_slab : compare_numbers(a->offset, b->offset);
}

/* A name has two cells if the daemon died while it replaced one. */
static void list_newest_cells(struct recovery *recovery) {
    struct catalog *catalog = &recovery->store->catalog;
    size_t *cells = recovery->cells;
    size_t published = 0;
    for (size_t index = 1; index < catalog->count; index++) {
        if (catalog->cells[index].sequence)
            cells[published++] = index;
    }
    qsort_r(cells, published, sizeof *cells, by_name_and_age, catalog->cells);
    for (size_t i = 0; i < published; i++) {
        if (i > 0 && compare_names(&catalog->cells[cells[recovery->count - 1]],
                                   &catalog->cells[cells[i]]) == 0)
            catalog_remove(catalog, cells[i]);
        else
            cells[recovery->count++] = cells[i];
    }
    qsort_r(cells, recovery->count, sizeof *cells, by_place, catalog->cells);
}

/* The name settles it among equal UUIDs: some cards have none of their own. */
static bool find_device(const struct store *store, const struct cell *cell, int *index,
                        struct error *error) {
    const char *name = cell->record.device;
    if (!cell->gpu.string[0])
        return devices_find(store->devices, text_of(name), index, error);
    int found = -1;
    for (int i = 0; i < store->devices->count; i++) {
        const struct device *device = devices_engine(store->devices, i)->device;
        if (strncmp(device->uuid.string, cell->gpu.string, sizeof cell->gpu.string) == 0 &&
            strncmp(device->name, name, strcspn(name, ":")) == 0 &&
            (found < 0 || strcmp(device->name, name) == 0))
            found = i;
    }
    if (found < 0)
        return FAIL(error, ERROR_NOT_FOUND,
                    "the GPU that was %s, with the UUID %.32s, is not in use", name,
                    cell->gpu.string);
    *index = found;
    return true;
}

/* It is tried once, since its gaps would be given away with any array that was left out. */
static bool adopt_slab(struct recovery *recovery, struct inherited *inherited,
                       const struct placement *place, struct user *owner, int device) {
    struct device *on = devices_engine(recovery->store->devices, device)->device;
    if (on->lacks_descriptors)
        return FAIL(&recovery->slab_error, ERROR_UNSUPPORTED, "%s cannot import its memory: %s",
                    on->name, on->lacks_descriptors);
    if (recovery->slab_id != inherited->slab) {
        recovery->slab_id = inherited->slab;
        recovery->slab = slab_adopt(&owner->pools[device], on, place, inherited->descriptor,
                                    &recovery->slab_error);
        owner->fd_share->count += recovery->slab != NULL;
    }
    if (recovery->slab)
        inherited->descriptor = -1;
    return recovery->slab != NULL;
}

static bool discard_cell(struct store *store, size_t index, const struct error *why) {
    store_report_loss(store, &store->catalog.cells[index].record, "is lost", why);
    catalog_remove(&store->catalog, index);
    return true;
}

/* Its file is all that a durable array ever leaves on a device that cannot export. */
static bool discard_without_memory(struct store *store, size_t index) {
    const struct cell *cell = &store->catalog.cells[index];
    struct error why;
    int device;
    const char *lack = find_device(store, cell, &device, &why)
                           ? devices_engine(store->devices, device)->device->lacks_descriptors
                           : NULL;
    if (lack && cell->record.is_durable) {
        catalog_remove(&store->catalog, index);
        return true;
    }
    error_set(&why, ERROR_NOT_FOUND, "its memory was not in the fd store%s%s", lack ? ": " : "",
              lack ? lack : "");
    return discard_cell(store, index, &why);
}

static bool recover_leases(struct fd_store *fd_store, struct entry *entry,
                           const struct placement *place, struct error *error) {
    for (size_t i = fd_store->inherited_slabs;
         place->use == SLAB_EXPOSED && i < fd_store->inherited_count; i++) {
        struct inherited *lease = &fd_store->inherited[i];
        if (lease->slab == place->slab && !lease_recover(lease, entry, error))
            return false;
    }
    return true;
}

/* Returns false if the daemon cannot go on. An array that cannot be served for now, such as one on
 * a GPU whose module did not load, keeps its cell and its memory for the next start. */
static bool recover(struct recovery *recovery, size_t index, struct error *error) {
    struct store *store = recovery->store;
    const struct cell *cell = &store->catalog.cells[index];
    const struct record *record = &cell->record;
    struct array array = {0};
    int device = 0;
    if (!record_read(record, &array.description, error))
        return discard_cell(store, index, error);
    size_t bytes = description_bytes(&array.description);
    struct inherited *inherited =
        bytes ? fd_store_find(recovery->fd_store, cell->placement.slab) : NULL;
    if (bytes && !inherited)
        return discard_without_memory(store, index);
    if (inherited)
        inherited->is_wanted = true;
    struct entry *entry = entry_from_record(store, record, error);
    if (!entry)
        return false;
    struct user *owner = entry->names->owner;
    if (!find_device(store, cell, &device, error)) {
        store_report_loss(store, record, "waits for its device", error);
    } else if (inherited && !adopt_slab(recovery, inherited, &cell->placement, owner, device)) {
        store_report_loss(store, record, "waits for another start", &recovery->slab_error);
    } else {
        array.buffer = buffer_adopt(&owner->pools[device], inherited ? recovery->slab : NULL,
                                    cell->placement.offset, bytes, error);
        if (!array.buffer) {
            entry_drop_if_unused(entry);
            return error->kind != ERROR_NO_MEMORY && discard_cell(store, index, error);
        }
    }
    entry_recover(entry, &array, device, index);
    return entry_load_grants(entry, record, error) &&
           recover_leases(recovery->fd_store, entry, &cell->placement, error);
}

static bool recover_all(struct store *store, struct fd_store *fd_store, struct error *error) {
    struct recovery recovery = {store, fd_store,
                                .cells = calloc(store->catalog.count, sizeof(size_t))};
    if (!or_no_memory(recovery.cells, error))
        return false;
    list_newest_cells(&recovery);
    bool recovered = true;
    for (size_t i = 0; i < recovery.count && recovered; i++)
        recovered = recover(&recovery, recovery.cells[i], error);
    free(recovery.cells);
    if (recovered && store->array_count > 0)
        log_event(LOG_INFO, "recovered", "%lld arrays outlived the last process",
                  (long long)store->array_count);
    return recovered;
}

bool recover_arrays(struct store *store, struct fd_store *fd_store, struct error *error) {
    struct catalog *catalog = &store->catalog;
    store->fd_store = fd_store;
    int descriptor = fd_store->catalog;
    fd_store->catalog = -1;
    if (descriptor >= 0)
        return catalog_open(catalog, descriptor, error) && recover_all(store, fd_store, error);
    if (fd_store->inherited_slabs > 0) {
        store->lost_arrays++;
        log_event(LOG_ERR, "array-lost",
                  "arrays are lost: the service manager kept their memory, but not their catalog");
    }
    return catalog_create(catalog, error) &&
           fd_store_keep_catalog(fd_store, catalog->descriptor, error);
}
