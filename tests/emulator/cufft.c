/* The part of cuFFT that the module uses, on FFTW. It refuses what cuFFT's manual forbids, and
 * what the module means never to do: let a plan allocate, or run it on the default stream. */
#include <cuda.h>
#include <cufftXt.h>
#include <fftw3.h>
#include <pthread.h>
#include <stdbool.h>
#include <stdint.h>
#include <string.h>

#include "tests/emulator/orders.h"

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name,readability-non-const-parameter)

enum { MAX_PLANS = 128, MAX_RANK = 3, GARBAGE = 0xA5 };

static struct plan {
    bool exists, allocates, is_made;
    cufftType type;
    int rank;
    fftw_iodim64 axes[MAX_RANK], batch;
    size_t work_bytes;
    void *work;
    cudaStream_t stream;
} plans[MAX_PLANS];

/* For the table's free places, and for FFTW's planner. */
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

cufftResult cufftCreate(cufftHandle *handle) {
    pthread_mutex_lock(&lock);
    for (*handle = 0; *handle < MAX_PLANS && plans[*handle].exists;)
        ++*handle;
    if (*handle < MAX_PLANS)
        plans[*handle] = (struct plan){.exists = true, .allocates = true};
    pthread_mutex_unlock(&lock);
    return *handle < MAX_PLANS ? CUFFT_SUCCESS : CUFFT_ALLOC_FAILED;
}

cufftResult cufftDestroy(cufftHandle handle) {
    pthread_mutex_lock(&lock);
    plans[handle] = (struct plan){0};
    pthread_mutex_unlock(&lock);
    return CUFFT_SUCCESS;
}

cufftResult cufftSetAutoAllocation(cufftHandle handle, int allocates) {
    plans[handle].allocates = allocates;
    return plans[handle].exists && !plans[handle].is_made ? CUFFT_SUCCESS : CUFFT_INVALID_PLAN;
}

static bool is_single(cufftType type) {
    return type == CUFFT_C2C || type == CUFFT_R2C || type == CUFFT_C2R;
}

static bool reads_real(cufftType type) {
    return type == CUFFT_R2C || type == CUFFT_D2Z;
}

static bool writes_real(cufftType type) {
    return type == CUFFT_C2R || type == CUFFT_Z2D;
}

cufftResult cufftMakePlanMany64(cufftHandle handle, int rank, long long *n, long long *inembed,
                                long long istride, long long idist, long long *onembed,
                                long long ostride, long long odist, cufftType type, long long batch,
                                size_t *work_bytes) {
    struct plan *plan = &plans[handle];
    if (!plan->exists || plan->is_made || plan->allocates)
        return CUFFT_INVALID_PLAN;
    bool is_packed = !inembed && !onembed, is_real = reads_real(type) || writes_real(type);
    if (is_packed) {
        inembed = onembed = n;
        istride = ostride = 1;
    }
    if (rank < 1 || rank > MAX_RANK || (is_real && (rank > 1 || !is_packed)) || batch < 1 ||
        !inembed || !onembed || istride < 1 || ostride < 1 || idist < 1 || odist < 1)
        return CUFFT_INVALID_VALUE;
    *work_bytes = (size_t)batch * (is_single(type) ? sizeof(fftwf_complex) : sizeof(fftw_complex));
    for (int axis = rank - 1; axis >= 0; axis--) {
        if (n[axis] < 1 || n[axis] > inembed[axis] || n[axis] > onembed[axis])
            return CUFFT_INVALID_SIZE;
        plan->axes[axis] = (fftw_iodim64){n[axis], istride, ostride};
        istride *= inembed[axis];
        ostride *= onembed[axis];
        /* The manual's range is up to eight times the data. */
        *work_bytes *= (size_t)n[axis] * (axis == 0 && n[axis] % 2 ? 8 : 1);
    }
    plan->is_made = true;
    plan->type = type;
    plan->rank = rank;
    plan->batch = is_packed ? (fftw_iodim64){batch, writes_real(type) ? n[0] / 2 + 1 : istride,
                                             reads_real(type) ? n[0] / 2 + 1 : ostride}
                            : (fftw_iodim64){batch, idist, odist};
    plan->work_bytes = *work_bytes;
    return CUFFT_SUCCESS;
}

cufftResult cufftSetStream(cufftHandle handle, cudaStream_t stream) {
    plans[handle].stream = stream;
    return plans[handle].exists ? CUFFT_SUCCESS : CUFFT_INVALID_PLAN;
}

cufftResult cufftSetWorkArea(cufftHandle handle, void *work) {
    plans[handle].work = work;
    return plans[handle].is_made ? CUFFT_SUCCESS : CUFFT_INVALID_PLAN;
}

/* In place, both sides must have one layout. Otherwise they must lie apart. */
static bool sides_agree(const struct plan *plan, uintptr_t source, uintptr_t target, size_t size) {
    bool are_alike = true;
    size_t source_bytes = size, target_bytes = size;
    for (int i = 0; i <= plan->rank; i++) {
        fftw_iodim64 axis = i < plan->rank ? plan->axes[i] : plan->batch;
        are_alike &= axis.is == axis.os;
        source_bytes += (size_t)((axis.n - 1) * axis.is) * size;
        target_bytes += (size_t)((axis.n - 1) * axis.os) * size;
    }
    if (source % size != 0 || target % size != 0)
        return false;
    if (reads_real(plan->type) || writes_real(plan->type))
        return source != target;
    return source == target ? are_alike
                            : source + source_bytes <= target || target + target_bytes <= source;
}

/* A real inverse spoils its source. */
#define RUN(fftw)                                                                                \
    do {                                                                                         \
        fftw##_plan made = reads_real(plan->type)                                                \
                               ? fftw##_plan_guru64_dft_r2c(1, plan->axes, 1, &plan->batch,      \
                                                            source, target, FFTW_ESTIMATE)       \
                           : writes_real(plan->type)                                             \
                               ? fftw##_plan_guru64_dft_c2r(1, plan->axes, 1, &plan->batch,      \
                                                            source, target, FFTW_ESTIMATE)       \
                               : fftw##_plan_guru64_dft(plan->rank, plan->axes, 1, &plan->batch, \
                                                        source, target, sign, FFTW_ESTIMATE);    \
        fftw##_execute(made);                                                                    \
        fftw##_destroy_plan(made);                                                               \
        if (writes_real(plan->type))                                                             \
            memset(source, GARBAGE, (size_t)(plan->batch.n * plan->batch.is) * size);            \
    } while (0)

cufftResult cufftXtExec(cufftHandle handle, void *source, void *target, int direction) {
    const struct plan *plan = &plans[handle];
    size_t size = is_single(plan->type) ? sizeof(fftwf_complex) : sizeof(fftw_complex);
    if (!plan->is_made || !plan->stream)
        return CUFFT_INVALID_PLAN;
    if (!plan->work)
        return CUFFT_NO_WORKSPACE;
    if (!sides_agree(plan, (uintptr_t)source, (uintptr_t)target, size))
        return CUFFT_INVALID_VALUE;
    if (ordered("fft-error", 0))
        return (cufftResult)ordered("fft-error", 0);
    cuStreamSynchronize(plan->stream);
    memset(plan->work, GARBAGE, plan->work_bytes);
    int sign = direction == CUFFT_FORWARD ? FFTW_FORWARD : FFTW_BACKWARD;
    pthread_mutex_lock(&lock);
    if (is_single(plan->type))
        RUN(fftwf);
    else
        RUN(fftw);
    pthread_mutex_unlock(&lock);
    return CUFFT_SUCCESS;
}
// NOLINTEND(readability-inconsistent-declaration-parameter-name,readability-non-const-parameter)
