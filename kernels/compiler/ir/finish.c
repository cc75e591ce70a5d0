/* Turns drafts into a program: drops the dead ones, merges axes and numbers the rest. */
#include "kernels/compiler/ir/drafts.h"

/* A program's arrays, while they are filled. */
struct output {
    struct program *program;
    int kept_axes[MAX_RANK]; /* the builder's axis that gives each merged axis its strides */
    struct instruction *instructions;
    int64_t *words;
    struct access *accesses;
    struct patch *patches;
    const struct builder *builder;
};

/* The drafts that the result needs, in order. */
static struct draft **live_drafts(struct builder *builder, struct draft *result, int *count) {
    struct draft **live = builder_take(builder, (size_t)builder->count, sizeof(struct draft *));
    if (!live)
        return NULL;
    int first = builder->count;
    result->live = true;
    for (struct draft *draft = result; draft; draft = draft->earlier) {
        if (!draft->live && draft->opcode != OP_STORE)
            continue;
        live[--first] = draft;
        for (int i = 0; i < 3 && draft->operand[i]; i++)
            draft->operand[i]->live = true;
    }
    *count = builder->count - first;
    return live + first;
}

static bool merges_with_next(const struct builder *builder, struct draft **live, int count,
                             int axis) {
    if (axis + 1 == builder->outer_rank || axis + 1 == builder->rank)
        return false;
    for (int i = 0; i < count; i++) {
        if (live[i]->opcode != OP_AFFINE)
            continue;
        const int64_t *strides = live[i]->words + 1;
        if ((uint64_t)strides[axis] !=
            (uint64_t)strides[axis + 1] * (uint64_t)builder->extent[axis + 1])
            return false;
    }
    return true;
}

static void merge_axes(const struct builder *builder, struct draft **live, int count,
                       struct output *output) {
    struct program *program = output->program;
    int64_t extent = 1;
    for (int axis = 0; axis < builder->rank; axis++) {
        extent *= builder->extent[axis];
        if (merges_with_next(builder, live, count, axis))
            continue;
        output->kept_axes[program->rank] = axis;
        program->extent[program->rank++] = extent;
        program->outer_rank += axis < builder->outer_rank;
        extent = 1;
    }
}

static int access_number(struct output *output, const struct access *access) {
    int number = 0;
    while (number < output->program->access_count &&
           !access_equal(&output->accesses[number], access))
        number++;
    if (number == output->program->access_count)
        output->accesses[output->program->access_count++] = *access;
    return number;
}

static void write_patches(struct output *output, const struct draft *draft) {
    struct program *program = output->program;
    if (draft->origin && draft->origin->variable)
        output->patches[program->patch_count++] = (struct patch){
            program->word_count, (int)draft->origin->variable, .dtype = draft->dtype};
    for (int i = 1 + output->builder->rank; draft->opcode == OP_AFFINE && i < draft->word_count;
         i += 2)
        output->patches[program->patch_count++] = (struct patch){
            program->word_count, (int)draft->words[i], .factor = draft->words[i + 1]};
}

static void write_words(struct output *output, const struct draft *draft) {
    struct program *program = output->program;
    write_patches(output, draft);
    int count = draft->opcode == OP_AFFINE ? 1 + program->rank : draft->word_count;
    for (int i = 0; i < count; i++) {
        bool is_stride = draft->opcode == OP_AFFINE && i > 0;
        output->words[program->word_count++] =
            draft->words[is_stride ? 1 + output->kept_axes[i - 1] : i];
    }
}

static void write_instruction(struct output *output, struct draft *draft) {
    struct program *program = output->program;
    draft->number = program->instruction_count++;
    struct instruction *instruction = &output->instructions[draft->number];
    instruction->opcode = draft->opcode;
    instruction->dtype = draft->dtype;
    instruction->detail =
        draft->access.buffer ? access_number(output, &draft->access) : draft->detail;
    instruction->word = draft->word_count > 0 ? program->word_count : 0;
    for (int i = 0; i < 3; i++)
        instruction->operand[i] = draft->operand[i] ? draft->operand[i]->number : NO_OPERAND;
    write_words(output, draft);
}

bool drafts_finish(struct builder *builder, struct draft *result, struct arena *arena,
                   struct program *program) {
    int count;
    struct draft **live = result ? live_drafts(builder, result, &count) : NULL;
    if (!live)
        return false;
    size_t words = 0, accesses = 0, patches = 0;
    for (int i = 0; i < count; i++) {
        words += (size_t)live[i]->word_count;
        accesses += live[i]->access.buffer != NULL;
        patches += live[i]->opcode == OP_AFFINE
                       ? (size_t)(live[i]->word_count - 1 - builder->rank) / 2
                       : live[i]->origin && live[i]->origin->variable;
    }
    struct error *error = builder->error;
    struct output output = {
        .program = program,
        .instructions = arena_take(arena, (size_t)count, sizeof *output.instructions, error),
        .words = arena_take(arena, words, sizeof *output.words, error),
        .accesses = arena_take(arena, accesses, sizeof *output.accesses, error),
        .patches = arena_take(arena, patches, sizeof *output.patches, error),
        .builder = builder,
    };
    if (!output.instructions || !output.words || !output.accesses || !output.patches)
        return false;
    *program = (struct program){.instructions = output.instructions,
                                .words = output.words,
                                .accesses = output.accesses,
                                .patches = output.patches};
    merge_axes(builder, live, count, &output);
    for (int i = 0; i < count; i++)
        write_instruction(&output, live[i]);
    return true;
}
