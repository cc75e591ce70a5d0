/* Parses, types and lowers a text, and runs it on the CPU if it is small. Each buffer is allocated
 * to the byte, so ASan sees a load or a store that is out of range.
 *
 * An input is three characters that choose the strategy, the bounds and the op, and then
 * statements, an expression, or a scatter's `target@values`. */
#include "kernels/compiler/passes/lower.h"
#include "kernels/compiler/passes/stages.h"
#include "tests/fuzz/fuzz.h"

enum { CHOICE_BYTES = 3, MAX_VISITED = 1 << 12, MEMORY_CAP = 1 << 20, LETTERS = 26 };

#define LETTER(letter) [(letter) - 'a']
#define ARRAY(...)                \
    &(const struct description) { \
        .dtype = __VA_ARGS__      \
    }

static const struct description *const residents[LETTERS] = {
    LETTER('a') = ARRAY(DTYPE_COMPLEX128, .shape = {2, {3, 4}}),
    LETTER('b') = ARRAY(DTYPE_BOOL, .shape = {1, {4}}),
    LETTER('c') = ARRAY(DTYPE_COMPLEX64, .shape = {3, {2, 3, 4}}, .order = ORDER_F, .pad = 1,
                        .layout = {LAYOUT_PLANAR, 0}),
    LETTER('d') =
        ARRAY(DTYPE_COMPLEX64, .shape = {2, {3, 3}}, .pad = 2, .layout = {LAYOUT_TILED, 4}),
    LETTER('e') = ARRAY(DTYPE_FLOAT64, .shape = {2, {0, 4}}),
    LETTER('f') = ARRAY(DTYPE_FLOAT32, .shape = {2, {4, 3}}, .order = ORDER_F),
    LETTER('g') = ARRAY(DTYPE_FLOAT64, .shape = {1, {300}}),
    LETTER('h') = ARRAY(DTYPE_INT64, .shape = {0}),
    LETTER('i') = ARRAY(DTYPE_INT64, .shape = {1, {4}}),
    LETTER('j') = ARRAY(DTYPE_INT32, .shape = {2, {3, 1}}),
    LETTER('k') = ARRAY(DTYPE_INT32, .shape = {1, {12}}),
    LETTER('l') = ARRAY(DTYPE_COMPLEX32, .shape = {2, {3, 4}}, .layout = {LAYOUT_PLANAR, 0}),
};

/* Any other letter is False. */
static const struct scalar scalars[LETTERS] = {
    LETTER('m') = {.kind = KIND_INTEGER, .integer = INT64_MIN},
    LETTER('n') = {.kind = KIND_INTEGER, .integer = INT64_MAX},
    LETTER('p') = {.kind = KIND_INTEGER, .integer = INT32_MAX},
    LETTER('x') = {.kind = KIND_REAL, .real = 1e300},
    LETTER('z') = {.kind = KIND_COMPLEX, .real = 1, .imaginary = -2},
};

static struct stream *stream;
static struct engine engine;
static struct account account;

/* What one input makes. Nothing is left for the next, so each can be run again alone. */
struct trial {
    struct arena arena;
    struct typing typing;
    struct task task;
    struct array arrays[LETTERS];
    struct error error;
};

static void open_device(void) {
    struct error error;
    struct backend_options options = {.exact_memory = true, .cpu_threads = 1};
    struct device *device = cpu_backend.open(0, &options, &error);
    REQUIRE(device != NULL);
    stream = cpu_backend.open_stream(device, STREAM_BULK, &error);
    REQUIRE(stream != NULL);
    engine_init(&engine, device, MEMORY_CAP, STRATEGY_AUTO);
}

/* Small numbers, some of which are negative or past an axis. */
static void fill(const struct array *array) {
    enum dtype dtype = array->description.dtype;
    size_t size = dtype_part_size(dtype);
    for (size_t i = 0; i < array->buffer->bytes / size; i++) {
        int64_t number = dtype == DTYPE_BOOL ? (int64_t)i % 2 : (int64_t)i * 2 / 3 - 1;
        const void *bytes = dtype_kind(dtype) < KIND_REAL ? (void *)&number
                            : size == sizeof(float)       ? (void *)&(float){(float)number}
                                                          : (void *)&(double){(double)number};
        memcpy(array->buffer->address + i * size, bytes, size);
    }
}

static bool place_buffers(struct task *task, struct error *error) {
    if (!task_charge(task, error))
        return false;
    struct buffer *waiting;
    for (size_t bytes; (bytes = task_place(task, &waiting));) {
        struct slab *slab = slab_map(engine.device, bytes, error);
        REQUIRE(slab != NULL);
        buffer_place_in(waiting, slab);
    }
    return true;
}

static void make_resident(struct trial *trial, int letter) {
    struct array *array = &trial->arrays[letter];
    struct task task;
    task_init(&task, &engine, &account, &trial->arena);
    REQUIRE(task_new_array(&task, &engine.scratch, residents[letter], false, array, &trial->error));
    REQUIRE(place_buffers(&task, &trial->error));
    task_keep(&task, array->buffer)->resident = true;
    task_release(&task);
    fill(array);
}

static bool look_up(void *scope, struct text name, struct binding *binding, struct error *error) {
    struct trial *trial = scope;
    if (name.length != 1 || !islower((unsigned char)name.start[0]))
        return FAIL(error, ERROR_NOT_FOUND, "no such array");
    int letter = name.start[0] - 'a';
    if (!residents[letter]) {
        *binding = (struct binding){.scalar = scalars[letter]};
        return true;
    }
    if (!trial->arrays[letter].buffer)
        make_resident(trial, letter);
    *binding = (struct binding){.array = &trial->arrays[letter], .writable = true};
    return true;
}

static bool lower_to_new_array(struct trial *trial, const struct node *value) {
    struct description description = {.dtype = node_stored_dtype(value),
                                      .shape = *node_shape(value)};
    struct array array;
    if (!description_check(&description, &trial->error) ||
        !task_new_array(&trial->task, &engine.scratch, &description, false, &array, &trial->error))
        return false;
    const struct node *target = node_array(&trial->arena, &array, &trial->error);
    return target && lower_assign(&trial->task, &trial->typing, target, value, &trial->error);
}

static bool lower_assignment(struct trial *trial, const struct assignment *assignment,
                             bool is_alone) {
    if (assignment->kind == ASSIGN_NAME)
        return lower_to_new_array(trial, assignment->value);
    if (assignment->kind == ASSIGN_SCATTER)
        return lower_scatter(&trial->task, &trial->typing, &assignment->scatter,
                             (struct scatter_options){.stands_alone = is_alone}, &trial->error);
    return lower_assign(&trial->task, &trial->typing, assignment->target, assignment->value,
                        &trial->error);
}

/* A wrong count must be safe too, since a client may write to an exported array at any time. */
static bool lower_statement(struct trial *trial, const struct syntax *statement, bool is_alone) {
    struct typing *typing = &trial->typing;
    struct assignment first;
    if ((statement_needs_count(statement) &&
         !type_count(typing, statement, &typing->count, &trial->error)) ||
        !type_statement(typing, statement, &first, &trial->error))
        return false;
    for (const struct assignment *assignment = &first; assignment; assignment = assignment->next) {
        if (!lower_assignment(trial, assignment, is_alone))
            return false;
    }
    task_end_statement(&trial->task);
    return true;
}

static bool lower_as_statements(struct trial *trial, struct text text) {
    struct parsed parsed;
    if (!parse(&trial->arena, text, GRAMMAR_STATEMENTS, &parsed, &trial->error))
        return false;
    for (int i = 0; i < parsed.count; i++) {
        trial->typing.statement = i;
        if (!lower_statement(trial, parsed.items[i], parsed.count == 1))
            return false;
    }
    return true;
}

static bool lower_as_fetch(struct trial *trial, const struct syntax *expression) {
    const struct node *value = type_expression(&trial->typing, expression, &trial->error);
    if (!value)
        return false;
    int64_t count = shape_size(node_shape(value));
    struct program program;
    if (count > MAX_VISITED)
        return lower_stages(&trial->task, value, &trial->error) &&
               program_build(&trial->arena, value, node_shape(value)->rank, &program,
                             &trial->error);
    void *result =
        arena_take(&trial->arena, (size_t)count, dtype_size(node_dtype(value)), &trial->error);
    return result && lower_fetch(&trial->task, &trial->typing, value, result, &trial->error);
}

static bool lower_as_scatter(struct trial *trial, enum scatter_op op, struct text target_text,
                             struct text values_text) {
    struct parsed target, values;
    struct scatter_nodes nodes;
    return parse(&trial->arena, target_text, GRAMMAR_TARGET, &target, &trial->error) &&
           parse(&trial->arena, values_text, GRAMMAR_EXPRESSION, &values, &trial->error) &&
           type_scatter(&trial->typing, op, target.items[0], values.items[0], &nodes,
                        &trial->error) &&
           lower_scatter(&trial->task, &trial->typing, &nodes,
                         (struct scatter_options){.stands_alone = true}, &trial->error);
}

static bool lower_text(struct trial *trial, enum scatter_op op, struct text text) {
    const char *mark = memchr(text.start, '@', text.length);
    if (mark) {
        size_t before = (size_t)(mark - text.start);
        return lower_as_scatter(trial, op, (struct text){text.start, before},
                                (struct text){mark + 1, text.length - before - 1});
    }
    struct parsed parsed;
    if (parse(&trial->arena, text, GRAMMAR_EXPRESSION, &parsed, &trial->error))
        return lower_as_fetch(trial, parsed.items[0]);
    require_explained(&trial->error);
    return lower_as_statements(trial, text);
}

/* A check, or a scatter of empty rows, takes time but counts few elements or none. */
static bool is_small(const struct task *task) {
    for (const struct step *step = task->steps; step; step = step->next) {
        if (step->count > MAX_VISITED)
            return false;
    }
    return task->visited <= MAX_VISITED;
}

static bool run_task(struct trial *trial) {
    struct task *task = &trial->task;
    struct error *error = &trial->error;
    if (!task_next_phase(task, NULL, error))
        return false;
    while (task->steps && is_small(task)) {
        if (!place_buffers(task, error))
            return false;
        struct run run = {.steps = task->steps};
        REQUIRE(cpu_backend.start(stream, &run, NULL, error) && cpu_backend.finish(stream, error));
        REQUIRE(!run.failed);
        if (!task_next_phase(task, &run, error))
            return false;
    }
    if (task->refused)
        bounds_error_to_error(&trial->typing, &task->bounds_error, error);
    return !task->refused;
}

static void release(struct trial *trial) {
    task_release(&trial->task);
    for (int i = 0; i < LETTERS; i++)
        engine_release(&engine, trial->arrays[i].buffer);
    plans_clear(&engine.plans, NULL);
    arena_release(&trial->arena);
    memory_trim(&engine.memory);
    slabs_unmap(engine.device, engine.memory.retired);
    engine.memory.retired = NULL;
    REQUIRE(engine.memory.used == 0 && engine.memory.mapped == 0 && account.bytes == 0);
}

/* '0' is the first. */
static int choose(uint8_t byte, int count) {
    return (uint8_t)(byte - '0') % count;
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t length) {
    if (length < CHOICE_BYTES)
        return 0;
    if (!stream)
        open_device();
    engine.forced_strategy = choose(bytes[0], STRATEGY_BATCH);
    struct trial trial = {.typing = {.arena = &trial.arena,
                                     .lookup = look_up,
                                     .scope = &trial,
                                     .bounds = choose(bytes[1], BOUNDS_COUNT)}};
    task_init(&trial.task, &engine, &account, &trial.arena);
    struct text text = {(const char *)bytes + CHOICE_BYTES, length - CHOICE_BYTES};
    if (!lower_text(&trial, choose(bytes[2], SCATTER_OP_COUNT), text) || !run_task(&trial))
        require_explained(&trial.error);
    release(&trial);
    return 0;
}
