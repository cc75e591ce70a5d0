/* Finds the names of the ids in a record. */
#include "daemon/store/records.h"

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
