/* What outlives the daemon of an array, apart from its elements. The catalog and the state files
 * store these very bytes, so the structure must never change; what is new takes a new version. */
#pragma once

#include "daemon/core/grants.h"
#include "proto/description.h"

/* Words end with a NUL, and mean what they mean on the wire. */
struct record {
    char name[72];
    char dtype[12];
    float eps; /* where 0.1 has zeros */
    char layout[16], device[16];
    char order[2];
    uint8_t rank, is_durable;
    uint32_t owner;
    int64_t pad;
    int64_t extent[32];
    uint64_t grant_count;
    struct recorded_grant {
        uint32_t id;
        uint16_t is_group, may_write;
    } grants[64];
};

_Static_assert(sizeof(struct record) == 912 && MAX_NAME_LENGTH < 72 && MAX_RANK == 32 &&
                   MAX_GRANTS == 64,
               "records are stored");

struct record record_of(const char *name, uid_t owner, const struct description *description,
                        const char *device);
void record_set_grants(struct record *record, const struct grant *grants);

/* Checks stored bytes. Once they pass, the words and `grant_count` may be trusted. */
bool record_read(const struct record *record, struct description *description, struct error *error);
