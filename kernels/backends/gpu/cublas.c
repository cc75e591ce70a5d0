/* blas.h on cuBLAS. The module must build and load without it, so this declares the little that it
 * uses. */
#include <dlfcn.h>
#include <library_types.h>
#include <pthread.h>
#include <stdatomic.h>

#include "kernels/backends/gpu/blas.h"
#include "kernels/math/math.h"
#include "proto/integers.h"

enum {
    SUCCESS = 0,
    ALLOC_FAILED = 3,
    AS_IT_IS = 0,
    TRANSPOSED = 1,
    ADJOINT = 2,
    ANY_ALGORITHM = -1,
    /* No variable of the environment turns this single precision into TF32. */
    PEDANTIC_SINGLE = 69,
    DOUBLE = 70,
};

static struct {
    int (*create)(struct blas **);
    int (*destroy)(struct blas *);
    int (*set_stream)(struct blas *, gpu_stream);
    int (*set_workspace)(struct blas *, void *, size_t);
    int (*multiply)(struct blas *, int, int, int64_t, int64_t, int64_t, const void *, const void *,
                    cudaDataType, int64_t, long long, const void *, cudaDataType, int64_t,
                    long long, const void *, void *, cudaDataType, int64_t, long long, int64_t, int,
                    int);
} cublas;

static atomic_bool is_missing;

static void load(void) {
    char file[32];
    snprintf(file, sizeof file, "libcublas.so.%d", CUDA_VERSION / 1000);
    void *library = dlopen(file, RTLD_NOW | RTLD_LOCAL);
    is_missing = !library || !(*(void **)&cublas.create = dlsym(library, "cublasCreate_v2")) ||
                 !(*(void **)&cublas.destroy = dlsym(library, "cublasDestroy_v2")) ||
                 !(*(void **)&cublas.set_stream = dlsym(library, "cublasSetStream_v2")) ||
                 !(*(void **)&cublas.set_workspace = dlsym(library, "cublasSetWorkspace_v2")) ||
                 !(*(void **)&cublas.multiply = dlsym(library, "cublasGemmStridedBatchedEx_64"));
}

bool blas_is_missing(bool may_block) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    if (may_block)
        pthread_once(&once, load);
    return is_missing;
}

static bool check(int status, enum error_kind kind, struct error *error) {
    return status == SUCCESS || FAIL(error, status == ALLOC_FAILED ? ERROR_NO_MEMORY : kind,
                                     "cuBLAS could not start a product (error %d)", status);
}

struct blas *blas_new(gpu_stream stream, struct error *error) {
    struct blas *blas;
    if (!check(cublas.create(&blas), ERROR_UNSUPPORTED, error))
        return NULL;
    if (check(cublas.set_stream(blas, stream), ERROR_UNSUPPORTED, error))
        return blas;
    blas_free(blas);
    return NULL;
}

void blas_free(struct blas *blas) {
    cublas.destroy(blas);
}

static int operation(const struct matrices *operand, bool is_transposed) {
    return operand->is_conjugate ? ADJOINT : is_transposed ? TRANSPOSED : AS_IT_IS;
}

/* cuBLAS's matrices run down their columns, so it makes the target's transpose. */
bool blas_send(struct blas *blas, const struct step *step, struct error *error) {
    static const cudaDataType types[DTYPE_COUNT] = {[DTYPE_FLOAT32] = CUDA_R_32F,
                                                    [DTYPE_FLOAT64] = CUDA_R_64F,
                                                    [DTYPE_COMPLEX64] = CUDA_C_32F,
                                                    [DTYPE_COMPLEX128] = CUDA_C_64F};
    static const cx_complex64 single_one = {1, 0};
    static const cx_complex128 one = {1, 0}, zero = {0, 0};
    const struct product *product = &step->product;
    const struct matrices *left = &product->left, *right = &product->right;
    enum dtype dtype = program_dtype(step->values);
    bool is_single = dtype_part(dtype) == DTYPE_FLOAT32;
    int status = cublas.set_workspace(blas, step->workspace->address, BLAS_WORK_BYTES);
    if (status == SUCCESS)
        status = cublas.multiply(
            blas, operation(right, right->outer != 1), operation(left, left->inner != 1),
            product->columns, product->rows, product->depth,
            is_single ? (const void *)&single_one : &one, place_address(step->operands[1]),
            types[dtype], greater(right->outer, right->inner), right->batch,
            place_address(step->operands[0]), types[dtype], greater(left->outer, left->inner),
            left->batch, &zero, place_address(step->target), types[dtype], product->target.inner,
            product->target.batch, product->batch, is_single ? PEDANTIC_SINGLE : DOUBLE,
            ANY_ALGORITHM);
    return check(status, ERROR_DEVICE, error);
}
