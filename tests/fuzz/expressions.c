/* Compiles and binds a text, and runs it on the CPU if it is small. Each buffer is allocated
 * to the byte, so ASan sees a load or a store that is out of range.
 *
 * An input is three characters that choose the strategy, the bounds and the op, and then
 * statements, an expression, or a scatter's `target$values`. */
#include "kernels/runtime/bind.h"
#include "kernels/runtime/phases.h"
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
static struct cache cache; /* which keeps nothing */
static struct account account;

/* What one input makes. Nothing is left for the next, so each can be run again alone. */
struct attempt {
    struct arena arena;
    struct task task;
    struct bindings bindings;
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
    engine_init(&engine, device, &cache, MEMORY_CAP, STRATEGY_AUTO);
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

static void make_resident(struct attempt *attempt, int letter) {
    struct array *array = &attempt->arrays[letter];
    struct task task;
    task_init(&task, &engine, &account, &attempt->arena);
    REQUIRE(
        task_new_array(&task, &engine.scratch, residents[letter], false, array, &attempt->error));
    REQUIRE(place_buffers(&task, &attempt->error));
    task_keep(&task, array->buffer)->resident = true;
    task_release(&task);
    fill(array);
}

static struct operand look_up(struct attempt *attempt, const struct name_use *use, int name) {
    struct operand operand = {.same_as = name, .is_writable = true};
    if (use->is_local || use->text.length != 1 || !islower((unsigned char)use->text.start[0]))
        return operand;
    int letter = use->text.start[0] - 'a';
    if (!residents[letter])
        return (struct operand){
            .number = scalars[letter], .same_as = name, .is_number = true, .is_argument = true};
    make_resident(attempt, letter);
    operand.description = residents[letter];
    operand.buffer = attempt->arrays[letter].buffer;
    operand.is_readable = true;
    return operand;
}

static struct source *source_of(struct attempt *attempt, enum scatter_op op, struct text text) {
    const char *mark = memchr(text.start, '$', text.length);
    size_t before = mark ? (size_t)(mark - text.start) : 0;
    if (mark)
        return cache_source(
            &cache, NULL,
            (struct source_text){
                SOURCE_SCATTER, op, {text.start, before}, {mark + 1, text.length - before - 1}},
            &attempt->error);
    struct source *source =
        cache_source(&cache, NULL, (struct source_text){SOURCE_EXPRESSION, op, text, text_of("")},
                     &attempt->error);
    return source ? source
                  : cache_source(&cache, NULL,
                                 (struct source_text){SOURCE_STATEMENTS, op, text, text_of("")},
                                 &attempt->error);
}

/* A wrong count must be safe too, since a client may write to an exported array at any time. New
 * arrays are bound as if they were temporaries. */
static bool bind_source(struct attempt *attempt, struct source *source, enum bounds bounds) {
    static const int64_t wrong_counts[] = {1, 1};
    struct operands operands = {arena_take(&attempt->arena, (size_t)source->name_count,
                                           sizeof(struct operand), &attempt->error),
                                NULL};
    REQUIRE(operands.of != NULL);
    for (int name = 0; name < source->name_count; name++)
        operands.of[name] = look_up(attempt, &source->names[name], name);
    struct compile_options options = {.bounds = bounds, .counts = wrong_counts, .count_count = 2};
    if (!task_compile(&attempt->task, source, &operands, options, &attempt->bindings,
                      &attempt->error))
        return false;
    const struct executable *executable = attempt->bindings.executable;
    if (executable->visited > MAX_VISITED)
        return true;
    void *result = arena_take(&attempt->arena, MAX_VISITED, sizeof(double[2]), &attempt->error);
    return result && task_bind(&attempt->task, &attempt->bindings, source, operands.of, result,
                               &attempt->error);
}

/* A check, or a scatter of empty rows, takes time but counts few elements or none. */
static bool is_small(const struct task *task) {
    for (const struct step *step = task->steps; step; step = step->next) {
        if (step->count > MAX_VISITED)
            return false;
    }
    return task->visited <= MAX_VISITED;
}

static bool run_task(struct attempt *attempt) {
    struct task *task = &attempt->task;
    struct error *error = &attempt->error;
    if (!task_next_phase(task, NULL, error))
        return false;
    while (task->steps && is_small(task)) {
        if (!place_buffers(task, error))
            return false;
        struct run run = {.steps = task->steps};
        REQUIRE(cpu_backend.start(stream, &run, error) && cpu_backend.finish(stream, error));
        REQUIRE(!run.failed);
        if (!task_next_phase(task, &run, error))
            return false;
    }
    if (task->refused)
        executable_explain_bounds_error(attempt->bindings.executable, &task->bounds_error, error);
    return !task->refused;
}

static void release(struct attempt *attempt) {
    task_release(&attempt->task);
    for (int i = 0; i < LETTERS; i++)
        engine_release(&engine, attempt->arrays[i].buffer);
    plans_clear(&engine.plans, NULL);
    arena_release(&attempt->arena);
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
    struct attempt attempt = {0};
    task_init(&attempt.task, &engine, &account, &attempt.arena);
    struct text text = {(const char *)bytes + CHOICE_BYTES, length - CHOICE_BYTES};
    struct source *source = source_of(&attempt, choose(bytes[2], SCATTER_OP_COUNT), text);
    if (!source || !bind_source(&attempt, source, choose(bytes[1], BOUNDS_COUNT)) ||
        !run_task(&attempt))
        require_explained(&attempt.error);
    release(&attempt);
    cache_let_go(&cache, source, NULL);
    REQUIRE(cache.bytes == 0);
    return 0;
}
