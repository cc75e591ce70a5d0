/* Records numbers, and works them out again. */
#include "kernels/compiler/ir/variables.h"

#include "kernels/math/functions.h"
#include "kernels/math/math.h"

enum { RECENT_VARIABLES = 64, MAX_FIXING_STEPS = 4 };

/* By their bits, so that zeros differ and NaNs do not. */
static bool values_equal(struct scalar a, struct scalar b) {
    int64_t x[2], y[2];
    scalar_store(a, DTYPE_COMPLEX128, x);
    scalar_store(b, DTYPE_COMPLEX128, y);
    return a.kind == b.kind && x[0] == y[0] && x[1] == y[1] &&
           (a.kind > KIND_INTEGER || a.integer == b.integer);
}

static bool inputs_equal(struct scalar a, struct scalar b) {
    return a.variable == b.variable && (a.variable || values_equal(a, b));
}

bool variables_add(struct variables *variables, struct arena *arena, struct variable variable,
                   struct scalar *value, struct error *error) {
    /* So that `a[k] = a[k] * 2` is seen to read what it writes. */
    for (int i = variables->count; i > 0 && i > variables->count - RECENT_VARIABLES; i--) {
        const struct variable *other = &variables->items[i];
        if (other->derive == variable.derive && other->detail == variable.detail &&
            inputs_equal(other->x, variable.x) && inputs_equal(other->y, variable.y)) {
            *value = other->value;
            return true;
        }
    }
    int number = variables->count + 1;
    if ((number & (number - 1)) == 0) {
        struct variable *items = arena_take(arena, 2 * (size_t)number, sizeof *items, error);
        if (!items)
            return false;
        variables->items = variables->items
                               ? memcpy(items, variables->items, (size_t)number * sizeof *items)
                               : items;
    }
    variable.value.variable = variables->count = number;
    variables->items[number] = variable;
    *value = variable.value;
    return true;
}

static bool is_fixed(const struct variable *items, int variable, int steps) {
    return variable == 0 || items[variable].is_pinned ||
           (steps > 0 && items[variable].derive &&
            is_fixed(items, items[variable].x.variable, steps - 1) &&
            is_fixed(items, items[variable].y.variable, steps - 1));
}

bool variables_is_fixed(const struct variables *variables, int variable) {
    return is_fixed(variables->items, variable, MAX_FIXING_STEPS);
}

bool variables_evaluate(const struct variables *variables, struct scalar *values) {
    struct error met_again_by_compiling;
    for (int i = 1; i <= variables->count; i++) {
        const struct variable *variable = &variables->items[i];
        struct scalar x = variable->x.variable ? values[variable->x.variable] : variable->x;
        struct scalar y = variable->y.variable ? values[variable->y.variable] : variable->y;
        if ((variable->derive &&
             !variable->derive(variable->detail, x, y, &values[i], &met_again_by_compiling)) ||
            values[i].kind != variable->value.kind ||
            (variable->is_pinned && !values_equal(values[i], variable->value)))
            return false;
    }
    return true;
}

void scalar_store(struct scalar scalar, enum dtype dtype, int64_t words[2]) {
    cx_complex128 number = {scalar_real(scalar),
                            scalar.kind == KIND_COMPLEX ? scalar.imaginary : 0};
    words[0] = words[1] = 0;
    switch (dtype) {
#define STORE(name, ID, unused)                             \
    case DTYPE_##ID: {                                      \
        cx_##name cast = cast_complex128_to_##name(number); \
        memcpy(words, &cast, sizeof cast);                  \
        break;                                              \
    }
        DOMAIN_ALL(STORE, _)
#undef STORE
    default:
        break;
    }
    if (dtype == DTYPE_INT64 && scalar.kind <= KIND_INTEGER)
        words[0] = scalar.integer;
}
