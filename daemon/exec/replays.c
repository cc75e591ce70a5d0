/* Keeps the maps of a text, with what each of its names meant when they were built. */
#include "daemon/exec/replays.h"

#include <math.h>
#include <xxhash.h>

#include "daemon/exec/scope.h"
#include "daemon/exec/session.h"
#include "proto/integers.h"

/* With these, a replay fits one block of its arena. */
enum { KEPT_TEXT_BYTES = 1 << 10, MAX_MAP_BYTES = 8 << 10, MAX_NAMES = 16 };

/* Buffers are compared and never followed, since they may be gone. One that has taken another's
 * address and description is read by the same program. */
struct meaning {
    enum error_kind failure; /* a dtype's name is not found */
    struct array array;
    struct scalar scalar;
    bool writable;
};

/* A map, a reduction or a scan, with the programs that its step points to. */
struct map {
    struct step step;
    struct program value;
    struct place target;
    struct map *next;
};

struct replay {
    struct arena arena; /* holds all of it */
    const struct user *user;
    enum bounds bounds;
    struct text text;
    struct mention names[MAX_NAMES]; /* a list, too */
    struct meaning meanings[MAX_NAMES];
    int name_count;
    struct map *maps;
};

static struct replay **slot_of(const struct scope *scope, struct text text) {
    struct session *session = scope->request->session;
    uint64_t hash = XXH3_64bits_withSeed(text.start, text.length, (uintptr_t)session->user);
    return &session->shared->replays.slots[hash % REPLAY_SLOTS];
}

static void empty(struct replay **slot) {
    struct arena arena = *slot ? (*slot)->arena : (struct arena){0};
    arena_release(&arena);
    *slot = NULL;
}

static bool may_be_kept(const struct scope *scope, struct text text) {
    return text.length <= KEPT_TEXT_BYTES && !scope->request->dry_run;
}

static const struct replay *find(const struct scope *scope, struct text text) {
    const struct replay *replay = may_be_kept(scope, text) ? *slot_of(scope, text) : NULL;
    return replay && replay->user == scope->request->session->user &&
                   replay->bounds == scope->typing.bounds && text_equal(replay->text, text)
               ? replay
               : NULL;
}

static struct meaning meaning_of(struct scope *scope, struct text name) {
    struct binding binding = {0};
    struct error error;
    if (!scope->typing.lookup(scope, name, &binding, &error))
        return (struct meaning){.failure = error.kind};
    return binding.array ? (struct meaning){.array = *binding.array, .writable = binding.writable}
                         : (struct meaning){.scalar = binding.scalar};
}

/* Zeros of either sign differ. A NaN differs from all, which only costs time. */
static bool reals_same(double a, double b) {
    return a == b && !signbit(a) == !signbit(b);
}

static bool meanings_equal(const struct meaning *a, const struct meaning *b) {
    if (a->failure != b->failure || a->array.buffer != b->array.buffer)
        return false;
    if (a->array.buffer)
        return a->writable == b->writable &&
               description_equal(&a->array.description, &b->array.description);
    return a->scalar.kind == b->scalar.kind && a->scalar.integer == b->scalar.integer &&
           reals_same(a->scalar.real, b->scalar.real) &&
           reals_same(a->scalar.imaginary, b->scalar.imaginary);
}

static size_t map_bytes(const struct step *step) {
    return sizeof(struct map) + program_bytes(step->map.value) +
           program_bytes(&step->map.target->position);
}

/* An index may be refused, and only typing can say where in the text it stands. */
static bool is_plain(const struct task *task) {
    size_t bytes = 0;
    for (const struct step *step = task->steps; step; step = step->next) {
        bool has_map =
            step->kind == STEP_MAP || step->kind == STEP_REDUCE || step->kind == STEP_SCAN;
        if (!has_map || program_has_indices(step->map.value))
            return false;
        bytes += map_bytes(step);
    }
    return !task->buffers && !task->planner && bytes <= MAX_MAP_BYTES;
}

static struct map *copy_map(struct arena *arena, const struct step *step) {
    struct error ignored;
    struct map *map = arena_take(arena, 1, map_bytes(step), &ignored);
    if (!map)
        return NULL;
    *map = (struct map){*step, *step->map.value, *step->map.target, NULL};
    map->step.map.value = &map->value;
    map->step.map.target = &map->target;
    map->step.next = NULL;
    program_move(&map->value, map + 1);
    program_move(&map->target.position, (char *)(map + 1) + program_bytes(&map->value));
    return map;
}

static bool keep_maps(struct replay *replay, const struct step *steps) {
    for (struct map **last = &replay->maps; steps; steps = steps->next, last = &(*last)->next) {
        *last = copy_map(&replay->arena, steps);
        if (!*last)
            return false;
    }
    return true;
}

static bool keep_name(struct replay *replay, struct scope *scope, struct text name, bool written) {
    struct mention *kept = replay->names, *end = kept + replay->name_count;
    while (kept < end && !text_equal(kept->name, name))
        kept++;
    if (kept == replay->names + MAX_NAMES)
        return false;
    if (kept == end) {
        kept->name = name;
        replay->meanings[replay->name_count++] = meaning_of(scope, name);
        if (kept > replay->names)
            kept[-1].next = kept;
    }
    kept->written |= written;
    return true;
}

void replays_keep(struct scope *scope, struct text text, const struct mention *mentions) {
    const struct task *task = &scope->request->job.task;
    if (!may_be_kept(scope, text) || !is_plain(task))
        return;
    struct replay **slot = slot_of(scope, text);
    struct arena arena = {0};
    struct error ignored;
    empty(slot);
    struct replay *replay = *slot = arena_take(&arena, 1, sizeof *replay + text.length, &ignored);
    if (!replay)
        return;
    replay->arena = arena;
    replay->user = scope->request->session->user;
    replay->bounds = scope->typing.bounds;
    replay->text = (struct text){memcpy(replay + 1, text.start, text.length), text.length};
    bool kept = keep_maps(replay, task->steps);
    for (; kept && mentions; mentions = mentions->next) {
        const char *start = replay->text.start + (mentions->name.start - text.start);
        kept = keep_name(replay, scope, (struct text){start, mentions->name.length},
                         mentions->written);
    }
    if (!kept)
        empty(slot);
}

const struct mention *replays_mentions(const struct scope *scope, struct text text) {
    const struct replay *replay = find(scope, text);
    return replay ? replay->names : NULL;
}

/* The task gets a copy, since the slot may change hands while it runs. */
static bool lower_map(struct task *task, const struct map *kept) {
    struct error ignored;
    const struct map *map = copy_map(task->arena, &kept->step);
    if (!map)
        return false;
    plans_forget(&task->engine->plans, map->target.access.buffer);
    return task_visit(task, map->step.count, greater(1, map->step.map.row_length), &ignored) &&
           task_add(task, map->step, &ignored);
}

bool replays_lower(struct scope *scope, struct text text) {
    const struct replay *replay = find(scope, text);
    if (!replay)
        return false;
    for (int i = 0; i < replay->name_count; i++) {
        struct meaning meaning = meaning_of(scope, replay->names[i].name);
        if (!meanings_equal(&meaning, &replay->meanings[i])) {
            empty(slot_of(scope, text));
            return false;
        }
    }
    const struct map *map = replay->maps;
    while (map && lower_map(&scope->request->job.task, map))
        map = map->next;
    return !map;
}

void replays_release(struct replays *replays) {
    for (int i = 0; i < REPLAY_SLOTS; i++)
        empty(&replays->slots[i]);
}
