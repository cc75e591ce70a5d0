/* Binds names to arrays, to numbers, and to expressions that have not been computed. */
#include "kernels/compiler/ops/scope.h"

#include "kernels/compiler/ir/cost.h"
#include "kernels/compiler/passes/checks.h"
#include "kernels/compiler/passes/lower.h"

#include <limits.h>
#include <utlist.h>

/* Beyond these an expression is stored, so that those that build on it stay within the limits. */
enum { MAX_DEFERRED = 64, MAX_DEFERRED_WEIGHT = 512, MAX_DEFERRED_DEPTH = 256 };

struct binding {
    struct array array; /* no buffer if it has none */
    struct interval interval;
    uint64_t version; /* of the buffer, for which that holds */
    bool is_readable, was_assigned;
    const struct value *value; /* a number, or what a local name has not stored */
    int last_read;
};

struct scope {
    const struct source *source;
    struct binding *bindings;
    struct binding *deferred[MAX_DEFERRED]; /* some of which have been stored since */
    int deferred_count;
};

bool scope_begin(struct context *context, const struct source *source,
                 const struct operands *operands) {
    struct scope *scope = context->scope = CONTEXT_NEW(context, struct scope);
    struct binding *bindings = context_take(context, (size_t)source->name_count, sizeof *bindings);
    if (!scope || !bindings)
        return false;
    *scope = (struct scope){source, bindings, .deferred_count = 0};
    context->operands = operands;
    context->buffer_count = context->name_count = source->name_count;
    for (int name = 0; name < source->name_count; name++) {
        const struct operand *operand = &operands->of[name];
        struct binding *binding = &bindings[name];
        struct executable *executable = context->executable;
        struct variable argument = {.detail = name, .value = operand->number};
        *binding = (struct binding){
            .interval = ANY_INTEGER, .is_readable = operand->is_readable, .last_read = INT_MAX};
        if (operand->is_number) {
            if (!variables_add(&executable->variables, &executable->arena, argument,
                               &argument.value, context->error))
                return false;
            binding->value = value_of_scalar(context, argument.value);
        }
        if (operand->description)
            binding->array = (struct array){*operand->description,
                                            context_keep(context, 1, sizeof(struct buffer))};
        if ((operand->is_number && !binding->value) ||
            (operand->description && !binding->array.buffer))
            return false;
        if (operand->description)
            *binding->array.buffer =
                (struct buffer){.bytes = description_bytes(operand->description),
                                .slot = name,
                                .resident = !source->names[name].is_local,
                                .exposed = operand->is_exposed};
    }
    return true;
}

static const struct operand *operand_of(const struct context *context, const struct syntax *name) {
    return &context->operands->of[name->mention->number];
}

static struct binding *binding_of(const struct context *context, const struct syntax *name) {
    return &context->scope->bindings[operand_of(context, name)->same_as];
}

static bool is_deferred(const struct binding *binding) {
    return binding->value && binding->value->kind == VALUE_ARRAY;
}

/* Writes all of the binding's array. */
static bool fill(struct context *context, struct binding *binding, const struct node *node) {
    binding->is_readable = binding->was_assigned = true;
    binding->value = NULL;
    if (!lower_assign(context, node_array(context, &binding->array, ANY_INTEGER), node))
        return false;
    binding->interval = node_interval(context, node);
    binding->version = binding->array.buffer->version;
    return true;
}

static bool store_local(struct context *context, struct binding *binding, const struct node *node) {
    binding->array.description =
        (struct description){.dtype = node_stored_dtype(node), .shape = *node->shape};
    binding->array.buffer =
        context_temporary(context, description_bytes(&binding->array.description));
    return fill(context, binding, node);
}

static const struct value *read_absent(struct context *context, const struct syntax *name) {
    const struct operands *operands = context->operands;
    if (binding_of(context, name)->was_assigned || !operands->explain)
        error_set(context->error, ERROR_NOT_FOUND, "there is no array %s",
                  quote(name->text).string);
    else
        operands->explain(operands, name->mention->number, context->error);
    if (context->error->kind != ERROR_NOT_FOUND || name->mention->written)
        return NULL;
    return is_dtype_word(name->text) ? value_of_word(context, name->text) : NULL;
}

const struct value *scope_read(struct context *context, const struct syntax *name) {
    struct binding *binding = binding_of(context, name);
    if (!binding->value && !binding->is_readable)
        return read_absent(context, name);
    if (name->mention->written && !operand_of(context, name)->is_writable)
        return REFUSE(context, "cannot write to %s: it is not a resident array",
                      quote(name->text).string);
    if (name->mention->written && !binding->array.buffer) {
        const struct node *node = value_to_array(context, binding->value);
        if (!node || !store_local(context, binding, node))
            return NULL;
    }
    if (name->mention->written)
        binding->value = NULL;
    if (binding->value)
        return binding->value;
    bool is_current = binding->version == binding->array.buffer->version && !name->mention->written;
    return value_of_node(context, node_array(context, &binding->array,
                                             is_current ? binding->interval : ANY_INTEGER));
}

const struct value *scope_number(const struct context *context, const struct syntax *name) {
    const struct binding *binding =
        name->kind == SYNTAX_NAME && !operand_of(context, name)->is_argument
            ? binding_of(context, name)
            : NULL;
    return binding && !is_deferred(binding) ? binding->value : NULL;
}

bool scope_is_read_by(const struct context *context, const struct syntax *name,
                      const struct node *node) {
    const struct buffer *buffer = binding_of(context, name)->array.buffer;
    return buffer && node->reads & buffer_bit(buffer);
}

/* Stores the expressions that later statements will read, if they read the buffer. That a part has
 * been computed is not enough: what builds on it may look through it, as a transform does through a
 * shift. */
static bool protect_deferred(struct context *context, const struct buffer *buffer) {
    struct scope *scope = context->scope;
    int kept = 0;
    for (int i = 0; i < scope->deferred_count; i++) {
        struct binding *binding = scope->deferred[i];
        if (!is_deferred(binding) || binding->last_read <= context->statement)
            continue;
        const struct node *node = binding->value->node;
        scope->deferred[kept++] = binding;
        if (!buffer || !(node->reads & buffer_bit(buffer)) || shape_size(node->shape) == 0)
            continue;
        if (!lower_stages(context, node, 0))
            return false;
        binding->value = value_of_node(context, node->stored ? node->stored : node);
        if (!binding->value || (!node->stored && !store_local(context, binding, node)))
            return false;
    }
    scope->deferred_count = kept;
    return true;
}

bool scope_expect_write(struct context *context, const struct node *target) {
    return checks_lower(context) && protect_deferred(context, node_buffer(target));
}

static bool assign_local(struct context *context, const struct syntax *name,
                         const struct value *value, const struct node *node) {
    struct scope *scope = context->scope;
    struct binding *binding = binding_of(context, name);
    *binding = (struct binding){.was_assigned = true, .last_read = name->mention->last_read};
    if (value->kind == VALUE_SCALAR && !scope->source->names[name->mention->number].needs_array) {
        binding->value = value;
        return true;
    }
    protect_deferred(context, NULL); /* drops those that are done with */
    if ((name->mention->reads > 1 && node->cost > SIMPLE_COST) ||
        node->weight > MAX_DEFERRED_WEIGHT || node->depth > MAX_DEFERRED_DEPTH ||
        node_stored_dtype(node) != node->dtype || scope->deferred_count == MAX_DEFERRED)
        return store_local(context, binding, node);
    ((struct node *)node)->readers +=
        name->mention->reads > 1; /* some of which are yet to be made */
    scope->deferred[scope->deferred_count++] = binding;
    binding->value = value_of_node(context, node);
    return binding->value != NULL;
}

static bool rebind(struct context *context, struct rebinding rebinding) {
    struct rebinding *kept = context_keep(context, 1, sizeof *kept);
    if (!kept)
        return false;
    *kept = rebinding;
    kept->statement = context->statement;
    DL_APPEND(context->executable->rebindings, kept);
    return true;
}

bool scope_match_eps(struct context *context, const struct node *node, float *eps) {
    for (int name = 0; name < context->scope->source->name_count; name++) {
        const struct array *array = &context->scope->bindings[name].array;
        if (array->description.eps == 0 || !node_reads(node, array->buffer))
            continue;
        if (*eps != 0 && *eps != array->description.eps)
            return FAIL(context->error, ERROR_INVALID, "the grid %s was spread with eps=%g, not %g",
                        quote(context->scope->source->names[name].text).string,
                        array->description.eps, *eps);
        *eps = array->description.eps;
    }
    return true;
}

bool scope_set_eps(struct context *context, const struct node *target, float eps) {
    struct scope *scope = context->scope;
    for (int name = 0; name < scope->source->name_count; name++) {
        struct array *array = &scope->bindings[name].array;
        if (array->buffer != node_buffer(target) || array->description.eps == eps ||
            context->operands->of[name].same_as != name)
            continue;
        array->description.eps = eps;
        return scope->source->names[name].is_local ||
               rebind(context,
                      (struct rebinding){name, .sets_eps = true, .array.description.eps = eps});
    }
    return true;
}

bool scope_note_assignment(struct context *context, const struct node *target,
                           const struct node *value) {
    for (int name = 0; name < context->scope->source->name_count; name++) {
        const struct array *array = &context->scope->bindings[name].array;
        if (array->description.eps != 0 && array->buffer == node_buffer(target) &&
            target->dtype == dtype_computed(array->description.dtype) &&
            shape_size(target->shape) == shape_size(&array->description.shape) &&
            !node_reads(value, array->buffer))
            return scope_set_eps(context, target, 0);
    }
    return true;
}

bool scope_assign(struct context *context, const struct syntax *name, const struct value *value) {
    const struct name_use *use = &context->scope->source->names[name->mention->number];
    struct binding *binding = binding_of(context, name);
    const struct node *node = value_to_array(context, value);
    if (!node || !checks_lower(context))
        return false;
    if (use->is_local)
        return assign_local(context, name, value, node);
    if (operand_of(context, name)->is_argument)
        return FAIL(context->error, ERROR_INVALID,
                    "cannot assign to %s: it is an argument of the request",
                    quote(name->text).string);

    struct array *array = &binding->array;
    struct description wanted = description_like(array->buffer ? &array->description : NULL,
                                                 node_stored_dtype(node), node->shape);
    if (!binding->is_readable || !description_equal(&array->description, &wanted)) {
        if (!description_check(&wanted, context->error))
            return false;
        *array = (struct array){wanted, context_buffer(context, description_bytes(&wanted))};
        if (!array->buffer ||
            !rebind(context, (struct rebinding){name->mention->number, .array = *array}))
            return false;
    }
    const struct node *whole = node_array(context, array, ANY_INTEGER);
    if (!whole || !scope_note_assignment(context, whole, node) ||
        !protect_deferred(context, array->buffer) || !fill(context, binding, node))
        return false;
    binding->value = value->kind == VALUE_SCALAR && !use->needs_array ? value : NULL;
    return true;
}

bool scope_delete(struct context *context, const struct syntax *name) {
    const struct operand *operand = operand_of(context, name);
    struct binding *binding = binding_of(context, name);
    if (operand->is_argument)
        return FAIL(context->error, ERROR_INVALID,
                    "cannot delete %s: it is an argument of the request", quote(name->text).string);
    if (!binding->value && !binding->array.buffer)
        return FAIL(context->error, ERROR_NOT_FOUND, "there is no array %s",
                    quote(name->text).string);
    *binding = (struct binding){.was_assigned = true};
    return context->scope->source->names[name->mention->number].is_local ||
           rebind(context, (struct rebinding){.name = name->mention->number});
}

bool scope_hand_over(struct context *context) {
    const struct scope *scope = context->scope;
    for (int name = 0; name < scope->source->name_count; name++) {
        struct binding *binding = &scope->bindings[name];
        struct rebinding rebinding = {.name = name};
        if (is_deferred(binding) && binding->last_read >= context->statement &&
            !store_local(context, binding, binding->value->node))
            return false;
        if (binding->value &&
            !context->operands->of[name]
                 .is_argument) { /* one that is never read again is as good as False */
            rebinding.is_number = true;
            rebinding.number = is_deferred(binding) ? (struct scalar){0} : binding->value->scalar;
        } else if (!scope->source->names[name].is_local ||
                   (binding->array.buffer && binding->array.buffer->slot >= 0)) {
            continue;
        } else if (binding->array.buffer) {
            binding->array.buffer->slot = context->buffer_count++;
            rebinding.array = binding->array;
        }
        if (!rebind(context, rebinding))
            return false;
    }
    return true;
}
