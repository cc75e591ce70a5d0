/* Turns programs into device functions. A program's words are laid out as its extents, its own
 * words, and an address and a gap for each access; the target's address and gap come next. A
 * vector map or a product ends with a reciprocal for each extent. */
#define XXH_STATIC_LINKING_ONLY
#include "kernels/backends/gpu/generate.h"

#include <stdio.h>
#include <stdlib.h>

#include "kernels/backends/gpu/vendor.h"
#include "kernels/backends/gpu/writer.h"
#include "proto/integers.h"

enum {
    /* A longer program is called, not copied into every place that uses it. */
    MAX_INLINED_INSTRUCTIONS = 200,
};

static const struct program *program_for(const struct launch *launch, enum role role) {
    if (role == ROLE_POSITIONS)
        return launch->target ? &launch->target->position : NULL;
    return role == ROLE_KEYS ? launch->keys : launch->values;
}

static bool is_vector_map(const struct launch *launch) {
    return launch->variant.kernel == KERNEL_VECTOR_MAP ||
           launch->variant.kernel == KERNEL_VECTOR_MAP_TILES;
}

/* That takes a fence, and in a kernel with one, NVIDIA's compiler makes every atomic await its
 * result. */
bool launch_can_flag_completion(const struct launch *launch) {
    enum kernel_id kernel = launch->variant.kernel;
    bool has_atomics = kernel == KERNEL_DEPOSIT_UPDATES || kernel == KERNEL_TABULATE_UPDATES ||
                       kernel == KERNEL_DEPOSIT_GROUPS || kernel == KERNEL_LIST_KEYS;
    return GPU_HAS_COMPLETION_FLAG && (!has_atomics || launch->variant.is_short);
}

static bool has_reciprocals(const struct launch *launch) {
    return is_vector_map(launch) || launch->variant.kernel == KERNEL_PRODUCT;
}

static int words_before_reciprocals(const struct launch *launch) {
    int count = ACCESS_WORDS;
    for (enum role role = 0; role < ROLE_COUNT; role++)
        count += program_word_count(program_for(launch, role));
    return count;
}

int launch_word_count(const struct launch *launch) {
    int count = words_before_reciprocals(launch);
    for (enum role role = 0; role < ROLE_COUNT && has_reciprocals(launch); role++)
        count += program_for(launch, role) ? program_for(launch, role)->rank : 0;
    return count;
}

/* A called program takes the arguments by address, which copies them to each thread's stack, so
 * they must be small. */
bool launch_has_indirect_words(const struct launch *launch) {
    int instructions = 0;
    for (enum role role = 0; role < ROLE_COUNT; role++) {
        const struct program *program = program_for(launch, role);
        instructions += program ? program->instruction_count : 0;
    }
    return instructions > MAX_INLINED_INSTRUCTIONS || launch_word_count(launch) > MAX_DIRECT_WORDS;
}

static union word *write_access(const struct access *access, union word *words) {
    size_t part_size = dtype_part_size(access->dtype);
    size_t offset = access->part == PART_IMAGINARY ? (size_t)access->gap * part_size : 0;
    words[0].pointer = access->buffer->address + offset;
    words[1].integer = access->gap;
    return words + ACCESS_WORDS;
}

int64_t reciprocal_of(int64_t divisor) {
    divisor = lesser(divisor, INT64_C(1) << 31);
    int64_t shift = 31 + bit_length(divisor - 1);
    return shift << 32 | divide_up(INT64_C(1) << shift, divisor);
}

static union word *write_reciprocals(const struct program *program, union word *words) {
    for (int axis = 0; program && axis < program->rank; axis++)
        (words++)->integer = reciprocal_of(program->extent[axis]);
    return words;
}

void launch_write_words(const struct launch *launch, union word *words) {
    for (enum role role = 0; role < ROLE_COUNT; role++) {
        const struct program *program = program_for(launch, role);
        if (!program)
            continue;
        for (int axis = 0; axis < program->rank; axis++)
            (words++)->integer = program->extent[axis];
        for (int i = 0; i < program->word_count; i++)
            (words++)->integer = program->words[i];
        for (int i = 0; i < program->access_count; i++)
            words = write_access(&program->accesses[i], words);
    }
    if (launch->target)
        words = write_access(&launch->target->access, words);
    for (enum role role = 0; role < ROLE_COUNT && has_reciprocals(launch); role++)
        words = write_reciprocals(program_for(launch, role), words);
}

enum spacing spacing_of(const struct access *access) {
    if (dtype_kind(access->dtype) != KIND_COMPLEX || access->layout == LAYOUT_PLANAR)
        return SPACING_DENSE;
    return access->gap > 1 ? SPACING_TILES : SPACING_PAIRS;
}

/* Whether it only moves elements from one array to another of their dtype. */
static bool is_move(const struct launch *launch) {
    return is_vector_map(launch) && launch->values->instruction_count == 2 &&
           launch->values->access_count == 1 &&
           launch->values->accesses[0].dtype == launch->target->access.dtype;
}

static enum precision precision_of(const struct launch *launch, const struct access *access) {
    if (dtype_is_half(access->dtype) && is_move(launch))
        return PRECISION_UNREAD;
    return access->dtype == DTYPE_COMPLEX32    ? PRECISION_FLOAT16
           : access->dtype == DTYPE_BCOMPLEX32 ? PRECISION_BFLOAT16
                                               : PRECISION_FULL;
}

static void hash_access(XXH3_state_t *state, const struct access *access) {
    unsigned char kind[] = {access_dtype(access), spacing_of(access),
                            dtype_is_half(access->dtype) ? access->dtype : 0};
    XXH3_128bits_update(state, kind, sizeof kind);
}

XXH128_hash_t launch_fingerprint(const struct launch *launch, uint64_t seed) {
    XXH3_state_t state;
    XXH3_INITSTATE(&state);
    XXH3_128bits_reset_withSeed(&state, seed);
    XXH3_128bits_update(&state, &launch->variant, sizeof launch->variant);
    for (enum role role = 0; role < ROLE_COUNT; role++) {
        const struct program *program = program_for(launch, role);
        if (!program)
            continue;
        int sizes[] = {(int)role,           program->outer_rank,   program->rank,
                       program->word_count, program->access_count, program->instruction_count};
        XXH3_128bits_update(&state, sizes, sizeof sizes);
        XXH3_128bits_update(&state, program->instructions,
                            (size_t)program->instruction_count * sizeof *program->instructions);
        for (int i = 0; i < program->access_count; i++)
            hash_access(&state, &program->accesses[i]);
    }
    if (launch->target)
        hash_access(&state, &launch->target->access);
    return XXH3_128bits_digest(&state);
}

static void write_coordinates(const struct writer *writer, const char *flat, int first, int end) {
    if (first == end)
        return;
    fprintf(writer->out, "    index_t c%d = %s;\n", first, flat);
    for (int axis = end - 1; writer->reciprocals && axis > first; axis--)
        fprintf(writer->out, "    index_t c%d = divide_down(c%d, a.words[%d], a.words[%d]);\n",
                axis, first, writer->base + axis, writer->reciprocals + axis);
    for (int axis = end - 1; !writer->reciprocals && axis > first; axis--)
        fprintf(writer->out,
                "    index_t n%d = (index_t)a.words[%d].integer, c%d = c%d %% n%d;\n"
                "    c%d /= n%d;\n",
                axis, writer->base + axis, axis, first, axis, first, axis);
}

static void write_affine(const struct writer *writer, int word) {
    fprintf(writer->out, "(unsigned long long)a.words[%d].integer", word);
    for (int axis = 0; axis < writer->program->rank; axis++)
        fprintf(writer->out, " + (unsigned long long)a.words[%d].integer * c%d", word + 1 + axis,
                axis);
}

void write_stored_type(const struct writer *writer, const struct access *access) {
    fprintf(writer->out, "stored<cx_%s, (spacing)%d, (precision)%d>",
            dtype_names[access_dtype(access)], spacing_of(access),
            precision_of(writer->launch, access));
}

void write_stored(const struct writer *writer, const struct instruction *load) {
    const struct program *program = writer->program;
    int word = writer->base + program->rank + program->word_count + ACCESS_WORDS * load->detail;
    write_stored_type(writer, &program->accesses[load->detail]);
    fprintf(writer->out, "(a.words[%d], a.words[%d])", word, word + 1);
}

static void write_bound(const struct writer *writer, const struct instruction *bound, int word) {
    FILE *out = writer->out;
    bool extends = bound->operand[1] != NO_OPERAND;
    if (extends)
        fprintf(out, "extend_key(r%d, a.words[%d].integer, ", bound->operand[1], word);
    fprintf(out, "bound_%s(r%d, a.words[%d].integer", bounds_names[bound->detail],
            bound->operand[0], word);
    if (bound->detail == BOUNDS_RAISE)
        fprintf(out, ", a.words[%d].integer, outer, noted", word + 1);
    fputs(extends ? "))" : ")", out);
}

static const char *operand_dtype(const struct writer *writer, const struct instruction *of) {
    return dtype_names[writer->program->instructions[of->operand[0]].dtype];
}

void write_instruction(const struct writer *writer, const struct instruction *instruction) {
    FILE *out = writer->out;
    const int *operand = instruction->operand;
    const char *dtype = dtype_names[instruction->dtype];
    int word = writer->base + writer->program->rank + instruction->word;
    switch (instruction->opcode) {
    case OP_CONSTANT:
        fprintf(out, "constant<cx_%s>(a.words[%d], a.words[%d])", dtype, word, word + 1);
        break;
    case OP_AFFINE:
        write_affine(writer, word);
        break;
    case OP_LOAD:
        write_stored(writer, instruction);
        fprintf(out, ".load(r%d)", operand[0]);
        break;
    case OP_STORE:
        fputs("store_and_give(", out);
        write_stored(writer, instruction);
        fprintf(out, ", r%d, r%d)", operand[0], operand[1]);
        break;
    case OP_BOUND:
        write_bound(writer, instruction, word);
        break;
    case OP_CAST:
        fprintf(out, "cast_%s_to_%s(r%d)", operand_dtype(writer, instruction), dtype, operand[0]);
        break;
    case OP_FUNCTION:
        fprintf(out, "%s_%s(r%d", function_facts[instruction->detail].name,
                operand_dtype(writer, instruction), operand[0]);
        for (int i = 1; i < function_facts[instruction->detail].arity; i++)
            fprintf(out, ", r%d", operand[i]);
        fputc(')', out);
        break;
    case OP_INPUT:
        fputs("input", out);
        break;
    case OP_SELECT:
        fprintf(out, "r%d ? r%d : r%d", operand[0], operand[1], operand[2]);
        break;
    }
}

static void write_program(const struct writer *writer) {
    const struct program *program = writer->program;
    write_coordinates(writer, "outer", 0, program->outer_rank);
    write_coordinates(writer, "inner", program->outer_rank, program->rank);
    for (int i = 0; i < program->instruction_count; i++) {
        fprintf(writer->out, "    cx_%s r%d = ", dtype_names[program->instructions[i].dtype], i);
        write_instruction(writer, &program->instructions[i]);
        fputs(";\n", writer->out);
    }
    fprintf(writer->out, "    return r%d;\n", program->instruction_count - 1);
}

static enum dtype value_dtype(const struct launch *launch) {
    if (launch->values)
        return program_dtype(launch->values);
    if (launch->target)
        return access_dtype(&launch->target->access);
    return launch->variant.grid.rank ? DTYPE_COMPLEX64 : DTYPE_INT32;
}

static enum join_kind joining_of(enum scatter_op op) {
    static const enum join_kind joinings[SCATTER_OP_COUNT] = {
        [SCATTER_SET] = JOINING_LAST,     [SCATTER_ADD] = JOINING_ADD,
        [SCATTER_MUL] = JOINING_MULTIPLY, [SCATTER_DIV] = JOINING_MULTIPLY,
        [SCATTER_MIN] = JOINING_MINIMUM,  [SCATTER_MAX] = JOINING_MAXIMUM};
    return joinings[op];
}

static void write_settings(FILE *out, const struct launch *launch, int lanes) {
    const struct variant *variant = &launch->variant;
    fprintf(out,
            "#include \"kernels/backends/gpu/device/arguments.h\"\n"
            "constexpr int LANES = %d;\n"
            "typedef unsigned %s index_t;\n"
            "typedef unsigned %s sort_key_t;\n"
            "typedef cx_%s value_t;\n"
            "constexpr spacing target_spacing = (spacing)%d;\n"
            "constexpr precision target_precision = (precision)%d;\n"
            "constexpr row_order rows = (row_order)%d;\n"
            "constexpr join_kind joining = (join_kind)%d;\n"
            "constexpr bool claiming = %d, in_sections = %d, streaming = %d;\n"
            "constexpr bool stores_several = %d, sorts_values = %d;\n",
            lanes, variant->wide_indices ? "long long" : "int",
            variant->wide_keys ? "long long" : "int", dtype_names[value_dtype(launch)],
            launch->target ? spacing_of(&launch->target->access) : SPACING_DENSE,
            launch->target ? precision_of(launch, &launch->target->access) : PRECISION_FULL,
            variant->rows, joining_of(variant->op), variant->claiming, variant->in_sections,
            variant->vector_map.streaming, launch->values && program_has(launch->values, OP_STORE),
            variant->sorts_values);
    fprintf(out,
            "constexpr int THREADS = %u;\n"
            "constexpr bool checking = %d, is_short = %d, in_stages = %d;\n",
            launch_threads(launch), variant->checking, variant->is_short, variant->in_stages);
    bool converts = variant->locates || variant->kernel == KERNEL_FOURIER;
    fprintf(out, "typedef cx_%s input_t;\ntypedef cx_%s result_t;\n",
            dtype_names[variant->fourier.dtype],
            dtype_names[converts && launch->target ? access_dtype(&launch->target->access)
                                                   : value_dtype(launch)]);
    if (launch_has_indirect_words(launch))
        fputs("#define WORDS const word *words\n#define PROGRAM static __device__ __noinline__\n",
              out);
    else
        fprintf(out, "#define WORDS word words[%d]\n#define PROGRAM DEVICE\n",
                launch_word_count(launch));
    fputs("#include \"kernels/backends/gpu/device/prelude.cuh\"\n", out);
}

static void write_op(FILE *out, const char *name, const struct launch *launch,
                     enum function function) {
    fprintf(out, "DEVICE value_t %s(value_t x, value_t y) { return ", name);
    if (function == FUNCTION_COUNT)
        fputs("y; }\n", out);
    else
        fprintf(out, "%s_%s(x, y); }\n", function_facts[function].name,
                dtype_names[value_dtype(launch)]);
}

char *launch_source(const struct launch *launch, int lanes) {
    static const char *const heads[ROLE_COUNT] = {"key_result_t key_of", "value_t value_of",
                                                  "cx_int64 position_of"};
    char *source = NULL;
    size_t length;
    FILE *out = open_memstream(&source, &length);
    if (!out)
        return NULL;
    fputs("namespace cxd {\n", out); /* each release of a compiler takes more global names */
    fprintf(out, "#define key_result_t cx_%s\n",
            dtype_names[launch->keys ? program_dtype(launch->keys) : DTYPE_INT64]);
    write_settings(out, launch, lanes);
    int base = 0, reciprocals = has_reciprocals(launch) ? words_before_reciprocals(launch) : 0;
    for (enum role role = 0; role < ROLE_COUNT; role++) {
        const struct program *program = program_for(launch, role);
        fprintf(out,
                "PROGRAM %s(const arguments &a, index_t outer, index_t inner, fault &noted%s) {\n",
                heads[role], role == ROLE_KEYS ? ", input_t input" : "");
        bool is_used = program && !is_vector_map(launch);
        if (is_used)
            write_program(&(struct writer){out, launch, program, base, reciprocals});
        fputs(is_used ? "}\n" : "    return {};\n}\n", out);
        base += program_word_count(program);
        reciprocals += reciprocals && program ? program->rank : 0;
    }
    fprintf(
        out,
        "DEVICE target_t target_of(const arguments &a) { return {a.words[%d], a.words[%d]}; }\n",
        base, base + 1);
    if (is_vector_map(launch))
        write_vector_map(out, launch);
    if (launch->variant.kernel == KERNEL_FOURIER)
        write_fourier(out, launch);
    bool has_join =
        launch->variant.kernel == KERNEL_REDUCE || launch->variant.kernel == KERNEL_SCAN;
    if (has_join)
        fprintf(out,
                "constexpr bool locates = %d;\nDEVICE bool equal(value_t x, value_t y) { return "
                "equal_%s(x, y); }\n",
                launch->variant.locates, dtype_names[value_dtype(launch)]);
    if (launch->variant.kernel == KERNEL_PRODUCT)
        write_tiles(out, &launch->variant.tiles);
    if (launch->variant.grid.rank)
        write_grid_settings(out, &launch->variant.grid);
    enum scatter_op op = launch->variant.op;
    write_op(out, "join", launch,
             has_join            ? launch->variant.join
             : op == SCATTER_SET ? FUNCTION_COUNT
                                 : scatter_combiner(op));
    write_op(out, "apply", launch, op == SCATTER_SET ? FUNCTION_COUNT : scatter_applier(op));

    bool in_stages = launch->variant.in_stages;
    const struct kernel_facts *kernel = &kernel_facts[launch->variant.kernel];
    fprintf(out,
            "#include \"kernels/backends/gpu/device/%s.cuh\"\n"
            "extern \"C\" __global__ void __launch_bounds__(%u%s) " KERNEL_ENTRY_PREFIX
            "%s(const arguments a) {\n"
            "    await_earlier_kernel();\n"
            "    if (!was_refused(a))\n"
            "        %s%s%s(a);\n"
            "%s}\n}\n",
            kernel->file, launch_threads(launch),
            /* A pass of a sort waits for earlier tiles, so other blocks must fit beside it. */
            launch->variant.kernel == KERNEL_MOVE_BY_DIGIT ? ", 4" : "", kernel->function,
            in_stages ? "run_stages<" : "", kernel->function, in_stages ? ">" : "",
            in_stages || launch_can_flag_completion(launch) ? "    flag_completion(a);\n" : "");
    bool failed = ferror(out);
    if (fclose(out) == 0 && !failed)
        return source;
    free(source);
    return NULL;
}
