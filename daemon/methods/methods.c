/* Finds a method in the table, and lists them all for `hello`. */
#include "daemon/methods/methods.h"

static const struct method methods[] = {
#define X(name, kind, required, optional) \
    {#name, METHOD_##kind, handle_##name, NULL, required, optional},
#define REPORT(name, optional) {#name, METHOD_OTHER, request_succeed, answer_##name, 0, optional},
    METHODS(X, REPORT)};
enum { METHOD_COUNT = sizeof methods / sizeof *methods };

const struct method *method_find(struct text name, struct error *error) {
    const char *names[METHOD_COUNT];
    for (int i = 0; i < METHOD_COUNT; i++)
        names[i] = methods[i].name;
    int chosen;
    return choice_parse(name, "method", names, METHOD_COUNT, &chosen, error) ? &methods[chosen]
                                                                             : NULL;
}

static void pack_field_names(msgpack_packer *packer, const char *key, field_set fields) {
    pack_array_field(packer, key, (size_t)__builtin_popcountll(fields));
    for (int field = 0; field < FIELD_COUNT; field++) {
        if (fields >> field & 1)
            pack_string(packer, field_names[field]);
    }
}

void methods_pack(msgpack_packer *packer) {
    msgpack_pack_map(packer, METHOD_COUNT);
    for (int i = 0; i < METHOD_COUNT; i++) {
        pack_string(packer, methods[i].name);
        msgpack_pack_map(packer, 2);
        pack_field_names(packer, "required", methods[i].required);
        pack_field_names(packer, "optional", methods[i].optional);
    }
}
