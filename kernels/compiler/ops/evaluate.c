/* Walks an expression's syntax from the leaves up, and those of the definitions that it calls. The
 * recursion is as deep as a statement is long, so all that needs room on the stack happens once a
 * node's children are done. */
#include "kernels/compiler/ops/evaluate.h"

#include "kernels/compiler/ops/calls.h"
#include "kernels/compiler/ops/modules.h"
#include "kernels/compiler/ops/operations.h"
#include "kernels/compiler/ops/scope.h"
#include "kernels/compiler/ops/tuples.h"

enum { MAX_COMPILING_MIB = 128 };

/* A name within a definition. */
struct parameter {
    struct text name;
    const struct value *value;
    const struct parameter *earlier;
};

static bool define(struct context *context, struct text name, const struct value *value) {
    struct parameter *parameter = value ? CONTEXT_NEW(context, struct parameter) : NULL;
    if (!parameter)
        return false;
    *parameter = (struct parameter){name, value, context->parameters};
    context->parameters = parameter;
    return true;
}

/* Any other name in a definition is a dtype's. */
static const struct value *look_up(struct context *context, const struct syntax *name) {
    for (const struct parameter *parameter = context->parameters; parameter;
         parameter = parameter->earlier) {
        if (text_equal(parameter->name, name->text))
            return parameter->value;
    }
    return context->definition_depth > 0 ? value_of_word(context, name->text)
                                         : scope_read(context, name);
}

static const struct value *run_call(struct context *context, struct call *call) {
    const struct op *op = call->op;
    const struct value *result = NULL;
    for (int i = 0; i < call->count; i++) {
        if (!call->arguments[i])
            call->arguments[i] = evaluate(context, call->defaults[i]);
        else if (op->flags & OP_ELEMENTWISE)
            call->arguments[i] = value_unlisted(context, call->arguments[i]);
        if (!call->arguments[i] ||
            (op->definition && !define(context, call->names[i], call->arguments[i])))
            return NULL;
    }
    if (!op->definition)
        return op->apply ? op->apply(context, call->arguments)
                         : apply_function(context, op->function, call->arguments);
    for (int i = 0; i < op->parsed_definition.count; i++) {
        const struct syntax *item = op->parsed_definition.items[i];
        result = evaluate(context, item);
        if (!result || (item->keyword.length && !define(context, item->keyword, result)))
            return NULL;
    }
    return result;
}

static const struct value *call_by_name(struct context *context, const struct syntax *syntax,
                                        struct text name, const struct value *const *children) {
    /* A short text can call definitions that expand to far more. */
    if (context->arena.bytes + context->executable->arena.bytes > (size_t)MAX_COMPILING_MIB << 20)
        return REFUSE_AS(context, ERROR_LIMIT,
                         "compiling this text is past the limit of %d MiB: split it into requests",
                         MAX_COMPILING_MIB);
    const struct parameter *callers = context->parameters;
    struct call call;
    if (!call_match(context, &call, syntax, name, children))
        return NULL;
    context->parameters = NULL;
    context->definition_depth++;
    const struct value *result = run_call(context, &call);
    context->definition_depth--;
    context->parameters = callers;
    return result;
}

const struct value *evaluate_call(struct context *context, const char *name,
                                  const struct value *const *arguments, int count) {
    struct syntax call = {SYNTAX_CALL, .child_count = count};
    context->definition_depth++;
    const struct value *result = call_by_name(context, &call, text_of(name), arguments);
    context->definition_depth--;
    return result;
}

/* Of a module, or of a dtype, which stands for its `finfo` or `iinfo`. */
static const struct value *member_of_word(struct context *context, const struct syntax *syntax,
                                          const struct value *const *children) {
    if (syntax->kind == SYNTAX_ATTRIBUTE && is_module(children[0]))
        return module_attribute(context, syntax->text);
    if (syntax->kind == SYNTAX_ATTRIBUTE) {
        const struct value *arguments[] = {children[0], value_of_word(context, syntax->text)};
        return arguments[1] ? evaluate_call(context, "_about", arguments, 2) : NULL;
    }
    if (!syntax->children || !is_module(children[0]))
        return call_by_name(context, syntax, syntax->text, children);
    struct text name = module_function(context, children[0]->word, syntax->text);
    struct syntax call = {SYNTAX_CALL, .child_count = syntax->child_count - 1,
                          .children = syntax->children->next};
    return name.start ? call_by_name(context, &call, name, children + 1) : NULL;
}

bool evaluate_selection(struct context *context, const struct value *object,
                        const struct value *index, struct selection *selection) {
    const struct value *plain =
        evaluate_call(context, "_unmask", (const struct value *[]){object, index}, 2);
    if (!plain || !select_elements(context, plain->items[0]->node, plain->items[1], selection))
        return false;
    selection->is_unique = plain->items[2]->scalar.integer;
    return true;
}

const struct value *evaluate_operator(struct context *context, const struct syntax *syntax,
                                      const struct value *const *operands) {
    if (syntax->operation && function_named(syntax->operation->function) == FUNCTION_COUNT)
        return call_by_name(context, syntax, text_of(syntax->operation->function), operands);
    return apply_operator(context, syntax, operands);
}

static const struct value *subscript(struct context *context, const struct value *object,
                                     const struct value *index) {
    if (object->kind == VALUE_TUPLE)
        return tuple_subscript(context, object, index);
    struct selection selection;
    if (object->kind != VALUE_ARRAY) {
        value_expected(context, object, "an array or a tuple before the '['");
        return NULL;
    }
    if (index->kind == VALUE_ARRAY && index->node->dtype == DTYPE_BOOL &&
        index->node->shape == object->node->shape)
        return evaluate_call(context, "_masked", (const struct value *[]){object, index}, 2);
    return evaluate_selection(context, object, index, &selection)
               ? value_of_node(context, selection_gather(context, &selection))
               : NULL;
}

__attribute__((noinline)) static const struct value *
apply(struct context *context, const struct syntax *syntax, const struct value *const *children) {
    switch (syntax->kind) {
    case SYNTAX_NUMBER:
        return value_of_scalar(context, syntax->number);
    case SYNTAX_NAME:
        return look_up(context, syntax);
    case SYNTAX_STRING:
        return value_of_word(context, syntax->text);
    case SYNTAX_NONE:
        return value_new(context, (struct value){.kind = VALUE_NONE});
    case SYNTAX_ELLIPSIS:
        return value_new(context, (struct value){.kind = VALUE_ELLIPSIS});
    case SYNTAX_LIST:
        return value_new(context, (struct value){VALUE_TUPLE, .items = children,
                                                 .count = syntax->child_count, .is_list = true});
    case SYNTAX_TUPLE:
        return value_of_items(context, VALUE_TUPLE, children, syntax->child_count);
    case SYNTAX_SLICE:
        return value_of_items(context, VALUE_SLICE, children, syntax->child_count);
    case SYNTAX_SUBSCRIPT:
        return subscript(context, children[0], children[1]);
    case SYNTAX_OPERATOR:
        return evaluate_operator(context, syntax, children);
    default:
        if (syntax->kind != SYNTAX_CALL && children[0]->kind == VALUE_WORD)
            return member_of_word(context, syntax, children);
        return call_by_name(context, syntax, syntax->text, children);
    }
}

static bool holds(struct context *context, const struct syntax *condition, bool *truth) {
    const struct value *value = evaluate(context, condition);
    return value && value_to_bool(context, value, truth);
}

__attribute__((noinline)) static const struct value *comprehend(struct context *context,
                                                                const struct syntax *syntax) {
    const struct syntax *item = syntax->children, *condition = item->next->next;
    const struct parameter *outer = context->parameters;
    const struct value *tuple = evaluate(context, item->next);
    if (!tuple || (tuple->kind != VALUE_TUPLE && !value_expected(context, tuple, "a tuple")))
        return NULL;
    const struct value **items =
        context_take(context, (size_t)tuple->count, sizeof(struct value *));
    int count = 0;
    for (int i = 0; items && i < tuple->count; i++, context->parameters = outer) {
        bool is_taken = true;
        if (!define(context, syntax->text, tuple->items[i]) ||
            (condition && !holds(context, condition, &is_taken)))
            return NULL;
        if (is_taken)
            items[count] = evaluate(context, item);
        if (is_taken && !items[count++])
            return NULL;
    }
    return value_of_items(context, VALUE_TUPLE, items, count);
}

/* Whether `child` is the subscript in `sum(a[i])`, `a[i].sum()` or `np.sum(a[i])`. */
static bool is_summed(const struct syntax *call, const struct syntax *child,
                      const struct value *first) {
    return child->kind == SYNTAX_SUBSCRIPT && !child->keyword.length &&
           (call->kind == SYNTAX_CALL || call->kind == SYNTAX_METHOD) &&
           text_is(call->text, "sum") &&
           (call->child_count == 1 || (call->child_count == 2 && first && is_module(first)));
}

__attribute__((noinline)) static const struct value *summands(struct context *context,
                                                              const struct syntax *syntax) {
    const struct value *parts[2] = {evaluate(context, syntax->children)};
    parts[1] = parts[0] ? evaluate(context, syntax->last_child) : NULL;
    const struct value *value = parts[1] ? evaluate_call(context, "_summands", parts, 2) : NULL;
    if (parts[1] && !value && context->definition_depth == 0)
        error_locate(context->error, syntax->location);
    return value;
}

const struct value *evaluate(struct context *context, const struct syntax *syntax) {
    for (bool truth; syntax->kind == SYNTAX_CONDITIONAL;
         syntax = truth ? syntax->children : syntax->last_child) {
        if (!holds(context, syntax->children->next, &truth))
            return NULL;
    }
    if (syntax->kind == SYNTAX_COMPREHENSION)
        return comprehend(context, syntax);
    const struct value **children =
        context_take(context, (size_t)syntax->child_count, sizeof(struct value *));
    if (!children)
        return NULL;
    int count = 0;
    for (const struct syntax *child = syntax->children; child; child = child->next) {
        children[count] =
            (is_summed(syntax, child, children[0]) ? summands : evaluate)(context, child);
        if (!children[0])
            children[0] = module_instead(context, syntax);
        if (!children[count++])
            return NULL;
    }
    const struct value *value = apply(context, syntax, children);
    if (!value && context->definition_depth == 0)
        error_locate(context->error, syntax->location);
    return value;
}
