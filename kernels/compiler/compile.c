/* Types and lowers a text's statements in turn, until it ends or a shape depends on data. */
#include "kernels/compiler/compile.h"

#include "kernels/compiler/ops/evaluate.h"
#include "kernels/compiler/ops/scope.h"
#include "kernels/compiler/ops/statements.h"
#include "kernels/compiler/passes/checks.h"
#include "kernels/compiler/passes/lifetimes.h"
#include "kernels/compiler/passes/lower.h"
#include "proto/integers.h"

bool fail_in_statement(const struct source *source, int statement, struct error *error) {
    if (source->parsed.count > 1)
        error_set(error, error->kind, "statement %d: %s", statement + 1, error->message);
    return false;
}

/* A computed result crosses in pieces, so that fetching needs little of the device's memory. Copies
 * still run after a bounds error, and must not show what a temporary last held. */
static bool lower_fetch(struct context *context, const struct node *node) {
    if (!node)
        return false;
    struct step step = {STEP_FETCH, .count = shape_size(node->shape)};
    if (!context_visit(context, step.count, 1) || !checks_lower(context))
        return false;
    if (step.count == 0)
        return true;
    if (!lower_stages(context, node, step.count))
        return false;
    if (!context->executable->sites && node_is_plain(node)) {
        step.operands[0] = place_build(context, node, 0);
        return step.operands[0] && lower_step(context, step);
    }
    struct shape piece = {1,
                          {lesser(step.count, (int64_t)(context->options.traits->piece_bytes /
                                                        dtype_size(node->dtype)))}};
    step.row_length = piece.extent[0];
    step.values = program_build(context, node, node->shape->rank);
    step.target = step.values
                      ? place_build(context, node_temporary(context, node->dtype, &piece, NULL), 1)
                      : NULL;
    return step.target && lower_step(context, step);
}

static bool compile_expression(struct context *context, const struct syntax *expression) {
    const struct value *value = evaluate(context, expression);
    if (value && value->kind == VALUE_TUPLE && !value->is_list)
        return value_expected(context, value, "an array or a number");
    const struct node *node = value_to_array(context, value);
    if (node)
        context->executable->result = description_like(NULL, node->dtype, node->shape);
    return lower_fetch(context, node);
}

static bool compile_statements(struct context *context, const struct source *source) {
    struct executable *executable = context->executable;
    for (; context->statement < source->parsed.count;
         context->statement++, context->counts_used = 0) {
        const struct syntax *statement = source->parsed.items[context->statement];
        if (source->text.form == SOURCE_EXPRESSION ? compile_expression(context, statement)
                                                   : statement_compile(context, statement))
            continue;
        executable->needs_count = context->counted != NULL;
        if (executable->needs_count && scope_hand_over(context) &&
            lower_fetch(context, context->counted))
            break;
        return fail_in_statement(source, context->statement, context->error);
    }
    executable->end = context->statement;
    return lower_held_writes(context) && assign_slots(context);
}

static struct executable *compile_with(const struct source *source, const struct operands *operands,
                                       const struct compile_options *options, enum guess guess,
                                       struct error *error) {
    struct arena arena = {0};
    struct executable *executable = ARENA_NEW(&arena, struct executable, error);
    if (!executable)
        return NULL;
    executable->arena = arena;
    error->kind = ERROR_NONE;
    struct context context = {*options,
                              guess,
                              error,
                              .executable = executable,
                              .last_step = &executable->steps,
                              .statement = options->first_statement};
    bool compiled = scope_begin(&context, source, operands) && compile_statements(&context, source);
    arena_release(&context.arena);
    if (!compiled)
        arena_release(&executable->arena);
    return compiled ? executable : NULL;
}

/* Where statements run before a count is known, an error that is the same for a small count and a
 * large one is taken to be there for any, and refuses the text before they do. */
static bool fails_for_any_count(const struct source *source, const struct operands *operands,
                                const struct compile_options *options, struct error *error) {
    struct error other;
    struct executable *guessed = compile_with(source, operands, options, GUESS_ONE, error);
    guessed = guessed ? guessed : compile_with(source, operands, options, GUESS_MOST, &other);
    if (guessed)
        arena_release(&guessed->arena);
    return !guessed && strcmp(error->message, other.message) == 0;
}

struct executable *compile(const struct source *source, const struct operands *operands,
                           const struct compile_options *options, struct error *error) {
    struct executable *executable =
        options->may_guess ? compile_with(source, operands, options, GUESS_MOST, error) : NULL;
    executable =
        executable ? executable : compile_with(source, operands, options, GUESS_NONE, error);
    if (!executable || !executable->needs_count || options->first_statement > 0 ||
        executable->end == 0 || !fails_for_any_count(source, operands, options, error))
        return executable;
    arena_release(&executable->arena);
    return NULL;
}
