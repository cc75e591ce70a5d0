/* Python's rules for passing arguments, with messages in its manner. */
#include "kernels/compiler/ops/calls.h"

#include "proto/suggest.h"

/* Counts of parameters. */
struct signature {
    int required, unnamed, positional;
    bool has_rest; /* the last positional one is `*name` */
};

static struct signature read_signature(struct call *call) {
    struct signature signature = {.positional = -1};
    const struct parsed *parameters = &call->op->parsed_parameters;
    for (int i = 0; i < parameters->count; i++) {
        const struct syntax *parameter = parameters->items[i];
        bool is_star = parameter->kind == SYNTAX_STRING && text_is(parameter->text, "*"),
             has_keyword = parameter->keyword.length > 0;
        if (is_star)
            signature.positional = call->count + (signature.has_rest = has_keyword);
        else if (parameter->kind == SYNTAX_STRING && !has_keyword)
            signature.unnamed = call->count;
        if (parameter->kind == SYNTAX_STRING && !has_keyword)
            continue;
        signature.required += !has_keyword;
        call->names[call->count] = has_keyword ? parameter->keyword : parameter->text;
        call->defaults[call->count++] = has_keyword && !is_star ? parameter : NULL;
    }
    if (signature.positional < 0)
        signature.positional = call->count;
    return signature;
}

static struct call *wrong_count(struct context *context, const struct call *call,
                                struct signature signature, int object, int given) {
    int most = signature.positional - object, least = signature.required - object;
    int bound = given - object > most && !signature.has_rest ? most : least;
    return REFUSE(context, "%s takes %s%d argument%s, not %d", call->op->name,
                  least == most && !signature.has_rest ? ""
                  : bound == least                     ? "at least "
                                                       : "at most ",
                  bound, bound == 1 ? "" : "s", given - object);
}

static bool take_keyword(struct context *context, struct call *call, struct signature signature,
                         struct text keyword, const struct value *value) {
    if (!keyword.length)
        return FAIL(context->error, ERROR_INVALID,
                    "expected keywords alone after the first keyword");
    int i = signature.unnamed;
    while (i < call->count && (!text_equal(keyword, call->names[i]) ||
                               (signature.has_rest && i == signature.positional - 1)))
        i++;
    if (i == call->count)
        return FAIL(context->error, ERROR_INVALID, "%s has no keyword %s", call->op->name,
                    quote(keyword).string);
    if (call->arguments[i])
        return FAIL(context->error, ERROR_INVALID, "%s is given %s twice", call->op->name,
                    quote(keyword).string);
    call->arguments[i] = value;
    return true;
}

/* Python's own `max(x, y)` is NumPy's `maximum`, where NumPy's `max` takes the second for an axis.
 */
static bool is_builtin_extreme(const struct syntax *syntax, const struct call *call,
                               int positional) {
    const struct value **arguments = call->arguments;
    return syntax->kind == SYNTAX_CALL &&
           (text_is(syntax->text, "max") || text_is(syntax->text, "min")) && positional > 1 &&
           (arguments[1]->kind == VALUE_ARRAY ||
            (arguments[1]->kind == VALUE_SCALAR &&
             (arguments[0]->kind == VALUE_SCALAR ||
              (arguments[0]->kind == VALUE_ARRAY && shape_size(arguments[0]->node->shape) == 1))));
}

static struct call *match(struct context *context, struct call *call, const struct syntax *syntax,
                          const struct value *const *children) {
    struct signature signature = read_signature(call);
    call->arguments = context_take(context, (size_t)call->count, sizeof(struct value *));
    if (!call->arguments)
        return NULL;
    const struct syntax *child = syntax->children;
    int given = child ? 0 : syntax->child_count, rest = signature.positional - 1;
    for (; child && (!child->keyword.length || syntax->kind == SYNTAX_OPERATOR);
         child = child->next)
        given++;
    if (syntax->child_count < signature.required ||
        (given > signature.positional && !signature.has_rest))
        return wrong_count(context, call, signature, syntax->kind == SYNTAX_METHOD,
                           syntax->child_count);
    for (int i = 0; i < given && i < signature.positional; i++)
        call->arguments[i] = children[i];
    if (signature.has_rest) {
        call->arguments[rest] =
            value_of_items(context, VALUE_TUPLE, children + (given < rest ? given : rest),
                           given < rest ? 0 : given - rest);
        if (!call->arguments[rest])
            return NULL;
    }
    for (int i = given; child; child = child->next, i++) {
        if (!take_keyword(context, call, signature, child->keyword, children[i]))
            return NULL;
    }
    for (int i = 0; i < call->count; i++) {
        if (!call->arguments[i] && !call->defaults[i])
            return REFUSE(context, "%s needs its argument %s", call->op->name,
                          quote(call->names[i]).string);
    }
    if (context->definition_depth == 0 && is_builtin_extreme(syntax, call, given))
        return REFUSE(context,
                      "this %s is ambiguous: write %simum(x, y) to compare two values, or axis= to "
                      "reduce an array",
                      call->op->name, call->op->name);
    for (int i = 0; i < call->count; i++) {
        if (text_is(call->names[i], "out") && value_unless_none(call->arguments[i]))
            return REFUSE(context, "there is no 'out': assign the result");
    }
    return call;
}

static struct call *unknown(struct context *context, struct text name, bool is_member) {
    const struct op *other = op_find(name, !is_member, false);
    if (other)
        return REFUSE(context,
                      is_member ? "%s is a function: write %s(a)" : "%s is a member: write a.%s",
                      other->name, other->name);
    struct suggestion suggestion = {.typed = name};
    for (const struct family *family = families; family->name; family++) {
        for (const struct op *op = family->ops; op->name; op++) {
            if (op_is_public(op) && op_fits(op, is_member))
                suggestion_offer(&suggestion, op->name);
        }
    }
    return REFUSE(context, "unknown %s %s: cxd lacks it%s%s", is_member ? "attribute" : "function",
                  quote(name).string, suggestion.best ? ", and the nearest is " : "",
                  suggestion.best ? suggestion.best : "");
}

struct call *call_match(struct context *context, struct call *call, const struct syntax *syntax,
                        struct text name, const struct value *const *children) {
    bool is_member = syntax->kind == SYNTAX_METHOD || syntax->kind == SYNTAX_ATTRIBUTE;
    *call = (struct call){.op = op_find(name, is_member, context->definition_depth > 0)};
    if (!call->op)
        return unknown(context, name, is_member);
    if (call->op->flags & OP_STATEMENT && syntax->kind != SYNTAX_PROCEDURE)
        return REFUSE(context, "%s has no value: it is a statement of its own", call->op->name);
    if (is_member &&
        !(call->op->flags & (syntax->kind == SYNTAX_METHOD ? OP_METHOD : OP_ATTRIBUTE)))
        return REFUSE(context, "expected %s after .%s",
                      syntax->kind == SYNTAX_METHOD ? "no '('" : "'('", call->op->name);
    if (is_member && children[0]->kind != VALUE_ARRAY &&
        !(children[0]->kind == VALUE_TUPLE && context->definition_depth > 0) &&
        !(children[0]->kind == VALUE_SCALAR &&
          (call->op->flags & OP_ELEMENTWISE || context->definition_depth > 0))) {
        value_expected(context, children[0], "an array before the '.'");
        return NULL;
    }
    return op_parse(call->op, context->error) ? match(context, call, syntax, children) : NULL;
}
