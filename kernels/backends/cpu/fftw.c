/* Makes FFTW's plans, and keeps those that were used last. */
#include "kernels/backends/cpu/fftw.h"

#include <fftw3.h>
#include <pthread.h>
#include <string.h>

/* FFTW's planner belongs to the process, and is for one thread at a time. */
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct lines_plan kept[MAX_KEPT_PLANS + 1]; /* the one used longest ago first */
static int kept_count;
static size_t kept_bytes, most_kept_bytes = MAX_KEPT_TABLE_BYTES;

/* Measured with FFTW 3.3.10, in lines: twiddle factors take up to 1.1, half of that for a real line
 * of even length, and next to nothing for a complex power of two. What has no factor up to 13
 * becomes a convolution, whose tables take up to 4.1 times its length more, and each run 2.2. */
size_t lines_plan_bytes(struct lines lines, int64_t threads) {
    int64_t rest = without_small_factors(lines.length, 13);
    int64_t twiddles = lines.is_real && lines.length % 2 == 0 ? lines.length * 5 / 8
                       : lines.length & (lines.length - 1)    ? lines.length * 5 / 4
                                                              : 0;
    int64_t convolution = rest > 1 ? rest * (17 + 9 * threads) / 4 : 0;
    return (size_t)(twiddles + convolution) * dtype_size(lines.dtype);
}

static size_t table_bytes(const struct lines_plan *plan) {
    return lines_plan_bytes(plan->lines, 0);
}

static struct lines_plan take_kept(int index) {
    struct lines_plan plan = kept[index];
    memmove(kept + index, kept + index + 1, (size_t)(--kept_count - index) * sizeof *kept);
    kept_bytes -= table_bytes(&plan);
    return plan;
}

static void destroy(struct lines_plan plan) {
    if (plan.lines.dtype == DTYPE_COMPLEX64)
        fftwf_destroy_plan(plan.fftw);
    else
        fftw_destroy_plan(plan.fftw);
}

/* Estimating, unlike measuring, picks the same algorithm every time, and so the same bits. */
static void *make(struct lines lines, void *source, void *target) {
    fftw_iodim64 line = {lines.length, 1, 1}, batch = {lines.count, lines.pitch, lines.pitch};
    int sign = lines.inverse ? FFTW_BACKWARD : FFTW_FORWARD;
    unsigned flags = FFTW_ESTIMATE | FFTW_DESTROY_INPUT;
    bool is_single = lines.dtype == DTYPE_COMPLEX64;
    if (lines.is_real && lines.inverse) {
        batch.os *= 2;
        return is_single
                   ? (void *)fftwf_plan_guru64_dft_c2r(1, &line, 1, &batch, source, target, flags)
                   : fftw_plan_guru64_dft_c2r(1, &line, 1, &batch, source, target, flags);
    }
    if (lines.is_real) {
        batch.is *= 2;
        return is_single
                   ? (void *)fftwf_plan_guru64_dft_r2c(1, &line, 1, &batch, source, target, flags)
                   : fftw_plan_guru64_dft_r2c(1, &line, 1, &batch, source, target, flags);
    }
    if (is_single)
        return fftwf_plan_guru64_dft(1, &line, 1, &batch, source, target, sign, flags);
    return fftw_plan_guru64_dft(1, &line, 1, &batch, source, target, sign, flags);
}

static bool lines_equal(struct lines a, struct lines b) {
    return a.dtype == b.dtype && a.inverse == b.inverse && a.is_real == b.is_real &&
           a.length == b.length && a.count == b.count && a.pitch == b.pitch;
}

struct lines_plan lines_plan_borrow(struct lines lines, void *source, void *target) {
    pthread_mutex_lock(&lock);
    int index = kept_count - 1;
    while (index >= 0 && !lines_equal(kept[index].lines, lines))
        index--;
    struct lines_plan plan =
        index >= 0 ? take_kept(index) : (struct lines_plan){lines, make(lines, source, target)};
    pthread_mutex_unlock(&lock);
    return plan;
}

void lines_plan_return(struct lines_plan plan) {
    pthread_mutex_lock(&lock);
    kept[kept_count++] = plan;
    kept_bytes += table_bytes(&plan);
    while (kept_count > MAX_KEPT_PLANS || kept_bytes > most_kept_bytes)
        destroy(take_kept(0));
    pthread_mutex_unlock(&lock);
}

void lines_plan_run(const struct lines_plan *plan, void *source, void *target) {
    bool is_single = plan->lines.dtype == DTYPE_COMPLEX64;
    if (plan->lines.is_real && plan->lines.inverse)
        is_single ? fftwf_execute_dft_c2r(plan->fftw, source, target)
                  : fftw_execute_dft_c2r(plan->fftw, source, target);
    else if (plan->lines.is_real)
        is_single ? fftwf_execute_dft_r2c(plan->fftw, source, target)
                  : fftw_execute_dft_r2c(plan->fftw, source, target);
    else if (is_single)
        fftwf_execute_dft(plan->fftw, source, target);
    else
        fftw_execute_dft(plan->fftw, source, target);
}

void lines_plans_fit(size_t memory_cap) {
    if (memory_cap && memory_cap / 32 < most_kept_bytes)
        most_kept_bytes = memory_cap / 32;
}

void lines_plans_clear(void) {
    pthread_mutex_lock(&lock);
    while (kept_count > 0)
        destroy(take_kept(0));
    pthread_mutex_unlock(&lock);
}
