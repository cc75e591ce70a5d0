/* Keeps index plans, found again by the program that computes their keys. */
#include "kernels/runtime/plan.h"

#include <string.h>
#include <utlist.h>

#include "kernels/runtime/pool.h"

enum { MAX_PLANS = 64 };

/* But for their sites, which depend on the rest of the text. */
static bool words_equal(const struct program *a, const struct program *b) {
    int word = 0;
    for (int i = 0; i <= a->instruction_count; i++) {
        if (i < a->instruction_count && a->instructions[i].opcode != OP_BOUND)
            continue;
        for (int end = i < a->instruction_count ? a->instructions[i].word + 1 : a->word_count;
             word < end; word++) {
            if (a->words[word] != b->words[word])
                return false;
        }
        word++;
    }
    return true;
}

/* Compared in full, not by a hash: a false match would let unchecked indices through. */
static bool programs_equal(const struct program *a, const struct program *b) {
    if (a->access_count != b->access_count || a->instruction_count != b->instruction_count ||
        a->word_count != b->word_count || a->rank != b->rank)
        return false;
    for (int i = 0; i < a->access_count; i++) {
        if (!access_equal(&a->accesses[i], &b->accesses[i]))
            return false;
    }
    return memcmp(a->extent, b->extent, (size_t)a->rank * sizeof *a->extent) == 0 &&
           words_equal(a, b) &&
           memcmp(a->instructions, b->instructions,
                  (size_t)a->instruction_count * sizeof *a->instructions) == 0;
}

static size_t sorting_bytes(struct sorting sorting) {
    return sorting.keys ? sorting.keys->bytes + sorting.updates->bytes : 0;
}

static size_t findings_bytes(const struct findings *findings) {
    return (findings->winners ? findings->winners->bytes : 0) +
           (findings->listed ? findings->listed->bytes : 0) + sorting_bytes(findings->whole) +
           sorting_bytes(findings->in_sections);
}

static void free_sorting(struct sorting sorting) {
    buffer_free(sorting.keys);
    buffer_free(sorting.updates);
}

void plan_let_go(struct plan *plan) {
    if (--plan->users > 0 || !plan->is_dropped)
        return;
    buffer_free(plan->findings.winners);
    buffer_free(plan->findings.listed);
    free_sorting(plan->findings.whole);
    free_sorting(plan->findings.in_sections);
    arena_release(&plan->arena);
}

static void drop(struct plans *plans, struct plan *plan) {
    for (int i = 0; i < plan->keys.access_count; i++)
        plan->keys.accesses[i].buffer->plan_count--;
    plans->bytes -= findings_bytes(&plan->findings);
    plans->count--;
    DL_DELETE(plans->list, plan);
    plan->is_dropped = true;
    plan->users++;
    plan_let_go(plan);
}

struct plan *plans_find(struct plans *plans, const struct account *account,
                        const struct scatter *scatter) {
    struct plan *plan;
    DL_FOREACH (plans->list, plan) {
        if (plan->account == account && plan->update_count == scatter->update_count &&
            plan->key_count == scatter->key_count && programs_equal(&plan->keys, &scatter->keys)) {
            DL_DELETE(plans->list, plan);
            DL_PREPEND(plans->list, plan);
            return plan;
        }
    }
    return NULL;
}

bool plan_may_rest_on(const struct program *keys) {
    for (int i = 0; i < keys->access_count; i++) {
        if (!keys->accesses[i].buffer->resident || keys->accesses[i].buffer->exposed)
            return false;
    }
    return keys->access_count > 0;
}

struct plan *plans_add(struct plans *plans, const struct account *account,
                       const struct scatter *scatter) {
    const struct program *keys = &scatter->keys;
    struct arena arena = {0};
    struct error ignored;
    struct plan made = {.account = account,
                        .keys = *keys,
                        .update_count = scatter->update_count,
                        .key_count = scatter->key_count};
    struct plan *plan =
        program_copy(&arena, &made.keys, &ignored) ? ARENA_COPY(&arena, &made, 1, &ignored) : NULL;
    if (!plan) {
        arena_release(&arena);
        return NULL;
    }
    plan->arena = arena;
    for (int i = 0; i < keys->access_count; i++)
        keys->accesses[i].buffer->plan_count++;
    DL_PREPEND(plans->list, plan);
    plans->count++;
    return plan;
}

void plans_record(struct plans *plans, struct plan *plan, const struct findings *findings,
                  size_t max_bytes) {
    plans->bytes += findings_bytes(findings) - findings_bytes(&plan->findings);
    plan->findings = *findings;
    struct plan *oldest = plans->list->prev;
    for (int left = plans->count;
         left > 0 && (plans->count > MAX_PLANS || plans->bytes > max_bytes); left--) {
        struct plan *newer = oldest->prev;
        if (oldest != plan && oldest->users == 0)
            drop(plans, oldest);
        oldest = newer;
    }
}

static bool rests_on(const struct plan *plan, const struct buffer *source) {
    for (int i = 0; i < plan->keys.access_count; i++) {
        if (plan->keys.accesses[i].buffer == source)
            return true;
    }
    return false;
}

void plans_forget(struct plans *plans, struct buffer *source) {
    struct plan *plan, *next;
    source->version++;
    if (source->plan_count == 0)
        return;
    DL_FOREACH_SAFE (plans->list, plan, next) {
        if (rests_on(plan, source))
            drop(plans, plan);
    }
}

bool plans_clear(struct plans *plans, const struct account *account) {
    int before = plans->count;
    struct plan *plan, *next;
    DL_FOREACH_SAFE (plans->list, plan, next) {
        if (plan->users == 0 && (!account || plan->account == account))
            drop(plans, plan);
    }
    return plans->count < before;
}
