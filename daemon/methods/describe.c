/* The method `describe`, whose reply other methods give too. Only the owner is told an array's
 * grants. */
#include "daemon/methods/methods.h"

#include <utlist.h>

static void pack_grants(msgpack_packer *packer, const struct grant *grants) {
    const struct grant *grant;
    size_t count;
    LL_COUNT(grants, grant, count);
    pack_array_field(packer, "grants", count);
    for (grant = grants; grant; grant = grant->next) {
        msgpack_pack_map(packer, 2);
        pack_string_field(packer, grant->to.is_group ? "group" : "user", grant->to.name);
        pack_string_field(packer, "access", access_names[grant->access]);
    }
}

void pack_entry(msgpack_packer *packer, const struct entry *entry, const struct user *viewer) {
    const struct names *names = entry->names;
    const struct description *description = &entry->array.description;
    msgpack_pack_map(packer, 12);
    pack_string_field(packer, "name", entry->name);
    pack_string(packer, "shape");
    pack_shape(packer, &description->shape);
    pack_string_field(packer, "dtype", dtype_names[description->dtype]);
    pack_string_field(packer, "order", order_names[description->order]);
    pack_integer_field(packer, "pad", description->pad);
    pack_string(packer, "layout");
    if (dtype_kind(description->dtype) == KIND_COMPLEX)
        pack_string(packer, layout_format(description->layout).string);
    else
        msgpack_pack_nil(packer);
    pack_string_field(packer, "device", devices_name(names->store->devices, entry->device));
    pack_bool_field(packer, "durable", entry->is_durable);
    pack_bool_field(packer, "interrupted", entry->is_interrupted);
    pack_integer_field(packer, "bytes", (int64_t)description_bytes(description));
    pack_string_field(packer, "owner", names->owner->principal.name);
    pack_grants(packer, names->owner == viewer ? entry->grants : NULL);
}

void answer_entry(const struct request *request, msgpack_packer *packer) {
    pack_entry(packer, request->entry, request->session->user);
}

/* Like `list`, it needs no lock, and so does not wait for others' work on the array. */
bool handle_describe(struct request *request, struct error *error) {
    struct reference reference;
    if (!reference_read(request, field_text(request->fields, FIELD_NAME), &reference, error) ||
        !reference_check(request->session, &reference, ACCESS_READ, error))
        return false;
    const struct entry *entry = request->entry = names_find(reference.names, reference.name);
    request->answer = answer_entry;
    return (entry && entry->array.buffer) || fail_to_read(entry, reference.spelling, error);
}
