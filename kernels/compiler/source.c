/* Parses a request's texts as statements, numbers their names, and follows each through them. */
#include "kernels/compiler/source.h"

#include "proto/limits.h"

#include <utlist.h>
#include <xxhash.h>

/* A scatter and a write become one statement, of the target and the values. */
static bool parse_texts(struct source *source, struct error *error) {
    struct arena *arena = &source->arena;
    struct source_text text = source->text;
    struct parsed *parsed = &source->parsed, values;
    if (text.form <= SOURCE_STATEMENTS)
        return parse(arena, text.text,
                     text.form == SOURCE_STATEMENTS ? GRAMMAR_STATEMENTS : GRAMMAR_EXPRESSION,
                     parsed, error);
    bool is_scatter = text.form == SOURCE_SCATTER;
    if (!parse(arena, text.text, GRAMMAR_TARGET, parsed, error))
        return is_scatter && FAIL(error, error->kind, "target: %s", error->message);
    if (!parse(arena, is_scatter ? text.values : text_of("_"), GRAMMAR_EXPRESSION, &values, error))
        return is_scatter && FAIL(error, error->kind, "values: %s", error->message);
    struct syntax *statement = ARENA_NEW(arena, struct syntax, error),
                  *target = (struct syntax *)parsed->items[0];
    if (!statement)
        return false;
    target->next = (struct syntax *)values.items[0];
    *statement = (struct syntax){SYNTAX_SCATTER, .op = text.op, .child_count = 2,
                                 .children = target, .last_child = target->next};
    parsed->items[0] = statement;
    if (is_scatter) {
        LL_CONCAT(parsed->mentions, values.mentions);
    } else {
        values.mentions->name.length = 0;
        LL_PREPEND(parsed->mentions, values.mentions);
    }
    return true;
}

static bool number_names(struct source *source, struct error *error) {
    struct mention *mention;
    size_t count;
    LL_COUNT(source->parsed.mentions, mention, count);
    size_t capacity = 2 * count + 1;
    struct name_use **table =
        arena_take(&source->arena, capacity, sizeof(struct name_use *), error);
    source->names = arena_take(&source->arena, count, sizeof *source->names, error);
    if (!table || !source->names)
        return false;
    LL_FOREACH (source->parsed.mentions, mention) {
        size_t at =
            XXH3_64bits_withSeed(mention->name.start, mention->name.length, (uintptr_t)source) %
            capacity;
        while (table[at] && !text_equal(table[at]->text, mention->name))
            at = (at + 1) % capacity;
        if (!table[at])
            table[at] = &source->names[source->name_count++];
        table[at]->text = mention->name;
        mention->number = (int)(table[at] - source->names);
    }
    return true;
}

/* What a name's first use was; `is_local` holds whether its last so far was a deletion. */
enum first_use { FIRST_UNUSED, FIRST_ASSIGNED, FIRST_OTHER };

struct analysis {
    struct name_use *names;
    enum first_use *first_uses;
    int statement;
};

static struct name_use *note_use(const struct analysis *analysis, const struct syntax *name,
                                 enum first_use use) {
    int number = name->mention->number;
    if (analysis->first_uses[number] == FIRST_UNUSED)
        analysis->first_uses[number] = use;
    analysis->names[number].is_local = false;
    return &analysis->names[number];
}

static void note_reads(const struct analysis *analysis, const struct syntax *syntax) {
    if (syntax->kind == SYNTAX_NAME) {
        struct name_use *use = note_use(analysis, syntax, FIRST_OTHER);
        use->is_read = true;
        use->is_written |= syntax->mention->written;
        if (!use->assignment)
            return;
        use->assignment->reads++;
        use->assignment->last_read = analysis->statement;
    }
    bool has_object = syntax->kind == SYNTAX_SUBSCRIPT || syntax->kind == SYNTAX_ATTRIBUTE ||
                      syntax->kind == SYNTAX_METHOD;
    if (has_object && syntax->children->kind == SYNTAX_NAME)
        analysis->names[syntax->children->mention->number].needs_array = true;
    for (const struct syntax *child = syntax->children; child; child = child->next)
        note_reads(analysis, child);
}

static void note_assignment(const struct analysis *analysis, const struct syntax *name) {
    struct name_use *use = note_use(analysis, name, FIRST_ASSIGNED);
    use->is_written = true;
    use->assignment = name->mention;
}

static void note_statement(const struct analysis *analysis, const struct syntax *statement) {
    const struct syntax *target = statement->children;
    if (statement->kind == SYNTAX_DELETE) {
        for (; target; target = target->next) {
            struct name_use *use = note_use(analysis, target, FIRST_OTHER);
            use->is_deleted = true;
            use->is_local = analysis->first_uses[target->mention->number] == FIRST_ASSIGNED;
            use->assignment = NULL;
        }
    } else if (statement->kind != SYNTAX_ASSIGNMENT || statement->operation ||
               (target->kind != SYNTAX_NAME && target->kind != SYNTAX_TUPLE)) {
        note_reads(analysis, statement);
    } else {
        note_reads(analysis, statement->last_child);
        if (target->kind == SYNTAX_NAME)
            note_assignment(analysis, target);
        for (const struct syntax *name = target->children; name; name = name->next)
            note_assignment(analysis, name);
    }
}

static bool analyse(struct source *source, struct error *error) {
    struct analysis analysis = {
        source->names,
        arena_take(&source->arena, (size_t)source->name_count, sizeof(enum first_use), error), 0};
    for (; analysis.first_uses && analysis.statement < source->parsed.count; analysis.statement++)
        note_statement(&analysis, source->parsed.items[analysis.statement]);
    return analysis.first_uses != NULL;
}

/* One that is too long is left for the parser to refuse. */
static bool keep_text(struct source *source, struct text *text, struct error *error) {
    if (text->length <= MAX_TEXT_BYTES)
        text->start = arena_copy(&source->arena, text->start, text->length, error);
    return text->start != NULL;
}

struct source *source_new(struct source_text text, struct error *error) {
    struct arena arena = {0};
    struct source *source = ARENA_NEW(&arena, struct source, error);
    if (!source)
        return NULL;
    *source = (struct source){arena, text, .users = 0};
    if (keep_text(source, &source->text.text, error) &&
        keep_text(source, &source->text.values, error) && parse_texts(source, error) &&
        number_names(source, error) && analyse(source, error))
        return source;
    arena_release(&source->arena);
    return NULL;
}
