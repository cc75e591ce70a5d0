/* The method `functions`: the table of operations, for clients and for the manual. */
#include "daemon/methods/methods.h"
#include "kernels/compiler/ops/table.h"

void answer_functions(const struct request *request, msgpack_packer *packer) {
    (void)request;
    size_t count = 0;
    for (const struct family *family = families; family->name; family++) {
        for (const struct op *op = family->ops; op->name; op++)
            count += op_is_public(op);
    }
    msgpack_pack_array(packer, count);
    for (const struct family *family = families; family->name; family++) {
        for (const struct op *op = family->ops; op->name; op++) {
            if (!op_is_public(op))
                continue;
            msgpack_pack_map(packer, 7);
            pack_string_field(packer, "name", op->name);
            pack_string_field(packer, "signature", op->parameters);
            pack_string_field(packer, "family", family->name);
            pack_bool_field(packer, "is_function", !(op->flags & OP_MEMBER_ONLY));
            pack_bool_field(packer, "is_method", op->flags & OP_METHOD);
            pack_bool_field(packer, "is_attribute", op->flags & OP_ATTRIBUTE);
            pack_bool_field(packer, "is_elementwise", op->flags & OP_ELEMENTWISE);
        }
    }
}
