/* Fills and checks records. */
#include "daemon/persist/record.h"

#include <stdio.h>

struct record record_of(const char *name, uid_t owner, const struct description *description,
                        const char *device) {
    struct record record = {.rank = (uint8_t)description->shape.rank,
                            .owner = owner,
                            .pad = description->pad,
                            .eps = description->eps};
    snprintf(record.name, sizeof record.name, "%s", name);
    snprintf(record.dtype, sizeof record.dtype, "%s", dtype_names[description->dtype]);
    snprintf(record.layout, sizeof record.layout, "%.15s",
             layout_format(description->layout).string);
    snprintf(record.device, sizeof record.device, "%s", device);
    snprintf(record.order, sizeof record.order, "%s", order_names[description->order]);
    memcpy(record.extent, description->shape.extent, record.rank * sizeof *record.extent);
    return record;
}

void record_set_grants(struct record *record, const struct grant *grants) {
    for (const struct grant *grant = grants; grant; grant = grant->next)
        record->grants[record->grant_count++] = (struct recorded_grant){
            grant->to.id, grant->to.is_group, grant->access == ACCESS_WRITE};
}

#define IS_WORD(field) (memchr(field, '\0', sizeof(field)) != NULL)

bool record_read(const struct record *record, struct description *description,
                 struct error *error) {
    if (!IS_WORD(record->name) || !IS_WORD(record->dtype) || !IS_WORD(record->layout) ||
        !IS_WORD(record->device) || !IS_WORD(record->order) || record->rank > MAX_RANK ||
        record->grant_count > MAX_GRANTS || record->name[0] == '_' ||
        !(record->eps >= 0 && record->eps <= 1))
        return FAIL(error, ERROR_INVALID, "the array's description makes no sense");
    *description =
        (struct description){.shape.rank = record->rank, .pad = record->pad, .eps = record->eps};
    memcpy(description->shape.extent, record->extent, record->rank * sizeof *record->extent);
    return name_check(text_of(record->name), error) &&
           dtype_parse(text_of(record->dtype), &description->dtype, error) &&
           order_parse(text_of(record->order), &description->order, error) &&
           layout_parse(text_of(record->layout), &description->layout, error) &&
           shape_check(&description->shape, error) && description_check(description, error);
}
