/* Products of arrays. All that sum are contractions, and this gives their axes labels. */
#include <string.h>

#include "kernels/compiler/ops/contraction.h"
#include "kernels/compiler/ops/op.h"
#include "proto/integers.h"

/* Python's numbers count as arrays, as in NumPy. */
static struct factor *read_factors(struct context *context, const struct value *const *values,
                                   int count) {
    if (count < 1 || count > MAX_FACTORS)
        return REFUSE(context, "einsum takes 1 to %d operands, not %d", MAX_FACTORS, count);
    struct factor *factors = context_take(context, (size_t)count, sizeof *factors);
    enum dtype dtype = DTYPE_BOOL;
    for (int i = 0; factors && i < count; i++) {
        factors[i].node = value_to_array(context, values[i]);
        if (!factors[i].node)
            return NULL;
        dtype = dtype_promote(dtype, factors[i].node->dtype);
    }
    for (int i = 0; factors && i < count; i++) {
        factors[i].node = node_cast(context, factors[i].node, dtype);
        if (!factors[i].node)
            return NULL;
    }
    return factors;
}

/* A symbol is a letter, or a number below MAX_RANK for an axis under `...`, counted from its last.
 */
enum { SYMBOLS = 'z' + 1, NO_ELLIPSIS = -1 };

struct subscripts {
    const char *next, *end;
    int uses[SYMBOLS], label[SYMBOLS], label_count;
    int ellipsis_rank; /* the most */
};

static bool is_letter(char c) {
    return (c >= 'A' && c <= 'Z') || (c >= 'a' && c <= 'z');
}

static bool skip(struct subscripts *text, const char *token) {
    size_t length = strlen(token);
    while (text->next < text->end && *text->next == ' ')
        text->next++;
    bool found =
        (size_t)(text->end - text->next) >= length && memcmp(text->next, token, length) == 0;
    text->next += found ? length : 0;
    return found;
}

/* Reads letters, and the place among them of a `...`. */
static bool read_letters(struct subscripts *text, struct labels *letters, int *ellipsis,
                         struct error *error) {
    for (*ellipsis = NO_ELLIPSIS;;
         letters->label[letters->count++] = (unsigned char)*text->next++) {
        if (*ellipsis == NO_ELLIPSIS && skip(text, "..."))
            *ellipsis = letters->count;
        skip(text, "");
        if (text->next == text->end || !is_letter(*text->next))
            return true;
        if (!rank_check(letters->count + 1, error))
            return false;
    }
}

/* The symbol of an axis, where the `...` stands for `width` of them. */
static int symbol_at(const struct labels *letters, int ellipsis, int width, int axis) {
    if (axis < ellipsis || axis >= ellipsis + width)
        return letters->label[axis < ellipsis ? axis : axis - width];
    return ellipsis + width - 1 - axis;
}

static bool label_operand(struct subscripts *text, struct factor *factor, struct error *error) {
    struct labels letters = {0};
    int ellipsis, rank = factor->node->shape->rank;
    if (!read_letters(text, &letters, &ellipsis, error))
        return false;
    int width = rank - letters.count;
    if (width < 0 || (width > 0 && ellipsis == NO_ELLIPSIS))
        return FAIL(error, ERROR_INVALID, "%d subscripts do not fit an operand of shape %s",
                    letters.count, shape_format(factor->node->shape).string);
    text->ellipsis_rank = (int)greater(text->ellipsis_rank, width);
    for (int axis = 0; axis < rank; axis++) {
        int symbol = symbol_at(&letters, ellipsis, width, axis);
        if (text->uses[symbol]++ == 0)
            text->label[symbol] = text->label_count++;
        factor->labels.label[factor->labels.count++] = (unsigned char)text->label[symbol];
    }
    return text->label_count <= MAX_LABELS ||
           FAIL(error, ERROR_LIMIT, "the subscripts are past the limit of %d distinct axes",
                MAX_LABELS);
}

static bool label_result(struct subscripts *text, struct labels *result, struct error *error) {
    struct labels letters = {0};
    int ellipsis = 0, width = text->ellipsis_rank;
    bool is_given = skip(text, "->");
    if (is_given && !read_letters(text, &letters, &ellipsis, error))
        return false;
    for (int symbol = 'A'; !is_given && symbol < SYMBOLS; symbol++) {
        if (text->uses[symbol] != 1)
            continue;
        if (!rank_check(letters.count + 1, error))
            return false;
        letters.label[letters.count++] = (unsigned char)symbol;
    }
    if (text->next < text->end)
        return FAIL(error, ERROR_INVALID,
                    "expected letters and at most one '...' for each operand, then any '->' and "
                    "the result's");
    if (width > 0 && ellipsis == NO_ELLIPSIS)
        return FAIL(error, ERROR_INVALID, "the result's subscripts need a '...' too");
    if (!rank_check(letters.count + width, error))
        return false;
    for (int axis = 0; axis < letters.count + width; axis++) {
        int symbol = symbol_at(&letters, ellipsis, width, axis);
        if (text->uses[symbol] == 0)
            return FAIL(error, ERROR_INVALID,
                        "the result's subscript '%c' is repeated, or is no operand's", symbol);
        text->uses[symbol] = 0;
        result->label[result->count++] = (unsigned char)text->label[symbol];
    }
    return true;
}

OP_FUNCTION(einsum) {
    if (arguments[0]->kind != VALUE_WORD &&
        !value_expected(context, arguments[0], "subscripts in quotes"))
        return NULL;
    struct subscripts text = {.next = arguments[0]->word.start,
                              .end = arguments[0]->word.start + arguments[0]->word.length};
    int count = arguments[1]->count;
    struct factor *factors = read_factors(context, arguments[1]->items, count);
    struct labels result = {0};
    for (int i = 0; factors && i < count; i++) {
        if (i > 0 && !skip(&text, ","))
            return REFUSE(context,
                          "expected subscripts, with commas between, for each of %d operands",
                          count);
        if (!label_operand(&text, &factors[i], context->error))
            return NULL;
    }
    return factors && label_result(&text, &result, context->error)
               ? value_of_node(context, contract(context, factors, count, &result))
               : NULL;
}

/* (a, b, a's labels, b's labels, the result's) */
OP_FUNCTION(contract_pair) {
    struct factor *factors = read_factors(context, arguments, 2);
    if (!factors)
        return NULL;
    struct labels result, *lists[] = {&factors[0].labels, &factors[1].labels, &result};
    for (int k = 0; k < 3; k++) {
        lists[k]->count = arguments[2 + k]->count;
        for (int i = 0; i < lists[k]->count; i++)
            lists[k]->label[i] = (unsigned char)arguments[2 + k]->items[i]->scalar.integer;
    }
    return value_of_node(context, contract(context, factors, 2, &result));
}

// clang-format off
struct op product_ops[] = {
    {"einsum", "subscripts, /, *operands, out=None, optimize=False", .apply = einsum},
    {"matmul", "x1, x2, /, out=None", 0, .definition =
     "_require((x1.ndim > 0) & (x2.ndim > 0), 'a matrix product takes no 0-d operand: use *');"
     "_tensordot(x1, x2, -1, 0) if x2.ndim == 1 else"
     " _tensordot(x1, x2, -1, -2) if (x1.ndim == 1) | (x2.ndim == 2) | (x1.shape[-1] != x2.shape[-2])"
     " else einsum('...ij,...jk->...ik', x1, x2)"},
    {"dot", "a, b, out=None", OP_METHOD, .definition =
     "inner(a, b) if (a.ndim == 0) | (b.ndim < 2) else _tensordot(a, b, -1, -2)"},
    {"inner", "a, b, /", 0, .definition =
     "asarray(a) * asarray(b) if (a.ndim == 0) | (b.ndim == 0) else _tensordot(a, b, -1, -1)"},
    {"tensordot", "a, b, axes=2", 0, .definition =
     "axes = _as_numbers(axes); n = _len(axes);"
     "_require(n == 2 if n >= 0 else (axes >= 0) & (axes <= a.ndim),"
     "         'axes must be a pair, or a count that a has');"
     "_tensordot(a, b, axes[0], axes[1]) if n == 2 else"
     " _tensordot(a, b, (k - axes for k in _range(axes)), _range(axes))"},
    {"vecdot", "x1, x2, /, out=None, *, axis=-1", 0, .definition =
     "x1 = _move_last(x1, (axis,)); x2 = _move_last(x2, (axis,));"
     "_require(x1.shape[-1] == x2.shape[-1], 'the vectors of vecdot differ in length');"
     "einsum('...i,...i', x1.conj(), x2)"},
    {"outer", "a, b, out=None", 0, .definition = "a.reshape(a.size, 1) * ravel(b)"},
    {"kron", "a, b", 0, .definition =
     "n = a.ndim if a.ndim > b.ndim else b.ndim; axes = _axes(None, 2 * n);"
     "p = (1,) * (n - a.ndim) + a.shape; q = (1,) * (n - b.ndim) + b.shape;"
     "(a.reshape((1 if k % 2 else p[k // 2] for k in axes)) *"
     " b.reshape((q[k // 2] if k % 2 else 1 for k in axes))).reshape((p[k] * q[k] for k in _range(n)))"},
    {"diagonal", "a, offset=0, axis1=0, axis2=1", OP_METHOD, .definition =
     "a = _move_last(a, (axis1, axis2)); k = _integer(offset); a = a[..., k:] if k >= 0 else a[..., -k:, :];"
     "einsum('...ii->...i', a[..., :a.shape[-1], :a.shape[-2]])"},
    {"trace", "a, offset=0, axis1=0, axis2=1, dtype=None, out=None", OP_METHOD, .definition =
     "diagonal(a, offset, axis1, axis2).sum(-1, dtype)"},
    {"matrix_transpose", "x, /", 0, .definition = "_move_last(x, (-1, -2))"},
    {"mT", "x", OP_ATTRIBUTE | OP_MEMBER_ONLY, .definition = "matrix_transpose(x)"},
    {"norm", "x, ord=None, axis=None, keepdims=False", 0, .definition =
     "x = x.astype(float64) if _kind(x) <= 1 else asarray(x); axes = _axes(axis, x.ndim); n = _len(axes);"
     "ord = _as_numbers(ord);"
     "_require((n == 1) | (n == 2) | (axis == None) & (ord == None), 'a norm is over one axis or two');"
     "r = _norm(x, 2, axes) if (ord == None) | (ord == 'fro') & (n == 2) else"
     "    _norm(x, ord, axes) if n == 1 else _matrix_norm(x, ord, _distinct(axes, x.ndim));"
     "r if keepdims else r.sum(axes)"},

    {"_norm", "x, p, axes", .definition =
     "sqrt((x.real**2 + x.imag**2 if _kind(x) == 3 else x**2).sum(axes, keepdims=True)) if p == 2 else"
     " (x != 0).astype(x.real.dtype).sum(axes, keepdims=True) if p == 0 else"
     " abs(x).sum(axes, keepdims=True) if p == 1 else _greatest(abs(x), axes[0]) if p == inf else"
     " abs(x).min(axes, keepdims=True) if p == -inf else (abs(x)**p).sum(axes, keepdims=True)**(1 / p)"},
    {"_matrix_norm", "x, p, axes", .definition =
     "_require(False if p == 'nuc' else (p * p == 1) | (p * p == inf),"
     "         'of the norms of a matrix there are only fro, 1, -1, inf and -inf');"
     "k = 0 if p * p == 1 else 1; r = abs(x).sum(axes[k], keepdims=True);"
     "_greatest(r, axes[1 - k]) if p > 0 else r.min(axes[1 - k], keepdims=True)"},
    {"_greatest", "x, axis", .definition =
     "x.max(axis, keepdims=True) if x.shape[axis] else x.sum(axis, keepdims=True)"},
    {"_move_last", "a, axes", .definition =
     "axes = _axes(axes, a.ndim); a.transpose(_others(axes, a.ndim) + axes)"},
    /* An axis of `a` is its own label. Those of `b` that are not summed have the next ones. */
    {"_tensordot", "a, b, i, j", .definition =
     "m = a.ndim; n = b.ndim; i = _distinct(i, m); j = _distinct(j, n); pairs = _range(_len(i));"
     "_require(_len((p for p in pairs if a.shape[i[p]] != b.shape[j[p]])) == 0 if _len(i) == _len(j)"
     "  else False, 'shapes {} and {} differ on the axes that the product sums', a.shape, b.shape);"
     "labels = ((i[p] for p in pairs if j[p] == k)[0] if _count(j, k) else m + k for k in _range(n));"
     "_contract(a, b, _range(m), labels, _others(i, m) + (m + k for k in _others(j, n)))"},
    {"_contract", "a, b, a_labels, b_labels, labels", .apply = contract_pair},
    {0},
};
// clang-format on
