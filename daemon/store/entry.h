/* Reads and changes the array that a name has. */
#pragma once

#include "daemon/store/store.h"

/* Whether it has an array, even one that cannot be read. */
bool entry_is_taken(const struct entry *entry);
/* NULL if it has none, or that is interrupted. */
const struct array *entry_array(const struct entry *entry);
/* Says why `entry_array` gave NULL, or there is no entry, and returns false. */
bool fail_to_read(const struct entry *entry, struct text spelling, struct error *error);

bool entry_allows(const struct entry *entry, const struct credentials *client,
                  enum access_level access);
/* For an entry that has an array. */
bool entry_grant(struct entry *entry, const struct principal *to, enum access_level access,
                 struct error *error);

/* Counts the name among its owner's arrays, before storage of that size is made for it. */
bool entry_reserve(struct entry *entry, size_t bytes, struct error *error);
/* Ends a lock's reservation if no array came of it. */
void entry_settle(struct entry *entry);
/* Takes the array's buffer, and releases the one before it. */
void entry_set(struct entry *entry, const struct array *array, int device);
/* Takes the buffer that a cell describes, in an entry that has nothing. With none, it waits. */
void entry_recover(struct entry *entry, const struct array *array, int device, size_t cell);
/* After the write that spread into its array, or with 0 replaced all of it. */
void entry_set_eps(struct entry *entry, float eps);

/* Frees the array, and its grants. */
void entry_clear(struct entry *entry);
void entry_drop_if_unused(struct entry *entry);

/* Of an entry that has an array. */
struct record entry_record(const struct entry *entry);
/* Brings the catalog up to date, after a change to `is_durable` or `grants`. */
void entry_publish(struct entry *entry);
/* If the daemon dies between these two, the array is interrupted. */
void entry_begin_write(struct entry *entry);
void entry_finish_write(struct entry *entry);
void entry_set_interrupted(struct entry *entry, bool interrupted);
void entry_set_saved(struct entry *entry, uint64_t checksum);

/* Of the host memory that the user is charged with, what is not for entries. */
size_t user_passing_bytes(const struct user *user);

/* Frees every array. No lock may be left. */
void names_release(struct names *names);

/* How the user would name the entry. */
struct spelling {
    char string[MAX_NAME_LENGTH + 1 + PRINCIPAL_NAME_BYTES];
};
struct spelling entry_spelling(const struct entry *entry, const struct user *user);
