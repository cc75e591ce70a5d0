/* Instantiates the loops from the table of functions. */
#include "kernels/backends/cpu/loops.h"

#include <string.h>

#include "kernels/backends/cpu/vectors.h"
#include "kernels/math/math.h"

#define LOOP(name, T, expression)                                                                \
    VECTORISED static void name(void *restrict result, const void *const *operands, int count) { \
        const T *a = operands[0], *b = operands[1];                                              \
        (void)b;                                                                                 \
        for (int i = 0; i < count; i++)                                                          \
            ((__typeof__(expression) *)result)[i] = (expression);                                \
    }

#define ARGUMENTS_1 (a[i])
#define ARGUMENTS_2 (a[i], b[i])
#define FUNCTION_LOOP(dtype, DTYPE, prefix, arguments) \
    LOOP(loop_##prefix##dtype, cx_##dtype, prefix##dtype arguments)
#define ENTRY(dtype, DTYPE, prefix) [DTYPE_##DTYPE] = loop_##prefix##dtype,

#define LOOPS(ID, name, arity, domain, ...) domain(FUNCTION_LOOP, name##_, ARGUMENTS_##arity)
#define ROW(ID, name, arity, domain, ...) [FUNCTION_##ID] = {domain(ENTRY, name##_)},

FUNCTIONS(LOOPS)

loop_function *const function_loops[FUNCTION_COUNT][DTYPE_COUNT] = {FUNCTIONS(ROW)};

#define CAST_LOOP(to, TO, prefix, From) LOOP(loop_##prefix##to, From, prefix##to(a[i]))
#define CAST_LOOPS(from, FROM, ...) DOMAIN_ALL(CAST_LOOP, cast_##from##_to_, cx_##from)
#define CAST_ROW(from, FROM, ...) [DTYPE_##FROM] = {DOMAIN_ALL(ENTRY, cast_##from##_to_)},

COMPUTED_DTYPES(CAST_LOOPS)

loop_function *const cast_loops[DTYPE_COUNT][DTYPE_COUNT] = {COMPUTED_DTYPES(CAST_ROW)};

#define COPYING_LOOPS(dtype, DTYPE, unused)                                                      \
    static void loop_select_##dtype(void *restrict result, const void *const *operands,          \
                                    int count) {                                                 \
        const cx_bool *chooses_a = operands[0];                                                  \
        const cx_##dtype *a = operands[1], *b = operands[2];                                     \
        for (int i = 0; i < count; i++)                                                          \
            ((cx_##dtype *)result)[i] = (chooses_a[i] ? a : b)[i];                               \
    }                                                                                            \
    VECTORISED static void loop_fill_##dtype(void *restrict result, const void *const *operands, \
                                             int count) {                                        \
        cx_##dtype value;                                                                        \
        memcpy(&value, operands[0], sizeof value);                                               \
        for (int i = 0; i < count; i++)                                                          \
            ((cx_##dtype *)result)[i] = value;                                                   \
    }

DOMAIN_ALL(COPYING_LOOPS, _)

loop_function *const select_loops[DTYPE_COUNT] = {DOMAIN_ALL(ENTRY, select_)};
loop_function *const fill_loops[DTYPE_COUNT] = {DOMAIN_ALL(ENTRY, fill_)};
