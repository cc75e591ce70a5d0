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

static double complex element(const void *array, cudaDataType type, cublasOperation_t operation,
                              int64_t first, int64_t pitch, int64_t row, int64_t column) {
    double complex value =
        get(array, type,
            first + (operation == CUBLAS_OP_N ? column * pitch + row : row * pitch + column));
    return operation == CUBLAS_OP_C ? conj(value) : value;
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
    cuStreamSynchronize(handle->stream);
    memset(handle->work, 0xA5, handle->work_bytes);
    for (int64_t at = 0; at < batch * n * m; at++) {
        int64_t i = at % m, j = at / m % n, matrix = at / m / n;
        double complex sum = 0;
        for (int64_t l = 0; l < k; l++)
            sum += element(a, type, on_a, matrix * a_stride, a_pitch, i, l) *
                   element(b, type, on_b, matrix * b_stride, b_pitch, l, j);
        set(c, type, matrix * c_stride + j * c_pitch + i, sum);
    }
    return CUBLAS_STATUS_SUCCESS;
}

// NOLINTEND(readability-inconsistent-declaration-parameter-name,bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp)
