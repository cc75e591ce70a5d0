/* Loads BLIS with the kernels that suit the processor, and calls it. */
#include "kernels/backends/cpu/blis.h"

#include <dlfcn.h>
#include <pthread.h>
#include <unistd.h>

#include <blis.h>

/* They differ only in what their pointers point to. */
typedef void gemm_function(trans_t, trans_t, dim_t, dim_t, dim_t, void *, void *, inc_t, inc_t,
                           void *, inc_t, inc_t, void *, void *, inc_t, inc_t, cntx_t *, rntm_t *);

static gemm_function *gemms[DTYPE_COUNT];
static bool is_loaded;

/* BLIS chooses how to multiply complex numbers for the thread that initialises it. Others must be
 * told, or they would be slow and give other bits. */
static ind_t methods[2];
static void (*choose_method)(opid_t, ind_t, num_t);

/* BLIS knows processors by their model, and gives a later one code that is eight times slower. Only
 * a variable tells it better. Other threads may be reading the
 * environment, so it is replaced for the moment rather than changed. */
static void initialise(void (*init)(void)) {
    char **own = environ;
#ifdef __x86_64__
    static char choice[32], **volatile extended; /* kept, since another thread may still read it */
    size_t count = 0;
    bool is_wide = __builtin_cpu_supports("avx512dq") && __builtin_cpu_supports("avx512bw") &&
                   __builtin_cpu_supports("avx512vl");
    snprintf(choice, sizeof choice, "BLIS_ARCH_TYPE=%d",
             is_wide ? BLIS_ARCH_SKX : BLIS_ARCH_HASWELL);
    while (own[count])
        count++;
    if (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma") &&
        (extended = calloc(count + 2, sizeof *own))) {
        memcpy(extended + 1, own, count * sizeof *own);
        extended[0] = choice;
        environ = extended;
    }
#endif
    init();
    environ = own;
}

static void load(void) {
    static const char *const names[DTYPE_COUNT] = {[DTYPE_FLOAT32] = "bli_sgemm_ex",
                                                   [DTYPE_FLOAT64] = "bli_dgemm_ex",
                                                   [DTYPE_COMPLEX64] = "bli_cgemm_ex",
                                                   [DTYPE_COMPLEX128] = "bli_zgemm_ex"};
    void *library = dlopen(BLIS_FILE, RTLD_NOW | RTLD_LOCAL);
    if (!library)
        return;
    for (enum dtype dtype = 0; dtype < DTYPE_COUNT; dtype++)
        *(void **)&gemms[dtype] = names[dtype] ? dlsym(library, names[dtype]) : NULL;
    void (*init)(void);
    ind_t (*find_method)(opid_t, num_t);
    *(void **)&init = dlsym(library, "bli_init");
    *(void **)&find_method = dlsym(library, "bli_ind_oper_find_avail");
    *(void **)&choose_method = dlsym(library, "bli_ind_oper_enable_only");
    initialise(init);
    methods[false] = find_method(BLIS_GEMM, BLIS_DCOMPLEX);
    methods[true] = find_method(BLIS_GEMM, BLIS_SCOMPLEX);
    is_loaded = true;
}

bool blis_load(void) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, load);
    return is_loaded;
}

static trans_t treatment(const struct matrices *operand) {
    return operand->is_conjugate ? BLIS_CONJ_NO_TRANSPOSE : BLIS_NO_TRANSPOSE;
}

void blis_multiply(enum dtype dtype, const struct product *product, void *left, void *right,
                   void *target, bool adds) {
    float singles[2][2] = {{0, 0}, {1, 0}};
    double doubles[2][2] = {{0, 0}, {1, 0}};
    bool is_single = dtype_part(dtype) == DTYPE_FLOAT32;
    choose_method(BLIS_GEMM, methods[is_single], is_single ? BLIS_SCOMPLEX : BLIS_DCOMPLEX);
    rntm_t one_thread = BLIS_RNTM_INITIALIZER;
    bli_rntm_set_num_threads(1, &one_thread);
    gemms[dtype](treatment(&product->left), treatment(&product->right), product->rows,
                 product->columns, product->depth, is_single ? (void *)singles[1] : doubles[1],
                 left, product->left.outer, product->left.inner, right, product->right.inner,
                 product->right.outer, is_single ? (void *)singles[adds] : doubles[adds], target,
                 product->target.inner, product->target.outer, NULL, &one_thread);
}
