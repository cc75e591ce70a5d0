/* Arithmetic on linear forms. */
#include "kernels/compiler/ir/forms.h"

#include <limits.h>

const struct form zero_form = {0};

static struct form *form_new(struct builder *builder, int capacity) {
    return builder_take(builder, 1, sizeof(struct form) + (size_t)capacity * sizeof(struct term));
}

static const struct form *form_of_term(struct builder *builder, struct term term) {
    struct form *form = form_new(builder, 1);
    if (form)
        form->terms[form->count++] = term;
    return form;
}

const struct form *form_of_axis(struct builder *builder, int axis) {
    return form_of_term(builder, (struct term){axis - MAX_RANK, NULL, 1});
}

const struct form *form_of_draft(struct builder *builder, struct draft *draft) {
    return draft ? form_of_term(builder, (struct term){draft->serial, draft, 1}) : NULL;
}

static int variable_at(const struct form *form, int i) {
    return i < form->count ? form->terms[i].variable : INT_MAX;
}

const struct form *form_add(struct builder *builder, const struct form *a, int64_t factor,
                            const struct form *b) {
    struct form *sum = a && b ? form_new(builder, a->count + b->count) : NULL;
    if (!sum)
        return NULL;
    sum->constant = wrapping_sum(a->constant, factor, b->constant);
    for (int i = 0, j = 0; i < a->count || j < b->count;) {
        bool in_a = variable_at(a, i) <= variable_at(b, j);
        bool in_b = variable_at(b, j) <= variable_at(a, i);
        struct term term = in_a ? a->terms[i] : b->terms[j];
        term.factor =
            wrapping_sum(in_a ? a->terms[i++].factor : 0, factor, in_b ? b->terms[j++].factor : 0);
        if (term.factor != 0)
            sum->terms[sum->count++] = term;
    }
    return sum;
}

const struct form *form_map(struct builder *builder, struct axis_map map, const struct form *form) {
    if (map.start != 0 || map.step != 1)
        form = form_add(builder, &(struct form){.constant = map.start}, map.step, form);
    return map.variable ? form_add(builder, form, 1, form_of_axis(builder, -map.variable)) : form;
}

struct draft *form_emit(struct builder *builder, const struct form *form) {
    int64_t *words =
        form ? builder_take(builder, 1 + (size_t)(builder->rank + 2 * form->count), sizeof *words)
             : NULL;
    if (!words)
        return NULL;
    words[0] = form->constant;
    int i = 0;
    for (; i < form->count && form->terms[i].variable < -MAX_RANK; i++) {
        words[1 + builder->rank + 2 * i] = -MAX_RANK - form->terms[i].variable;
        words[2 + builder->rank + 2 * i] = form->terms[i].factor;
    }
    int variable_count = i;
    for (; i < form->count && !form->terms[i].draft; i++)
        words[1 + MAX_RANK + form->terms[i].variable] = form->terms[i].factor;
    bool has_affine = i > 0 || form->constant != 0 || form->count == 0;
    struct draft *sum = has_affine ? draft_affine(builder, words, variable_count) : NULL;
    for (; i < form->count; i++) {
        struct draft *term = form->terms[i].draft;
        if (form->terms[i].factor != 1)
            term = draft_function(builder, FUNCTION_MULTIPLY, DTYPE_INT64, term,
                                  draft_integer(builder, form->terms[i].factor));
        sum = sum ? draft_function(builder, FUNCTION_ADD, DTYPE_INT64, sum, term) : term;
    }
    return builder->failed ? NULL : sum;
}
