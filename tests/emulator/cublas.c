/* The part of cuBLAS that the module uses, in plain loops. It refuses what cuBLAS's manual forbids,
 * and what the module means never to do: use the default stream, work area or precision. */
#include <complex.h>
#include <cublas_v2.h>
#include <cuda.h>
#include <dlfcn.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>

#include "tests/emulator/orders.h"
#include "tests/emulator/streams.h"

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name,bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp)

void *__real_dlopen(const char *file, int flags);
void *__wrap_dlopen(const char *file, int flags);

/* The module finds the library in itself. */
void *__wrap_dlopen(const char *file, int flags) {
    Dl_info self;
    if (!strstr(file, "libcublas"))
        return __real_dlopen(file, flags);
    return ordered("no-blas", 0) || !dladdr("", &self) ? NULL
                                                       : __real_dlopen(self.dli_fname, flags);
}

struct cublasContext {
    cudaStream_t stream;
    void *work;
    size_t work_bytes;
};

cublasStatus_t cublasCreate(cublasHandle_t *handle) {
    *handle = calloc(1, sizeof **handle);
    return *handle ? CUBLAS_STATUS_SUCCESS : CUBLAS_STATUS_ALLOC_FAILED;
}

cublasStatus_t cublasDestroy(cublasHandle_t handle) {
    free(handle);
    return CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t cublasSetStream(cublasHandle_t handle, cudaStream_t stream) {
    *handle = (struct cublasContext){.stream = stream};
    return CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t cublasSetWorkspace(cublasHandle_t handle, void *work, size_t bytes) {
    handle->work = work;
    handle->work_bytes = bytes;
    return (uintptr_t)work % 256 ? CUBLAS_STATUS_INVALID_VALUE : CUBLAS_STATUS_SUCCESS;
}

static double complex get(const void *array, cudaDataType type, int64_t i) {
    return type == CUDA_R_32F   ? ((const float *)array)[i]
           : type == CUDA_R_64F ? ((const double *)array)[i]
           : type == CUDA_C_32F ? ((const float complex *)array)[i]
                                : ((const double complex *)array)[i];
}

static void set(void *array, cudaDataType type, int64_t i, double complex value) {
    if (type == CUDA_R_32F)
        ((float *)array)[i] = (float)creal(value);
    else if (type == CUDA_R_64F)
        ((double *)array)[i] = creal(value);
    else if (type == CUDA_C_32F)
        ((float complex *)array)[i] = (float complex)value;
    else
        ((double complex *)array)[i] = value;
}

struct operand {
    const void *array;
    cublasOperation_t operation;
    int64_t pitch, stride;
};

struct gemm {
    struct cublasContext handle;
    cudaDataType type;
    int64_t m, n, k, batch;
    struct operand a, b;
    void *c;
    int64_t c_pitch, c_stride;
};

static double complex element(struct operand of, cudaDataType type, int64_t matrix, int64_t row,
                              int64_t column) {
    double complex value =
        get(of.array, type,
            matrix * of.stride +
                (of.operation == CUBLAS_OP_N ? column * of.pitch + row : row * of.pitch + column));
    return of.operation == CUBLAS_OP_C ? conj(value) : value;
}

static void multiply(const void *arguments) {
    const struct gemm *g = arguments;
    memset(g->handle.work, 0xA5, g->handle.work_bytes);
    for (int64_t at = 0; at < g->batch * g->n * g->m; at++) {
        int64_t i = at % g->m, j = at / g->m % g->n, matrix = at / g->m / g->n;
        double complex sum = 0;
        for (int64_t l = 0; l < g->k; l++)
            sum += element(g->a, g->type, matrix, i, l) * element(g->b, g->type, matrix, l, j);
        set(g->c, g->type, matrix * g->c_stride + j * g->c_pitch + i, sum);
    }
}

cublasStatus_t cublasGemmStridedBatchedEx_64(
    cublasHandle_t handle, cublasOperation_t on_a, cublasOperation_t on_b, int64_t m, int64_t n,
    int64_t k, const void *alpha, const void *a, cudaDataType type, int64_t a_pitch,
    long long a_stride, const void *b, cudaDataType b_type, int64_t b_pitch, long long b_stride,
    const void *beta, void *c, cudaDataType c_type, int64_t c_pitch, long long c_stride,
    int64_t batch, cublasComputeType_t precision, cublasGemmAlgo_t algorithm) {
    bool is_single = type == CUDA_R_32F || type == CUDA_C_32F;
    if (!handle->stream || !handle->work || b_type != type || c_type != type ||
        algorithm != CUBLAS_GEMM_DEFAULT ||
        precision != (is_single ? CUBLAS_COMPUTE_32F_PEDANTIC : CUBLAS_COMPUTE_64F) ||
        get(alpha, type, 0) != 1 || get(beta, type, 0) != 0 ||
        a_pitch < (on_a == CUBLAS_OP_N ? m : k) || b_pitch < (on_b == CUBLAS_OP_N ? k : n) ||
        c_pitch < m)
        return CUBLAS_STATUS_INVALID_VALUE;
    struct gemm gemm = {*handle,
                        type,
                        m,
                        n,
                        k,
                        batch,
                        {a, on_a, a_pitch, a_stride},
                        {b, on_b, b_pitch, b_stride},
                        c,
                        c_pitch,
                        c_stride};
    emulate_call(handle->stream, multiply, &gemm, sizeof gemm);
    return CUBLAS_STATUS_SUCCESS;
}

// NOLINTEND(readability-inconsistent-declaration-parameter-name,bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp)
