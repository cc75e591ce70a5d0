/* The types that elements have in files, and what each becomes. */
#include "client/formats/elements.h"

/* The first row of each dtype is that dtype itself. */
static const struct element_type {
    const char *name, *code;
    size_t part_size;
    enum dtype dtype;
} types[] = {
    {"bool", "b1", 1, DTYPE_BOOL},
    {"int32", "i4", 4, DTYPE_INT32},
    {"int64", "i8", 8, DTYPE_INT64},
    {"float32", "f4", 4, DTYPE_FLOAT32},
    {"float64", "f8", 8, DTYPE_FLOAT64},
    {"complex64", "c8", 4, DTYPE_COMPLEX64},
    {"complex128", "c16", 8, DTYPE_COMPLEX128},
    {"complex32", "c4", 2, DTYPE_COMPLEX32},
    {"bcomplex32", "c4", 2, DTYPE_BCOMPLEX32},
    {"int8", "i1", 1, DTYPE_INT32},
    {"int16", "i2", 2, DTYPE_INT32},
    {"uint8", "u1", 1, DTYPE_INT32},
    {"uint16", "u2", 2, DTYPE_INT32},
    {"uint32", "u4", 4, DTYPE_INT64},
    {"uint64", "u8", 8, DTYPE_INT64},
    {"float16", "f2", 2, DTYPE_FLOAT32},
};

bool encoding_parse(struct text text, struct encoding *encoding) {
    size_t marks = text.length > 0 && strchr("<>|=", text.start[0]) ? 1 : 0;
    struct text bare = {text.start + marks, text.length - marks};
    for (const struct element_type *type = types; type < types + sizeof types / sizeof *types;
         type++) {
        bool has_code = !dtype_is_half(type->dtype); /* NumPy lacks them */
        if (!(has_code && text_is(bare, type->code)) && !text_is(bare, type->name))
            continue;
        *encoding = (struct encoding){(char)(*type->code == 'c' ? 'f' : *type->code),
                                      type->part_size, type->dtype, text.start[0] == '>'};
        return true;
    }
    return false;
}

int part_named(struct text name) {
    static const char *const names[] = {"r", "i", "re", "im", "real", "imag", "real", "imaginary"};
    for (int i = 0; i < (int)(sizeof names / sizeof *names); i++) {
        if (strlen(names[i]) == name.length && strncasecmp(name.start, names[i], name.length) == 0)
            return i % 2;
    }
    return -1;
}

const char *dtype_code(enum dtype dtype) {
    const struct element_type *type = types;
    while (type->dtype != dtype)
        type++;
    return type->code;
}

void element_at(const struct host_array *array, size_t index, double parts[2]) {
    const void *elements = array->elements;
    parts[1] = 0;
    switch (array->dtype) {
    case DTYPE_BOOL:
        parts[0] = ((const uint8_t *)elements)[index];
        break;
    case DTYPE_INT32:
        parts[0] = ((const int32_t *)elements)[index];
        break;
    case DTYPE_INT64:
        parts[0] = (double)((const int64_t *)elements)[index];
        break;
    case DTYPE_FLOAT32:
        parts[0] = ((const float *)elements)[index];
        break;
    case DTYPE_FLOAT64:
        parts[0] = ((const double *)elements)[index];
        break;
    case DTYPE_COMPLEX64:
        parts[0] = ((const float *)elements)[2 * index];
        parts[1] = ((const float *)elements)[2 * index + 1];
        break;
    default:
        memcpy(parts, (const double *)elements + 2 * index, 2 * sizeof *parts);
    }
}
