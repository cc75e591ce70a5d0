/* The functions that convert dtypes, or tell about them. */
#include "kernels/compiler/ops/op.h"

OP_FUNCTION(astype) {
    enum dtype dtype;
    if (!value_to_stored_dtype(context, arguments[1], &dtype))
        return NULL;
    const struct node *node = node_cast(context, value_to_array(context, arguments[0]), dtype);
    /* A cast back from half precision changes no value, but must leave a trace. */
    if (node && node_stored_dtype(node) != dtype)
        node = node_new(context, (struct node){NODE_CAST, dtype, node->shape, .operand = {node}});
    return value_of_node(context, node);
}

OP_FUNCTION(result_type) {
    enum dtype dtype;
    return values_promote(context, arguments[0]->items, arguments[0]->count, &dtype)
               ? value_of_word(context, text_of(dtype_names[dtype]))
               : NULL;
}

OP_FUNCTION(computed_dtype) {
    enum dtype dtype;
    return value_to_dtype(context, arguments[0], &dtype)
               ? value_of_word(context, text_of(dtype_names[dtype]))
               : NULL;
}

OP_FUNCTION(kind) {
    enum dtype dtype;
    return values_promote(context, arguments, 1, &dtype)
               ? value_of_integer(context, dtype_kind(dtype))
               : NULL;
}

OP_FUNCTION(is_word) {
    return value_of_bool(context, arguments[0]->kind == VALUE_WORD);
}

#define CONVERSION(name, ...) \
    {#name, "x, /", OP_ELEMENTWISE, .definition = "full(x.shape, x, " #name ")"},

// clang-format off
struct op dtype_ops[] = {
    {"astype", "x, /, dtype", OP_METHOD | OP_ELEMENTWISE, .apply = astype},
    {"dtype", "a", OP_ATTRIBUTE | OP_MEMBER_ONLY, .definition = "_result_type(a)"},
    {"result_type", "*arrays_and_dtypes", 0, .definition =
     "_promoted((_sample(x) for x in arrays_and_dtypes))"},
    {"can_cast", "from_, to", 0, .definition = "result_type(from_, to) == _computed(to)"},
    {"isdtype", "dtype, kind", 0, .definition =
     "n = _kind(zeros((), dtype));"
     "_len((k for k in (kind if _len(kind) >= 0 else (kind,)) if"
     "  ((n == 1) if (k == 'integral') | (k == 'signed integer') else False if k == 'unsigned integer'"
     "   else (n == 2) if k == 'real floating' else (n == 3) if k == 'complex floating'"
     "   else (n > 0) if k == 'numeric' else _computed(k) == _computed(dtype)))) > 0"},
    {"finfo", "dtype", 0, .definition =
     "x = _sample(dtype); _require(_kind(x) > 1, 'finfo needs a floating dtype'); x.real.dtype"},
    {"iinfo", "dtype", 0, .definition =
     "x = _sample(dtype); _require(_kind(x) == 1, 'iinfo needs an integer dtype'); x.dtype"},
    DOMAIN_NUMBER(CONVERSION, _)

    {"_result_type", "*values", .apply = result_type},
    {"_promoted", "values", .apply = result_type},
    {"_computed", "dtype", .apply = computed_dtype}, /* refuses half precision */
    {"_kind", "a", .apply = kind},                   /* 0 to 3: bool, integer, real, complex */
    {"_is_word", "x", .apply = is_word},
    {"_sample", "x", .definition = "zeros((), _computed(x)) if _is_word(x) else x"},
    /* A member of `finfo` or `iinfo`. */
    {"_about", "t, name", .definition =
     "t = _computed(t); kind = _kind(_sample(t)); narrow = (t == int32) | (t == float32);"
     "most = (2**31 - 1 if narrow else 0x7fffffffffffffff) if kind == 1 else"
     "       asarray((2 - 2.0**-23) * 2.0**127 if narrow else (2 - 2.0**-52) * 2.0**1023, t);"
     "_require((kind == 1) | (kind == 2), 'this dtype has no attributes');"
     "t if name == 'dtype' else (32 if narrow else 64) if name == 'bits' else"
     " most if name == 'max' else (-most - 1 if kind == 1 else -most) if name == 'min' else"
     " asarray(2.0**(-23 if narrow else -52), t) if (name == 'eps') & (kind == 2) else"
     " asarray(2.0**(-126 if narrow else -1022), t)"
     " if ((name == 'tiny') | (name == 'smallest_normal')) & (kind == 2) else"
     " _require(False, 'finfo has bits, dtype, eps, max, min and tiny; iinfo has no eps or tiny')"},
    {0},
};
// clang-format on
