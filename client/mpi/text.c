/* Asks the parser and the daemon about text. */
#include "client/mpi/text.h"

#include <string.h>

#include "client/mpi/local.h"

bool text_parse(cx_mpi *group, const char *text, const char *what, enum grammar grammar,
                struct parsed *parsed) {
    struct error error;
    return going(group) && given(group, text, what) &&
           (parse(&group->arena, text_of(text), grammar, parsed, &error) || invalid(group, &error));
}

const char *text_of_item(cx_mpi *group, const struct syntax *item) {
    return call_format(group, "%.*s", (int)item->span.length, item->span.start);
}

bool is_numpy(cx_mpi *group, const struct syntax *syntax, const cx_field *arguments) {
    return syntax->kind == SYNTAX_NAME &&
           (text_is(syntax->text, "np") || text_is(syntax->text, "numpy")) &&
           !field_named(arguments, syntax->text) &&
           !local_exists(group, resident_name(group, syntax->text, NULL));
}

/* Each name between spaces. */
static const char *ask_elementwise(cx_mpi *group) {
    if (!going(group) || !served(group, cx_functions(group->connection)))
        return NULL;
    const cx_node *table = cx_reply(group->connection);
    const char *names = " ";
    for (size_t i = 0; names && i < cx_node_count(table); i++) {
        const cx_node *row = cx_node_at(table, i);
        if (cx_node_integer(cx_node_get(row, "is_elementwise")))
            names = call_format(group, "%s%s ", names, cx_node_text(cx_node_get(row, "name")));
    }
    return names;
}

bool names_elementwise(cx_mpi *group, struct text name) {
    const char *asked = group->elementwise ? NULL : ask_elementwise(group);
    group->elementwise = asked ? strdup(asked) : group->elementwise;
    if (!group->elementwise)
        return REFUSE(group, CX_NO_MEMORY, "no memory on the host");
    const char *word = call_format(group, " %.*s ", (int)name.length, name.start);
    return word && strstr(group->elementwise, word);
}

bool is_boolean(cx_mpi *group, const struct syntax *item, const cx_field *arguments) {
    if (item->kind == SYNTAX_OPERATOR && item->operation &&
        item->operation->precedence == PRECEDENCE_UNARY && item->children->kind == SYNTAX_NUMBER)
        return false;
    if (item->kind == SYNTAX_NUMBER)
        return item->number.kind == KIND_BOOL;
    const cx_field *argument =
        item->kind == SYNTAX_NAME ? field_named(arguments, item->text) : NULL;
    if (argument && argument->kind == CX_FIELD_INTEGER)
        return false;
    struct type type;
    return local_type(group, call_format(group, "asarray(%s\n)", text_of_item(group, item)),
                      arguments, &type) &&
           type.dtype == DTYPE_BOOL;
}

bool is_new_axis(const struct syntax *item) {
    return item->kind == SYNTAX_NONE ||
           (item->kind == SYNTAX_ATTRIBUTE && text_is(item->text, "newaxis"));
}

bool is_whole_slice(const struct syntax *item) {
    for (const struct syntax *part = item->children; item->kind == SYNTAX_SLICE && part;
         part = part->next) {
        if (part->kind != SYNTAX_NONE)
            return false;
    }
    return item->kind == SYNTAX_SLICE;
}

const cx_field *field_named(const cx_field *fields, struct text name) {
    for (const cx_field *field = fields; field && field->name; field++) {
        if (text_is(name, field->name))
            return field;
    }
    return NULL;
}

const char *resident_name(cx_mpi *group, struct text name, const cx_field *arguments) {
    const cx_field *argument = field_named(arguments, name);
    if (argument)
        return argument->kind == CX_FIELD_TEXT ? argument->value.text : NULL;
    return call_format(group, "%.*s", (int)name.length, name.start);
}

bool names_may_alias(const char *name, const char *other) {
    size_t length = strcspn(name, "@");
    return strcspn(other, "@") == length && strncmp(name, other, length) == 0;
}
