/* The table of elementwise functions, as data. */
#include "kernels/math/functions.h"

#include "proto/syntax/operators.h"

#define DTYPE_BIT(name, ID, unused) | 1U << DTYPE_##ID
#define ROW(ID, name, arity, domain, result, on_bool) \
    {#name, arity, 0 domain(DTYPE_BIT, _), result, on_bool},

const struct function_facts function_facts[FUNCTION_COUNT] = {FUNCTIONS(ROW)};

enum function function_named(const char *name) {
    int function = 0;
    while (function < FUNCTION_COUNT && strcmp(function_facts[function].name, name) != 0)
        function++;
    return (enum function)function;
}

const char *operator_symbol(enum function function) {
    return operator_spelling(function_facts[function].name);
}
