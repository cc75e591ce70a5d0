/* Facts about each element type. */
#include "proto/dtype.h"

#define NAME(name, ...) #name,
#define FACTS(name, ID, size, kind, PART) {size, kind, DTYPE_##PART},

const char *const dtype_names[DTYPE_COUNT] = {DTYPES(NAME)};

static const struct {
    size_t size;
    enum dtype_kind kind;
    enum dtype part;
} facts[DTYPE_COUNT] = {DTYPES(FACTS)};

size_t dtype_size(enum dtype dtype) {
    return facts[dtype].size;
}

enum dtype_kind dtype_kind(enum dtype dtype) {
    return facts[dtype].kind;
}

enum dtype dtype_part(enum dtype dtype) {
    return facts[dtype].part;
}

size_t dtype_part_size(enum dtype dtype) {
    return facts[dtype].kind == KIND_COMPLEX ? facts[dtype].size / 2 : facts[dtype].size;
}

bool dtype_parse(struct text text, enum dtype *dtype, struct error *error) {
    int chosen;
    if (!choice_parse(text, "dtype", dtype_names, DTYPE_COUNT, &chosen, error))
        return false;
    *dtype = (enum dtype)chosen;
    return true;
}
